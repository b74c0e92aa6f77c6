package session

import (
	"errors"
	"iter"
	"math"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/pgerr"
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

	// buffer, if there is one, holds the rows but for the first few, which unbuffered counts.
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
	r.run = nil
	r.next = nil
	r.stop = nil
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
			r.exhausted = true
			err = r.err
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

// materialize buffers the remaining rows, so that they outlive the transaction.
func (r *rowSource) materialize(conn *executor.Conn) error {
	if r.buffer == nil {
		r.buffer = conn.NewRowBuffer()
		r.unbuffered = r.produced
	}
	position := r.position
	_, _, err := r.seek(math.MaxInt64)
	r.position = position
	r.release()
	return err
}

func errForwardOnly() error {
	return pgerr.New(pgerr.ObjectNotInPrerequisiteState, "cursor can only scan forward").
		WithHint("Declare it with SCROLL option to enable backward scan.")
}

// fetch moves as FETCH does, and returns how many rows it emitted.
func (r *rowSource) fetch(direction pg.FetchDirection, count int64, emit emitFunc) (int64, error) {
	switch {
	case direction == pg.FetchDirection_FETCH_ABSOLUTE && count >= 0:
		return r.jump(count, emit)
	case direction == pg.FetchDirection_FETCH_RELATIVE || count == 0:
		return r.jump(r.position+count, emit)
	case direction != pg.FetchDirection_FETCH_ABSOLUTE && (direction == pg.FetchDirection_FETCH_FORWARD) == (count > 0):
		return r.forward(max(count, -count), emit)
	case !r.scrollable:
		return 0, errForwardOnly()
	case direction != pg.FetchDirection_FETCH_ABSOLUTE:
		return r.walk(-1, max(count, -count), emit)
	}
	if _, _, err := r.seek(math.MaxInt64); err != nil {
		return 0, err
	}
	return r.jump(r.position+count, emit)
}

// jump emits the one row at a position, if there is one.
func (r *rowSource) jump(target int64, emit emitFunc) (int64, error) {
	if !r.scrollable && (target < r.position || target == r.position && r.onRow()) {
		return 0, errForwardOnly()
	}
	row, found, err := r.seek(target)
	if err != nil || !found {
		return 0, err
	}
	return 1, emit(row)
}
