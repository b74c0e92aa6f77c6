package operator

import (
	"github.com/txdb/txdb/internal/executor/spill"
	"github.com/txdb/txdb/internal/planner/eval"
	"github.com/txdb/txdb/internal/planner/plan"
	"github.com/txdb/txdb/internal/sql/types"
)

func (p *Program) join(n *plan.Join, emit step) step {
	switch n.Kind {
	case plan.InnerJoin:
		return p.build(n.Left, p.build(n.Right, emit))
	case plan.FullJoin:
		return p.fullJoin(n, emit)
	}
	var matched bool
	right := p.build(n.Right, func() error {
		matched = true
		return emit()
	})
	return p.build(n.Left, p.nullExtended(n.Right, right, &matched, emit))
}

// nullExtended runs the right side, and emits a row of NULLs if nothing set matched.
func (p *Program) nullExtended(node plan.Node, right step, matched *bool, emit step) step {
	cols := plan.Output(node).List()
	return func() error {
		*matched = false
		if err := right(); err != nil || *matched {
			return err
		}
		p.setNull(cols)
		return emit()
	}
}

func (p *Program) fullJoin(n *plan.Join, emit step) step {
	l := p.lookup(n.Right.(*plan.Lookup))
	l.keepNullKeys = true
	var matched bool
	var used []bool
	right := p.measured(n.Right, when(p.Test(n.On), func() error {
		matched, used[l.current] = true, true
		return emit()
	}), l.prober)
	left, leftCols := p.build(n.Left, p.nullExtended(n.Right, right, &matched, emit)), plan.Output(n.Left).List()
	return func() error {
		if err := l.fill(); err != nil {
			return err
		}
		used = make([]bool, l.rows.Len())
		if err := left(); err != nil {
			return err
		}
		return l.rows.Each(func(number int64, record []byte) error {
			if used[number] {
				return nil
			}
			p.setNull(leftCols)
			l.saver.restore(record)
			return then(p.Env.Interrupted, emit)()
		})
	}
}

// lookup is a hash table of a node's rows.
type lookup struct {
	p       *Program
	node    *plan.Lookup
	input   step
	depends *dependence
	saver   *saver
	rows    *spill.Hash
	probes  *eval.List
	key     []byte
	// A key with a NULL equals nothing. Such rows are dropped, or else kept under nullKey.
	keepNullKeys bool
	current      int64 // the number of the row last emitted
}

// nullKey is no value's key form.
var nullKey = []byte{0xFF}

// hashMemoryFactor is PostgreSQL's default hash_mem_multiplier.
const hashMemoryFactor = 2

func (p *Program) hashBudget() spill.Budget {
	budget := p.host.Budget()
	budget.Bytes *= hashMemoryFactor
	return budget
}

func (p *Program) lookup(n *plan.Lookup) *lookup {
	l := &lookup{p: p, node: n, depends: p.dependence(plan.Free(n.Input)), saver: p.saver(n.Keep), probes: p.List(n.Probes)}
	keys := p.List(n.Keys)
	l.input = p.build(n.Input, func() error {
		values, anyNull, err := keys.Get()
		switch {
		case err != nil || anyNull && !l.keepNullKeys:
			return err
		case anyNull:
			return l.rows.Add(nullKey, l.saver.save())
		}
		return l.rows.Add(l.encode(values), l.saver.save())
	})
	p.onRelease(func() {
		l.rows.Close()
		l.rows = nil
	})
	return l
}

func (l *lookup) encode(values []types.Value) []byte {
	l.key = l.key[:0]
	for i, v := range values {
		l.key = l.node.Keys[i].Type.AppendKey(l.key, v, types.KeyOrder{})
	}
	return l.key
}

func (l *lookup) fill() error {
	if !l.depends.changed() {
		return nil
	}
	l.rows.Close()
	l.rows = spill.NewHash(l.p.hashBudget())
	return then(l.input, l.rows.Finish)()
}

// visitor returns a function that emits a stored row.
func (l *lookup) visitor(emit step) func(int64, []byte) error {
	return func(number int64, record []byte) error {
		if err := l.p.Env.Interrupted(); err != nil {
			return err
		}
		l.current = number
		l.saver.restore(record)
		return emit()
	}
}

func (l *lookup) prober(emit step) step {
	visit := l.visitor(emit)
	return func() error {
		if err := l.fill(); err != nil || l.rows.Len() == 0 {
			return err
		}
		values, anyNull, err := l.probes.Get()
		if err != nil || anyNull {
			return err
		}
		return l.rows.Probe(l.encode(values), visit)
	}
}
