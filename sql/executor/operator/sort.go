package operator

import (
	"math"
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/executor/spill"
	"github.com/txdb/txdb/sql/types"
)

// sorter runs a Sort node. If the input is presorted, it sorts and emits a few runs of rows with equal first keys at a time.
type sorter struct {
	p      *Program
	emit   step
	keys   *keyEncoder
	codec  *rowCodec
	bounds boundsFunc // nil without a Bound
	rows   *spill.Sorter
	// wanted is how many more rows may be read, or zero if that is not known.
	wanted   int64
	held     int64      // rows since the last flush
	lastSize spill.Size // of the previous run
	// collated is the type that compares the first key, if there is a Bound and that key has a collator. See isBeyondCutoff.
	collated *types.Type

	// The rest serves a presorted input. arrived keeps the row that ends a run while that is emitted.
	runKeys *keyEncoder
	runs    keyChange
	arrived *slotCopy
}

// minSortedRows is how many presorted rows are gathered before they are sorted, unless fewer are wanted.
const minSortedRows = 32

func (p *Program) sort(n *plan.Sort, emit step) step {
	s := &sorter{p: p, emit: emit, keys: p.keyEncoder(n.Keys), codec: p.rowCodec(n.Keep)}
	if n.Bound != nil && len(n.Keys) > 0 && n.Keys[0].Order.Collator != nil {
		first := n.Keys[0]
		s.collated = p.columns.Info[first.Col].Type.Collated(first.Order.Collator)
		s.codec = p.rowCodec(slices.Concat([]plan.Col{first.Col}, n.Keep))
	}
	consume := s.add
	if n.Presorted > 0 {
		s.runKeys = p.keyEncoder(n.Keys[:n.Presorted])
		s.arrived = p.slotCopy(n.Keep)
		consume = s.addPresorted
	}
	input := p.build(n.Input, consume)
	if n.Bound != nil {
		s.bounds = p.bounds(n.Bound[0], n.Bound[1])
	}
	return func() error { return s.run(input) }
}

func (s *sorter) run(input step) error {
	s.wanted = 0
	if s.bounds != nil {
		count, offset, err := s.bounds()
		if err != nil {
			return err
		}
		if count < math.MaxInt32 && offset < math.MaxInt32 {
			s.wanted = count + offset
		}
	}
	s.runs.reset()
	s.start()
	s.rows.Expect(s.lastSize)
	defer func() {
		s.lastSize = s.rows.Added()
		s.rows.Close()
		s.rows = nil
	}()
	if err := input(); err != nil {
		return err
	}
	return s.flush()
}

func (s *sorter) start() {
	s.rows.Close()
	s.rows = spill.NewSorter(s.p.conn.Budget())
	s.rows.Bound = s.wanted
	s.held = 0
}

// isBeyondCutoff reports whether the first key alone shows that the row in the slots is not wanted. A collator's comparison
// ends at the first letter that differs, whereas encoding a key takes all of them through every level.
func (s *sorter) isBeyondCutoff() bool {
	record := s.rows.Cutoff()
	if record == nil {
		return false
	}
	first := s.keys.keys[0]
	v := s.p.Slots[first.Col]
	cutoff, _ := types.DecodeValue(record)
	if v.IsNull() || cutoff.IsNull() {
		return false
	}
	if first.Order.Desc {
		return s.collated.Compare(v, cutoff) < 0
	}
	return s.collated.Compare(v, cutoff) > 0
}

func (s *sorter) add() error {
	if s.collated != nil && s.isBeyondCutoff() {
		return nil
	}
	if key := s.keys.key(); s.rows.Wants(key) {
		return s.rows.Add(key, s.codec.save())
	}
	return nil
}

func (s *sorter) addPresorted() error {
	hasEnough := s.held >= minSortedRows || s.wanted > 0 && s.held >= s.wanted
	if s.runs.differs(s.runKeys.key()) && hasEnough {
		s.arrived.save()
		if err := s.flush(); err != nil {
			return err
		}
		s.arrived.restore()
		s.wanted = max(0, s.wanted-s.held)
		s.start()
	}
	s.held++
	return s.add()
}

func (s *sorter) flush() error {
	return s.rows.Each(func(_, record []byte) error {
		s.codec.restore(record)
		return s.emit()
	})
}
