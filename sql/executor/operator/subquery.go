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

// query compiles the expressions that package eval cannot: subqueries and CURRENT OF.
func (p *Program) query(e *plan.Expr) eval.Func {
	defer p.setReadsAll(false)()
	switch e.Op {
	case plan.AnyRow:
		return p.anyRow(e)
	case plan.CurrentOf:
		return p.currentOf(e)
	}
	compute := p.subquery(e)
	if correlated := !plan.Free(e.Sub.Plan).Empty(); correlated && e.Volatile() {
		return compute
	}
	// Keep the result for as long as the outer values stay the same.
	var result types.Value
	var err error
	rescan := p.rescanCheck(e.Sub.Plan)
	return func() (types.Value, error) {
		if rescan.changed() {
			result, err = compute()
		}
		return result, err
	}
}

func (p *Program) currentOf(e *plan.Expr) eval.Func {
	row := p.Compile(e.Args[0])
	return func() (types.Value, error) {
		current, found, err := p.conn.CursorRow(e.Value.Str(), uint32(e.Index), p.view)
		if !found {
			return types.NewBool(false), err
		}
		v, err := row()
		return types.NewBool(err == nil && bytes.Equal(table.RefOf(v).Key, current.Key)), err
	}
}

// maxArrayBytes is PostgreSQL's limit on one value.
const maxArrayBytes = 1 << 30

// subquery compiles EXISTS, ARRAY or a scalar subquery.
func (p *Program) subquery(e *plan.Expr) eval.Func {
	var values []types.Value
	var size int
	var claim quota.Scratch
	found := newStopError()
	run := p.correlated(e.Sub.Plan, func() error {
		switch {
		case e.Op == plan.Exists:
			return found
		case e.Op == plan.Scalar && len(values) > 0:
			return pgerr.New(pgerr.CardinalityViolation, "more than one row returned by a subquery used as an expression")
		}
		v := p.Slots[e.Sub.Cols[0]].Clone()
		values = append(values, v)
		size += valueBytes + v.Size()
		if size > maxArrayBytes {
			return pgerr.New(pgerr.ProgramLimitExceeded, "array size exceeds the maximum allowed (%d)", maxArrayBytes-1)
		}
		if e.Op == plan.Scalar {
			return claim.Resize(p.memory, int64(size))
		}
		return claim.Resize(p.memory, quota.Copies*int64(size))
	})
	return func() (types.Value, error) {
		values = nil
		size = 0
		err := run()
		switch {
		case e.Op == plan.Exists:
			return types.NewBool(err == found), ignoreStop(err, found)
		case err != nil || e.Op == plan.Scalar && len(values) == 0:
			return types.Null, err
		case e.Op == plan.Scalar:
			return values[0], nil
		case p.columns.Info[e.Sub.Cols[0]].Type.OID == e.Type.OID: // the rows are arrays themselves
			return types.NestArrays(values)
		}
		return types.ArrayOf(values), nil
	}
}

// anyRow compiles IN or ANY over a subquery. The result is true if the test holds for some row, or else NULL if it is NULL
// for some row, or else false. An uncorrelated subquery is stored once, and hashed if the test is an equality.
func (p *Program) anyRow(e *plan.Expr) eval.Func {
	var result types.Value
	test := p.Compile(e.Args[0])
	decided := newStopError()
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
			result = types.NewBool(false)
			nullDecides = false
			err := ignoreStop(run(), decided)
			return result, err
		}
	}
	if !plan.Free(e.Sub.Plan).Empty() {
		return search(p.correlated(e.Sub.Plan, try))
	}
	n := &plan.Lookup{Input: e.Sub.Plan, Keep: e.Sub.Cols}
	if len(e.Args) == 1 {
		return search(p.lookup(n).probeStep(try))
	}
	n.Keys = p.columns.Refs(e.Sub.Cols)
	n.Probes = e.Args[1:]
	n.Equalities = e.Sub.Equalities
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
		if err != nil {
			return err
		}
		// Only a row with an equal key makes the test true. try sees the others, which can at most make it NULL.
		nullDecides = true
		if anyNull {
			return l.rows.Each(visit)
		}
		l.probe = l.encode(l.probe[:0], values)
		if err := l.rows.Probe(l.probe, match); err != nil {
			return err
		}
		return l.rows.Probe(nullKey, visit)
	})
}
