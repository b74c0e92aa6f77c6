package operator

import (
	"iter"
	"slices"

	"github.com/txdb/txdb/planner/plan"
)

// coroutine runs a node as a coroutine, so that its rows are computed only as they are asked for.
type coroutine struct {
	p     *Program
	run   step
	sink  step // takes the rows during drain
	yield func(struct{}) bool
	// next and stop come from iter.Pull. They are nil unless the node is running.
	next func() (struct{}, bool)
	stop func()
	err  error // the error that the node ended with
}

// coroutine compiles a node that pauses at each row.
func (p *Program) coroutine(node plan.Node) *coroutine {
	return p.pausingCoroutine(node, func() (bool, error) { return true, nil })
}

// pausingCoroutine compiles a node that calls take for each row, and pauses if that says so.
func (p *Program) pausingCoroutine(node plan.Node, take func() (pause bool, err error)) *coroutine {
	r := &coroutine{p: p}
	// This release comes before those of the node's own operators, which free the state that it is suspended in.
	p.onRelease(r.close)
	abandoned := newStopError()
	defer p.setReadsAll(false)()
	r.run = p.build(node, func() error {
		if r.sink != nil {
			return r.sink()
		}
		if pause, err := take(); !pause || err != nil {
			return err
		}
		if !r.yield(struct{}{}) {
			return abandoned
		}
		return nil
	})
	return r
}

// restart makes the next row the node's first.
func (r *coroutine) restart() {
	r.close()
	r.next, r.stop = iter.Pull(func(yield func(struct{}) bool) {
		r.yield = yield
		r.err = r.run()
	})
}

// advance puts the next row in the slots. At the end it keeps returning the node's error, if any.
func (r *coroutine) advance() (found bool, err error) {
	if r.next == nil {
		return false, r.err
	}
	if len(r.p.backups) > 0 {
		// A reader is in a recheck, and will restore all slots. That must not undo the node's progress.
		defer r.p.updateBackups(slices.Clone(r.p.backups), slices.Clone(r.p.Slots))
	}
	_, found = r.next()
	if !found {
		r.next = nil
		r.stop = nil
	}
	return found, r.err
}

// drain passes all remaining rows to sink. That saves two coroutine switches for each row.
func (r *coroutine) drain(sink step) error {
	r.sink = sink
	_, err := r.advance()
	r.sink = nil
	return err
}

func (r *coroutine) close() {
	if r.stop != nil {
		r.stop()
	}
	r.next = nil
	r.stop = nil
	r.err = nil
}
