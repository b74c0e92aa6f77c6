package routine

import (
	"errors"
	"fmt"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/plpgsql"
	"github.com/txdb/txdb/sql/types"
)

// A statement that leaves the ones around it returns a jump in place of an error.

// jump is an EXIT or a CONTINUE on its way to its label, or a RETURN.
type jump plpgsql.Exit

func (*jump) Error() string { return "a jump in stored code reached no label" }

var returning = &jump{}

// jumpOf returns err as a jump, or nil.
func jumpOf(err error) *jump {
	j, _ := errors.AsType[*jump](err)
	return j
}

func (f *frame) runPLpgSQL() (types.Value, error) {
	f.setFound(false)
	err := f.block(f.program.Body)
	if err != nil && jumpOf(err) == nil {
		return types.Null, err
	}
	f.at = nil
	switch {
	case f.routine.ReturnsSet:
		return types.Null, nil
	case len(f.outputs) > 0:
		return f.outputValue(), nil
	case f.result == types.Void:
		return types.NewString(""), nil
	case jumpOf(err) != returning:
		return types.Null, pgerr.New(pgerr.FunctionExecutedNoReturnStatement, "control reached end of function without RETURN")
	}
	return f.returned, nil
}

func (f *frame) statements(list []plpgsql.Statement) error {
	for _, s := range list {
		outer := f.at
		f.at = s.At()
		if err := f.statement(s); err != nil {
			return err
		}
		f.at = outer
	}
	return nil
}

func (f *frame) statement(statement plpgsql.Statement) error {
	switch s := statement.(type) {
	case *plpgsql.Assign:
		return f.assignment(s)
	case *plpgsql.If:
		return f.ifStatement(s)
	case *plpgsql.Execute:
		return f.execute(s)
	case *plpgsql.Block:
		return f.block(s)
	case *plpgsql.While:
		return f.while(s)
	case *plpgsql.ForRange:
		return f.forRange(s)
	case *plpgsql.ForRows:
		return f.forRows(s)
	case *plpgsql.ForCursor:
		return f.forCursor(s)
	case *plpgsql.ForEach:
		return f.forEach(s)
	case *plpgsql.Exit:
		return f.exit(s)
	case *plpgsql.Return:
		return f.returnStatement(s)
	case *plpgsql.ReturnQuery:
		return f.returnQuery(s)
	case *plpgsql.Raise:
		return f.raise(s)
	case *plpgsql.Assert:
		return f.assert(s)
	case *plpgsql.GetDiagnostics:
		return f.getDiagnostics(s)
	case *plpgsql.Open:
		return f.open(s, false)
	case *plpgsql.Fetch:
		return f.fetch(s)
	case *plpgsql.Close:
		return f.closeCursor(s.Cursor)
	case *plpgsql.EndTransaction:
		return f.endTransaction(s)
	}
	panic(fmt.Sprintf("cannot run %T", statement))
}

// initializing is the kind of position at which a block's variables get their first values.
const initializing = "initializing"

func (f *frame) block(b *plpgsql.Block) (err error) {
	for _, v := range b.Variables {
		if err := f.initialize(v); err != nil {
			return err
		}
	}
	f.at = &b.Position
	if b.Handlers == nil {
		err = f.statements(b.Body)
	} else {
		err = f.guarded(b)
	}
	if j := jumpOf(err); j != nil && j.Label == b.Label {
		return nil
	}
	return err
}

func (f *frame) initialize(v *plpgsql.Variable) error {
	f.values[v.Slot] = types.Null
	delete(f.unshared, v.Slot)
	t := f.variables[v.Slot]
	if v.Default == nil && t.Base == nil {
		return nil
	}
	f.at = &plpgsql.Position{Line: v.Line, Kind: initializing}
	if v.Default == nil {
		return t.Check(f.session.Style(), types.Null)
	}
	return f.assignExpression(plpgsql.Target{Variable: v}, v.Default)
}

func (f *frame) assignExpression(target plpgsql.Target, expression *plpgsql.Query) error {
	value, err := f.evaluate(expression)
	if err != nil {
		return err
	}
	return f.assign(target, value)
}

func (f *frame) assignment(s *plpgsql.Assign) error {
	if s.Steps != nil {
		return f.assignPart(s)
	}
	if q := f.queries[s.Value.Index]; q == nil || q.scalar == nil || q.scalar.path != f.conn.Catalog() {
		f.noteFit(s)
	} else if q.scalar.fitsTarget {
		value, err := f.compute(q, q.scalar)
		if err != nil {
			return err
		}
		if v := s.Target.Variable; q.scalar.isSmall && !v.NotNull {
			f.values[v.Slot] = value.Value
			return nil
		}
		return f.store(s.Target.Variable, value.Value)
	}
	q, appended := f.appendedBy(s)
	if appended == nil {
		return f.assignExpression(s.Target, s.Value)
	}
	element, err := f.compute(q, appended)
	if err != nil {
		return err
	}
	slot := s.Target.Variable.Slot
	return f.setInList(slot, len(f.values[slot].Array().Elems), element)
}

// noteFit lets later runs of an assignment store its value as it is, if that is a scalar of the variable's type.
func (f *frame) noteFit(s *plpgsql.Assign) {
	q, to := f.queryOf(s.Value), f.variables[s.Target.Variable.Slot]
	if value := f.scalarOf(q); value != nil && !value.mayShare && !q.hasRecords {
		value.fitsTarget = s.Target.Field == "" && value.expr.Type == to.Type && to.typmod < 0 && to.OID < catalog.FirstUserOID
	}
}

func (f *frame) ifStatement(s *plpgsql.If) error {
	if s.Subject != nil {
		value, err := f.evaluate(s.SubjectValue)
		if err != nil {
			return err
		}
		fields := []types.Field{{Name: plpgsql.SubjectField, Type: value.of, Collation: f.collation}}
		if err := f.store(s.Subject, types.NewRecord(&types.Record{Fields: fields, Values: []types.Value{value.Value}})); err != nil {
			return err
		}
	}
	for _, branch := range s.Branches {
		holds, err := f.test(branch.Condition)
		if err != nil {
			return err
		}
		if holds {
			return f.statements(branch.Body)
		}
	}
	if s.MustMatch {
		return pgerr.New(pgerr.CaseNotFound, "case not found").WithHint("CASE statement is missing ELSE part.")
	}
	return f.statements(s.Else)
}

func (f *frame) exit(s *plpgsql.Exit) error {
	if holds, err := f.test(s.Condition); !holds {
		return err
	}
	return (*jump)(s)
}
