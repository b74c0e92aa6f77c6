package operator

import (
	"bytes"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/executor/spill"
	"github.com/txdb/txdb/sql/types"
)

// lookup is a hash table of a node's rows.
type lookup struct {
	p            *Program
	node         *plan.Lookup
	depends      *dependence
	saver        *saver
	rows         *spill.Hash
	keys, probes *eval.List
	key, probe   []byte
	// A key with a NULL equals nothing. Such rows are dropped, or else kept under nullKey.
	keepNullKeys bool
	hasFailedKey bool
	current      int64 // the number of the row last emitted

	// The table is filled at once by input, which ended with err, or else by source as far as it is read.
	input   step
	err     error
	source  *producer
	pending bool // source may have more
	// While other code runs, which may overwrite the slots that source works in, their values are in suspended.
	produced  []plan.Col
	suspended []types.Value
}

// These are no value's key form. Rows whose key could not be computed go under failedKey.
var nullKey, failedKey = []byte{0xFF}, []byte{0xFF, 0xFF}

// hashMemoryFactor is PostgreSQL's default hash_mem_multiplier.
const hashMemoryFactor = 2

func (p *Program) hashBudget() spill.Budget {
	budget := p.host.Budget()
	budget.Bytes *= hashMemoryFactor
	return budget
}

func (p *Program) lookup(n *plan.Lookup) *lookup {
	l := &lookup{p: p, node: n, depends: p.dependence(n.Input), saver: p.saver(n.Keep), keys: p.List(n.Keys), probes: p.List(n.Probes)}
	if plan.ReadsCTE(n.Input) && !p.readsAll { // a WITH query may be endless
		l.source, l.produced = p.producer(n.Input), plan.Filled(n.Input).List()
	} else {
		defer p.reading(true)()
		l.input = p.build(n.Input, func() error {
			_, err := l.store()
			return err
		})
	}
	p.onRelease(func() {
		l.rows.Close()
		l.rows, l.suspended = nil, nil
	})
	return l
}

func (l *lookup) encode(buf []byte, values []types.Value) []byte {
	for i, v := range values {
		buf = l.node.Keys[i].Type.AppendKey(buf, v, types.KeyOrder{})
	}
	return buf
}

// store adds the row in the slots, and returns the key that it goes by.
func (l *lookup) store() (key []byte, err error) {
	values, anyNull, err := l.keys.Get()
	switch {
	case err != nil && !l.defers(err):
		return nil, err
	case err != nil:
		key, l.hasFailedKey = failedKey, true
	case anyNull && !l.keepNullKeys:
		return nullKey, nil
	case anyNull:
		key = nullKey
	default:
		l.key = l.encode(l.key[:0], values)
		key = l.key
	}
	return key, l.rows.Add(key, l.saver.save())
}

// defers reports whether the error of a key or a probe is left to the node's Condition.
func (l *lookup) defers(err error) bool { return l.node.Condition != nil && eval.Deferrable(err) }

// refresh starts the table anew if its input has changed.
func (l *lookup) refresh() error {
	if !l.depends.changed() {
		return l.err
	}
	l.rows.Close()
	l.rows, l.hasFailedKey, l.err = spill.NewHash(l.p.hashBudget()), false, nil
	if l.source == nil {
		l.err = then(l.input, l.rows.Finish)()
		return l.err
	}
	l.source.restart()
	l.pending, l.suspended = true, l.suspended[:0]
	return nil
}

// fill leaves all of the input in the table.
func (l *lookup) fill() error {
	if err := l.refresh(); err != nil {
		return err
	}
	return l.pull(func([]byte) error { return nil })
}

// pull stores the rows that are pending, and calls visit with each in the slots.
func (l *lookup) pull(visit func(key []byte) error) error {
	for l.pending {
		for i, v := range l.suspended {
			l.p.Slots[l.produced[i]] = v
		}
		l.suspended = l.suspended[:0]
		found, err := l.source.advance()
		if err != nil {
			return err
		}
		if !found {
			l.pending = false
			return l.rows.Finish()
		}
		key, err := l.store()
		if err != nil {
			return err
		}
		if err := visit(key); err != nil {
			return err
		}
	}
	return nil
}

func (l *lookup) suspend() {
	for _, col := range l.produced {
		l.suspended = append(l.suspended, l.p.Slots[col])
	}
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
	test := when(l.p.LazyFilter(l.node.Condition), emit)
	visit, visitAndTest := l.visitor(emit), l.visitor(test)
	visitNew := func(key []byte) error {
		switch {
		case bytes.Equal(key, l.probe):
			l.suspend()
			return emit()
		case bytes.Equal(key, failedKey):
			l.suspend()
			return test()
		}
		return nil
	}
	var otherwise step
	return func() error {
		err := l.refresh()
		if err != nil && l.node.Otherwise != nil && eval.Deferrable(err) {
			if otherwise == nil {
				otherwise = l.p.build(l.node.Otherwise, emit)
			}
			return otherwise()
		}
		if err == nil && l.pending && l.rows.Spilled() { // it cannot be probed until it is complete
			err = l.fill()
		}
		if err != nil || l.rows.Len() == 0 && !l.pending {
			return err
		}
		values, anyNull, err := l.probes.Get()
		if err != nil && l.defers(err) {
			if err := l.fill(); err != nil {
				return err
			}
			return l.rows.Each(visitAndTest)
		}
		if err != nil || anyNull {
			return err
		}
		l.probe = l.encode(l.probe[:0], values)
		err = l.rows.Probe(l.probe, visit)
		if err == nil && l.hasFailedKey {
			err = l.rows.Probe(failedKey, visitAndTest)
		}
		if err == nil && l.pending {
			err = l.pull(visitNew)
		}
		return err
	}
}
