package operator

import (
	"bytes"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// query compiles the expressions that eval cannot.
func (p *Program) query(e *plan.Expr) eval.Func {
	defer p.reading(false)()
	switch e.Op {
	case plan.AnyRow:
		return p.anyRow(e)
	case plan.CurrentOf:
		row := p.Compile(e.Args[0])
		return func() (types.Value, error) {
			current, found, err := p.host.CursorRow(e.Value.Str(), uint32(e.Index), p.view)
			if !found {
				return types.NewBool(false), err
			}
			v, err := row()
			return types.NewBool(err == nil && bytes.Equal(table.RefOf(v).Key, current.Key)), err
		}
	}
	compute, outer := p.subquery(e), plan.Free(e.Sub.Plan)
	if !outer.Empty() && e.Volatile() {
		return compute
	}
	var result types.Value
	var err error
	depends := p.dependence(e.Sub.Plan)
	return func() (types.Value, error) {
		if depends.changed() {
			result, err = compute()
		}
		return result, err
	}
}

// maxArrayBytes is PostgreSQL's limit on one value.
const maxArrayBytes = 1 << 30

func (p *Program) subquery(e *plan.Expr) eval.Func {
	var values []types.Value
	var size int
	var claim quota.Scratch
	found := stop()
	run := p.correlated(e.Sub.Plan, func() error {
		switch {
		case e.Op == plan.Exists:
			return found
		case e.Op == plan.Scalar && len(values) > 0:
			return pgerr.New(pgerr.CardinalityViolation, "more than one row returned by a subquery used as an expression")
		}
		v := p.Slots[e.Sub.Cols[0]].Clone()
		values, size = append(values, v), size+valueBytes+v.Size()
		if size > maxArrayBytes {
			return pgerr.New(pgerr.ProgramLimitExceeded, "array size exceeds the maximum allowed (%d)", maxArrayBytes-1)
		} else if e.Op == plan.Scalar {
			return claim.Resize(p.memory, int64(size))
		}
		return claim.Resize(p.memory, quota.Copies*int64(size))
	})
	return func() (types.Value, error) {
		values, size = nil, 0
		switch err := run(); {
		case e.Op == plan.Exists:
			return types.NewBool(err == found), unless(err, found)
		case err != nil || e.Op == plan.Scalar && len(values) == 0:
			return types.Null, err
		case e.Op == plan.Scalar:
			return values[0], nil
		case p.columns.Info[e.Sub.Cols[0]].Type.OID == e.Type.OID:
			return types.NestArrays(values)
		}
		return types.ArrayOf(values), nil
	}
}

// anyRow is true if the test holds for a row, NULL if it is NULL for one, and otherwise false.
func (p *Program) anyRow(e *plan.Expr) eval.Func {
	var result types.Value
	test, decided := p.Compile(e.Args[0]), stop()
	// nullDecides is set once it is known that no row makes the test true.
	var nullDecides bool
	try := func() error {
		v, err := test()
		if err == nil && (v.IsNull() || v.Bool()) {
			result = v
			if v.Bool() || nullDecides {
				return decided
			}
		}
		return err
	}
	search := func(run step) eval.Func {
		return func() (types.Value, error) {
			result, nullDecides = types.NewBool(false), false
			err := unless(run(), decided)
			return result, err
		}
	}
	if !plan.Free(e.Sub.Plan).Empty() {
		return search(p.correlated(e.Sub.Plan, try))
	}
	n := &plan.Lookup{Input: e.Sub.Plan, Keep: e.Sub.Cols}
	if len(e.Args) == 1 {
		return search(p.lookup(n).prober(try))
	}
	n.Keys, n.Probes = p.columns.Refs(e.Sub.Cols), e.Args[1:]
	l := p.lookup(n)
	l.keepNullKeys = true
	visit := l.visitor(try)
	match := func(int64, []byte) error {
		result = types.NewBool(true)
		return decided
	}
	return search(func() error {
		if err := l.fill(); err != nil || l.rows.Len() == 0 {
			return err
		}
		values, anyNull, err := l.probes.Get()
		nullDecides = true
		if err != nil {
			return err
		} else if anyNull {
			return l.rows.Each(visit)
		}
		l.probe = l.encode(l.probe[:0], values)
		if err := l.rows.Probe(l.probe, match); err != nil {
			return err
		}
		return l.rows.Probe(nullKey, visit)
	})
}
