package operator

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/executor/spill"
	"github.com/txdb/txdb/sql/types"
)

// partition holds one partition's rows while its window functions are computed.
type partition struct {
	p        *Program
	rowCodec *rowCodec
	rows     *spill.Buffer
	// peers holds the first row of each peer group, which is the rows that tie in
	// the window's order. Its last element is the number of rows.
	peers []int64
	// row is the position of the row being computed, and group that of its peer group in peers.
	row   int64
	group int
}

// load puts row i in the slots.
func (w *partition) load(i int64) error {
	record, err := w.rows.Get(i)
	if err != nil {
		return err
	}
	w.rowCodec.restore(record)
	return w.p.Env.Interrupted()
}

// window compiles a Window node. Its input is sorted, so it buffers one partition at a time.
// If the reader may stop early and no call looks ahead, it emits a partition's rows whenever their number has doubled.
func (p *Program) window(n *plan.Window, emit step) step {
	w := &partition{p: p, rowCodec: p.rowCodec(n.Keep)}
	functions := make([]eval.Func, len(n.Calls))
	for i, call := range n.Calls {
		functions[i] = w.function(call, n.Order)
	}
	var partitions, peers keyChange
	partitionKey := p.groupKeyEncoder(n.Partition)
	orderKey := p.keyEncoder(n.Order)
	emitsEarly := !p.readsAll && !n.LooksAhead()
	arrived := p.slotCopy(n.Keep) // emitting earlier rows overwrites the slots
	emitBefore := func(flush func([]plan.WindowCall, []eval.Func, step) error) error {
		arrived.save()
		defer arrived.restore()
		return flush(n.Calls, functions, emit)
	}
	flush, emitPending := w.flush, w.emitPending
	input := p.build(n.Input, func() error {
		if partitions.differs(partitionKey.key()) {
			if err := emitBefore(flush); err != nil {
				return err
			}
			peers.reset()
		}
		if peers.differs(orderKey.key()) {
			if emitsEarly && w.rows.Len() >= max(firstEmitted, 2*w.row) {
				if err := emitBefore(emitPending); err != nil {
					return err
				}
			}
			w.peers = append(w.peers, w.rows.Len())
		}
		return w.rows.Append(w.rowCodec.save())
	})
	return func() error {
		w.rows = spill.NewBuffer(p.conn.Budget())
		defer w.rows.Close()
		w.peers = nil
		w.row = 0
		w.group = 0
		partitions.reset()
		if err := input(); err != nil {
			return err
		}
		return w.flush(n.Calls, functions, emit)
	}
}

// firstEmitted is how many rows of a partition are gathered before any is emitted early.
const firstEmitted = 8

// flush emits the rest of the partition, and empties it.
func (w *partition) flush(calls []plan.WindowCall, functions []eval.Func, emit step) error {
	if err := w.emitPending(calls, functions, emit); err != nil {
		return err
	}
	w.rows.Close()
	w.peers = w.peers[:0]
	w.row = 0
	w.group = 0
	return nil
}

// emitPending emits the rows from row on, with the values of the calls. The last peer group must be complete.
func (w *partition) emitPending(calls []plan.WindowCall, functions []eval.Func, emit step) (err error) {
	w.peers = append(w.peers, w.rows.Len())
	for ; w.row < w.rows.Len(); w.row++ {
		if w.row == w.peers[w.group+1] {
			w.group++
		}
		for i, call := range calls {
			w.p.Slots[call.Col], err = functions[i]()
			if err != nil {
				return err
			}
		}
		if err := w.load(w.row); err != nil { // the functions have loaded other rows
			return err
		}
		if err := emit(); err != nil {
			return err
		}
	}
	w.peers = w.peers[:len(w.peers)-1]
	return nil
}

// at evaluates f for row i.
func (w *partition) at(i int64, f eval.Func) (types.Value, error) {
	if err := w.load(i); err != nil {
		return types.Null, err
	}
	return f()
}

// ranks compiles a Window that has only row_number, rank and dense_rank. It holds no row back.
func (p *Program) ranks(n *plan.Window, emit step) step {
	var row, rank, denseRank int64
	results := make([]*int64, len(n.Calls))
	for i, call := range n.Calls {
		results[i] = map[string]*int64{"row_number": &row, "rank": &rank, "dense_rank": &denseRank}[call.Call.Func.Name]
	}
	needsPeers := slices.ContainsFunc(results, func(result *int64) bool { return result != &row })
	var partitions, peers keyChange
	partitionKey := p.groupKeyEncoder(n.Partition)
	orderKey := p.keyEncoder(n.Order)
	input := p.build(n.Input, func() error {
		if partitions.differs(partitionKey.key()) {
			row = 0
			denseRank = 0
			peers.reset()
		}
		row++
		if needsPeers && peers.differs(orderKey.key()) {
			rank = row
			denseRank++
		}
		for i := range n.Calls {
			p.Slots[n.Calls[i].Col] = types.NewInt(*results[i])
		}
		return emit()
	})
	return func() error {
		partitions.reset()
		return input()
	}
}
