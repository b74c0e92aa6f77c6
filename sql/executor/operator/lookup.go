package operator

import (
	"bytes"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/executor/spill"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/types"
)

// lookup runs a Lookup node: it is a hash table of the input's rows, which is probed once for each run.
type lookup struct {
	p            *Program
	node         *plan.Lookup
	rescan       *rescanCheck
	rowCodec     *rowCodec
	rows         *spill.Hash
	keys, probes *eval.List
	collators    []*locale.Collator // of the keys
	key, probe   []byte
	// A key with a NULL equals nothing, so its row is dropped. With keepNullKeys it is stored under nullKey instead.
	keepNullKeys bool
	hasFailedKey bool
	current      int64 // the number of the row last emitted

	// Usually input fills the table at once. err is the error that it ended with.
	input step
	err   error

	// If the input may be endless, source fills the table instead, only as far as probes need.
	source  *coroutine
	pending bool // source may have more rows
	// produced lists the slots that source works in. While other code runs, which
	// may overwrite those slots, their values are kept in suspended.
	produced  []plan.Col
	suspended []types.Value
}

// No value is encoded as one of these keys. A row whose key raised an error is stored under failedKey.
var nullKey, failedKey = []byte{0xFF}, []byte{0xFF, 0xFF}

// HashMemoryFactor is PostgreSQL's default hash_mem_multiplier.
const HashMemoryFactor = 2

func (p *Program) hashBudget() spill.Budget {
	budget := p.conn.Budget()
	budget.Bytes *= HashMemoryFactor
	return budget
}

func (p *Program) lookup(n *plan.Lookup) *lookup {
	l := &lookup{
		p:         p,
		node:      n,
		rescan:    p.rescanCheck(n.Input),
		rowCodec:  p.rowCodec(n.Keep),
		keys:      p.List(n.Keys),
		collators: collatorsOf(n.Equalities),
		probes:    p.List(n.Probes),
	}
	if plan.ReadsCTE(n.Input) && !p.readsAll { // a WITH query may be endless
		l.source = p.coroutine(n.Input)
		l.produced = plan.Filled(n.Input).List()
	} else {
		defer p.setReadsAll(true)()
		l.input = p.build(n.Input, func() error {
			_, err := l.fileNode()
			return err
		})
	}
	p.parallel.adopt(l)
	p.onRelease(func() {
		l.rows.Close()
		l.rows = nil
		l.suspended = nil
	})
	return l
}

func (l *lookup) encode(buf []byte, values []types.Value) []byte {
	for i, v := range values {
		buf = l.node.Keys[i].Type.AppendKey(buf, v, types.KeyOrder{Collator: l.collators[i]})
	}
	return buf
}

// store adds the row in the slots, and returns its key.
func (l *lookup) fileNode() (key []byte, err error) {
	values, anyNull, err := l.keys.Get()
	switch {
	case err != nil && !l.defers(err):
		return nil, err
	case err != nil:
		key = failedKey
		l.hasFailedKey = true
	case anyNull && !l.keepNullKeys:
		return nullKey, nil
	case anyNull:
		key = nullKey
	default:
		l.key = l.encode(l.key[:0], values)
		key = l.key
	}
	return key, l.rows.Add(key, l.rowCodec.save())
}

// defers reports whether the error of a key or a probe is left to the node's Condition.
func (l *lookup) defers(err error) bool { return l.node.Condition != nil && eval.Deferrable(err) }

// refresh empties the table and starts to fill it again, if its input must run again.
func (l *lookup) refresh() error {
	if !l.rescan.changed() {
		return l.err
	}
	l.rows.Close()
	l.rows = spill.NewHash(l.p.hashBudget())
	l.hasFailedKey = false
	l.err = nil
	if l.source == nil {
		l.err = then(l.input, l.rows.Finish)()
		return l.err
	}
	l.source.restart()
	l.pending = true
	l.suspended = l.suspended[:0]
	return nil
}

// fill leaves all of the input in the table.
func (l *lookup) fill() error {
	if err := l.refresh(); err != nil {
		return err
	}
	return l.pull(func([]byte) error { return nil })
}

// pull stores the source's remaining rows, and calls visit while each is in the slots.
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
		key, err := l.fileNode()
		if err != nil {
			return err
		}
		if err := visit(key); err != nil {
			return err
		}
	}
	return nil
}

// suspend saves the source's slots. It must come before emitting a row from within pull.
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
		l.rowCodec.restore(record)
		return emit()
	}
}

// probeStep returns the step that emits the rows whose keys equal the current probes.
func (l *lookup) probeStep(emit step) step {
	test := when(l.p.LazyFilter(l.node.Condition), emit)
	visit := l.visitor(emit)
	visitAndTest := l.visitor(test)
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
	var fallback step
	return func() error {
		err := l.refresh()
		if err != nil && l.node.Fallback != nil && eval.Deferrable(err) {
			if fallback == nil {
				fallback = l.p.build(l.node.Fallback, emit)
			}
			return fallback()
		}
		if err != nil {
			return err
		}
		if l.pending && l.rows.Spilled() { // it cannot be probed until it is complete
			if err := l.fill(); err != nil {
				return err
			}
		}
		if l.rows.Len() == 0 && !l.pending {
			return nil
		}
		values, anyNull, err := l.probes.Get()
		if err != nil && l.defers(err) { // with no key to look up, test every row
			if err := l.fill(); err != nil {
				return err
			}
			return l.rows.Each(visitAndTest)
		}
		if err != nil || anyNull {
			return err
		}
		l.probe = l.encode(l.probe[:0], values)
		if err := l.rows.Probe(l.probe, visit); err != nil {
			return err
		}
		if l.hasFailedKey {
			if err := l.rows.Probe(failedKey, visitAndTest); err != nil {
				return err
			}
		}
		if l.pending {
			return l.pull(visitNew)
		}
		return nil
	}
}

func collatorsOf(equalities []*plan.Expr) []*locale.Collator {
	collators := make([]*locale.Collator, len(equalities))
	for i, e := range equalities {
		collators[i] = e.Collator()
	}
	return collators
}
