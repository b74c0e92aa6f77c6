package session

import (
	"errors"
	"iter"
	"math"

	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/types"
)

// rowSource is a position in a result that is computed only as far as it has
// been read. Rows count from 1. Position 0 is before the first, and
// produced+1 is after the last.
type rowSource struct {
	run  *executor.Run
	next func() ([]types.Value, bool)
	stop func()
	err  error // that the run ended with
	tag  executor.Tag

	// buffer, if there is one, holds the rows after the first unbuffered.
	buffer     *executor.RowBuffer
	unbuffered int64
	scrollable bool

	position  int64
	produced  int64
	exhausted bool
}

var errAbandoned = errors.New("the portal was closed")

// stream turns the run, which pushes rows, into a coroutine that is pulled.
func (r *rowSource) stream() {
	r.tag = executor.Tag{Command: "SELECT", HasRows: true}
	r.next, r.stop = iter.Pull(func(yield func([]types.Value) bool) {
		_, r.err = r.run.Rows(func(row []types.Value) error {
			if !yield(row) {
				return errAbandoned
			}
			return nil
		})
	})
}

// release ends the run, and keeps the buffer.
func (r *rowSource) release() {
	if r.stop != nil {
		r.stop()
	}
	if r.run != nil {
		r.run.Close()
	}
	r.run, r.next, r.stop = nil, nil, nil
}

func (r *rowSource) close() {
	r.release()
	if r.buffer != nil {
		r.buffer.Close()
	}
}

// seek moves to a row, or to the end that it lies beyond. Only a scrollable
// source may be asked for a row that it has given before.
func (r *rowSource) seek(target int64) (row []types.Value, found bool, err error) {
	if target <= 0 {
		r.position = 0
		return nil, false, nil
	}
	if target <= r.produced {
		r.position = target
		row, err = r.buffer.Row(target - r.unbuffered - 1)
		return row, true, err
	}
	for r.produced < target && !r.exhausted {
		row, found = r.next()
		if !found {
			r.exhausted, err = true, r.err
			break
		}
		r.produced++
		if r.buffer != nil {
			err = r.buffer.Append(row)
			if err != nil {
				break
			}
		}
	}
	r.position = min(target, r.produced+1)
	return row, found, err
}

// walk takes up to count steps of one row, and returns how many rows it met.
func (r *rowSource) walk(step, count int64, emit emitFunc) (met int64, err error) {
	for ; met < count; met++ {
		row, found, err := r.seek(r.position + step)
		if err == nil && found {
			err = emit(row)
		}
		if err != nil || !found {
			return met, err
		}
	}
	return met, nil
}

func (r *rowSource) forward(count int64, emit emitFunc) (int64, error) { return r.walk(1, count, emit) }

func (r *rowSource) onRow() bool { return r.position >= 1 && r.position <= r.produced }

// detach buffers the remaining rows, so that they outlive the transaction.
func (r *rowSource) detach(conn *executor.Conn) error {
	if r.buffer == nil {
		r.buffer, r.unbuffered = conn.NewRowBuffer(), r.produced
	}
	position := r.position
	_, _, err := r.seek(math.MaxInt64)
	r.position = position
	r.release()
	return err
}
