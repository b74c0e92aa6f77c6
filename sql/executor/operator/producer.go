package operator

import (
	"iter"
	"slices"

	"github.com/txdb/txdb/planner/plan"
)

// producer runs a node as a coroutine, so that its rows are computed only as they are asked for.
type producer struct {
	p     *Program
	run   step
	sink  step // takes the rows during drain
	yield func(struct{}) bool
	next  func() (struct{}, bool) // nil unless the node is under way
	stop  func()
	err   error // that the node ended with
}

func (p *Program) producer(node plan.Node) *producer {
	r := &producer{p: p}
	p.onRelease(r.close) // before the node's own operators free what it is suspended in
	abandoned := stop()
	defer p.reading(false)()
	r.run = p.build(node, func() error {
		if r.sink != nil {
			return r.sink()
		}
		if !r.yield(struct{}{}) {
			return abandoned
		}
		return nil
	})
	return r
}

// restart makes the next row the node's first.
func (r *producer) restart() {
	r.close()
	r.next, r.stop = iter.Pull(func(yield func(struct{}) bool) {
		r.yield = yield
		r.err = r.run()
	})
}

// advance puts the next row in the slots. At the end it keeps returning the node's error, if any.
func (r *producer) advance() (found bool, err error) {
	if r.next == nil {
		return false, r.err
	}
	if len(r.p.detours) > 0 {
		// The node's progress must outlast its readers' detours, which put all slots back.
		defer r.p.keepChanges(slices.Clone(r.p.detours), slices.Clone(r.p.Slots))
	}
	_, found = r.next()
	if !found {
		r.next, r.stop = nil, nil
	}
	return found, r.err
}

// drain passes all remaining rows to sink, which spares two switches for each.
func (r *producer) drain(sink step) error {
	r.sink = sink
	_, err := r.advance()
	r.sink = nil
	return err
}

func (r *producer) close() {
	if r.stop != nil {
		r.stop()
	}
	r.next, r.stop, r.err = nil, nil, nil
}
