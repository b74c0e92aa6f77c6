package operator

import (
	"bytes"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/executor/spill"
	"github.com/txdb/txdb/sql/types"
)

// partition holds one partition's rows while its window functions are computed.
type partition struct {
	p     *Program
	saver *saver
	rows  *spill.Buffer
	// peers holds the first row of each group of rows that tie in the window's
	// order, and then the number of rows.
	peers []int64
	// row is the one being computed, and group the position of its peers.
	row   int64
	group int
}

// load puts row i in the slots.
func (w *partition) load(i int64) error {
	record, err := w.rows.Get(i)
	if err == nil {
		w.saver.restore(record)
		err = w.p.Env.Interrupted()
	}
	return err
}

func (p *Program) window(n *plan.Window, emit step) step {
	w := &partition{p: p, saver: p.saver(n.Keep)}
	functions := make([]func() (types.Value, error), len(n.Calls))
	for i, call := range n.Calls {
		functions[i] = w.function(call, n.Order)
	}
	flush := func() (err error) {
		w.peers, w.group = append(w.peers, w.rows.Len()), 0
		for w.row = 0; w.row < w.rows.Len(); w.row++ {
			if w.row == w.peers[w.group+1] {
				w.group++
			}
			for i, call := range n.Calls {
				p.Slots[call.Col], err = functions[i]()
				if err != nil {
					return err
				}
			}
			err = w.load(w.row)
			if err == nil {
				err = emit()
			}
			if err != nil {
				return err
			}
		}
		w.rows.Close()
		w.peers = w.peers[:0]
		return nil
	}
	var partitions, peers boundary
	partitionKeyer, orderKeyer := p.groupKeyer(n.Partition), p.keyer(n.Order)
	input := p.build(n.Input, func() error {
		if partitions.crossed(partitionKeyer.key()) {
			arrived := bytes.Clone(w.saver.save())
			if err := flush(); err != nil {
				return err
			}
			w.saver.restore(arrived)
			peers.started = false
		}
		if peers.crossed(orderKeyer.key()) {
			w.peers = append(w.peers, w.rows.Len())
		}
		return w.rows.Append(w.saver.save())
	})
	return func() error {
		w.rows, w.peers, partitions.started = spill.NewBuffer(p.host.Budget()), nil, false
		defer w.rows.Close()
		return then(input, flush)()
	}
}
