package operator

import (
	"math"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/executor/spill"
)

func (p *Program) sort(n *plan.Sort, emit step) step {
	var sorter *spill.Sorter
	keys := p.keyEncoder(n.Keys)
	codec := p.rowCodec(n.Keep)
	input := p.build(n.Input, func() error {
		if key := keys.key(); sorter.Wants(key) {
			return sorter.Add(key, codec.save())
		}
		return nil
	})
	var bounds boundsFunc
	if n.Bound != nil {
		bounds = p.bounds(n.Bound[0], n.Bound[1])
	}
	return func() error {
		sorter = spill.NewSorter(p.conn.Budget())
		defer func() {
			sorter.Close()
			sorter = nil
		}()
		if bounds != nil {
			count, offset, err := bounds()
			if err != nil {
				return err
			}
			if count < math.MaxInt32 && offset < math.MaxInt32 {
				sorter.Bound = count + offset
			}
		}
		if err := input(); err != nil {
			return err
		}
		return sorter.Each(func(_, record []byte) error {
			codec.restore(record)
			return emit()
		})
	}
}
