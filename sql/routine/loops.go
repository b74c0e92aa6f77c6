package routine

import (
	"errors"
	"slices"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/plpgsql"
	"github.com/txdb/txdb/sql/types"
)

// iterationsPerCheck is how often a loop looks for a cancellation. The statements and calls in its body look too.
const iterationsPerCheck = 8

// iterate runs a loop's body once. It returns errEnough if the loop is to end.
func (f *frame) iterate(loop *plpgsql.Loop) error {
	f.iterations++
	if f.iterations%iterationsPerCheck == 0 {
		if err := f.session.Interrupted(); err != nil {
			return err
		}
	}
	err := f.statements(loop.Body)
	if err == nil {
		return nil
	}
	j := jumpOf(err)
	if j == nil || j.Label != loop.Label {
		return err
	}
	f.at = &loop.Position
	if j.Continues {
		return nil
	}
	return errEnough
}

// endLoop sets FOUND after a FOR or a FOREACH, and returns what the statement does.
func (f *frame) endLoop(ran bool, err error) error {
	if errors.Is(err, errEnough) {
		err = nil
	}
	if err == nil || jumpOf(err) != nil {
		f.setFound(ran)
	}
	return err
}

func (f *frame) while(s *plpgsql.While) error {
	for {
		if holds, err := f.test(s.Condition); !holds {
			return err
		}
		err := f.iterate(&s.Loop)
		if errors.Is(err, errEnough) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (f *frame) forRange(s *plpgsql.ForRange) error {
	from, err := f.required(s.From, types.Int4, "lower bound of FOR loop cannot be null")
	if err != nil {
		return err
	}
	to, err := f.required(s.To, types.Int4, "upper bound of FOR loop cannot be null")
	if err != nil {
		return err
	}
	step := types.NewInt(1)
	if s.Step != nil {
		step, err = f.required(s.Step, types.Int4, "BY value of FOR loop cannot be null")
		if err != nil {
			return err
		}
	}
	if step.Int() <= 0 {
		return pgerr.New(pgerr.InvalidParameterValue, "BY value of FOR loop must be greater than zero")
	}
	sign, ran := int64(1), false
	if s.Reverse {
		sign = -1
	}
	for i := from.Int(); err == nil && sign*i <= sign*to.Int(); i += sign * step.Int() {
		ran = true
		f.values[s.Variable.Slot] = types.NewInt(i)
		err = f.iterate(&s.Loop)
	}
	return f.endLoop(ran, err)
}

func (f *frame) forRows(s *plpgsql.ForRows) error {
	into, ran, ended := &sink{runsCode: true}, false, false
	into.row = func(row []types.Value) error {
		if ended {
			return errEnough
		}
		ran = true
		if err := f.assignRow(s.Into, keepRow(into.fields, row)); err != nil {
			return err
		}
		// The query is suspended while the body runs statements of its own.
		if err := f.conn.Enter(!f.routine.IsVolatile(), 0); err != nil {
			return err
		}
		defer f.conn.Leave()
		err := f.iterate(&s.Loop)
		ended = err != nil
		return err
	}
	run := f.runSource
	if f.ownsTransaction && s.MayEndTransaction {
		run = f.runBuffered
	}
	err := run(s.Source, into)
	switch {
	case err != nil || ran:
	case !into.returnsRows:
		err = pgerr.New(pgerr.InvalidCursorDefinition, "cannot open %s query as cursor", into.tag.Command)
	default:
		err = f.assignRow(s.Into, keepRow(into.fields, nil))
	}
	return f.endLoop(ran, err)
}

func (f *frame) forEach(s *plpgsql.ForEach) error {
	value, err := f.evaluate(s.Array)
	if err != nil {
		return err
	}
	value.of = value.of.Underlying()
	if err := f.checkForEach(s, value); err != nil {
		return err
	}
	var memory quota.Claim
	defer memory.Release()
	if err := memory.Resize(f.session.Memory(), int64(value.Size())); err != nil {
		return err
	}
	array := value.Array()
	inner, size := array.Dims[len(array.Dims)-s.Slice:], 1
	for _, dim := range inner {
		size *= int(dim.Len)
	}
	for elements := range slices.Chunk(array.Elems, size) {
		switch {
		case s.Slice > 0:
			err = f.assign(s.Into[0], typed{types.Shaped(elements, inner...), value.of})
		case len(s.Into) > 1 && elements[0].IsNull():
			err = f.assignRow(s.Into, &types.Record{})
		case len(s.Into) > 1:
			err = f.assignRow(s.Into, elements[0].Record())
		default:
			err = f.assign(s.Into[0], typed{elements[0], value.of.Elem})
		}
		if err == nil {
			err = f.iterate(&s.Loop)
		}
		if err != nil {
			break
		}
	}
	return f.endLoop(len(array.Elems) > 0, err)
}

func (f *frame) checkForEach(s *plpgsql.ForEach, value typed) error {
	_, target, err := f.read(s.Into[0])
	switch {
	case err != nil:
		return err
	case value.IsNull():
		return pgerr.New(pgerr.NullValueNotAllowed, "FOREACH expression must not be null")
	case value.of.Elem == nil:
		return pgerr.New(pgerr.DatatypeMismatch, "FOREACH expression must yield an array, not type %s", value.of)
	case s.Slice > len(value.Array().Dims):
		return pgerr.New(pgerr.ArraySubscriptError, "slice dimension (%d) is out of the valid range 0..%d",
			s.Slice, len(value.Array().Dims))
	case s.Slice > 0 && (len(s.Into) > 1 || target.Underlying().Elem == nil):
		return pgerr.New(pgerr.DatatypeMismatch, "FOREACH ... SLICE loop variable must be of an array type")
	case s.Slice == 0 && len(s.Into) == 1 && target.Elem != nil:
		return pgerr.New(pgerr.DatatypeMismatch, "FOREACH loop variable must not be of an array type")
	case len(s.Into) > 1 && !value.of.Elem.IsRow():
		return pgerr.New(pgerr.DatatypeMismatch, "cannot assign non-composite value to a row variable")
	}
	return nil
}
