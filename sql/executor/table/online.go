package table

import (
	"bytes"
	"errors"
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// The functions here write an index that is not valid. ddl/concurrent.go has the protocol.

// locateOld computes ix.old, the entry that a write of Row must remove.
func (w *Writer) locateOld(view *txn.View, ix *index, row txn.Ref) error {
	err := w.locate(ix, &ix.old, row)
	switch {
	case err != nil && !ix.Valid() && comesFromValues(err): // so the row cannot have been given an entry
		ix.old.present = false
		return nil
	case err == nil && ix.old.present && ix.old.unique && (!ix.Valid() || ix.RunsCode):
		return w.disown(view, ix, row)
	}
	return err
}

// comesFromValues reports whether an immutable expression would raise an error again, given the same row.
func comesFromValues(err error) bool {
	e, ok := errors.AsType[*pgerr.Error](err)
	return ok && (e.Code == pgerr.ProgramLimitExceeded || slices.Contains([]pgerr.Code{"22", "23", "2F", "P0"}, e.Code[:2]))
}

// disown settles whether the entry ix.old of a unique index is that of the given row. Another row with the same key may have it,
// if the index is not valid. Either way the key is held, which keeps the build from adding the row's entry afterwards.
func (w *Writer) disown(view *txn.View, ix *index, row txn.Ref) error {
	old := &ix.old
	e, found, err := view.Hold(old.place, old.key, true)
	if err != nil || !found {
		return err
	}
	_, key := w.rowOf(e.Value)
	old.present = bytes.Equal(key, row.Key)
	return nil
}

// NewBackfillWriter returns the writer of a statement from bind.Backfill, and a decoder that fills its Row.
func NewBackfillWriter(bound *plan.Statement, env function.Env, conn Conn) (*Writer, *Decoder) {
	target := bound.Root.(*plan.Modify).Target
	compiler := &eval.Compiler{Env: env, Slots: make([]types.Value, len(bound.Columns.Info))}
	var columns plan.ColSet
	for i := range target.Columns {
		columns = columns.With(target.Col(i))
	}
	return NewWriter(compiler, target, conn), NewDecoder(target.Table, columns, compiler.Slots)
}

// Fill adds the entries of Row to the writer's one index, which other transactions are writing too. The transaction must Hold
// the row. untouched says that the row is older than the index. It returns how many entries it wrote.
//
// It waits for nobody. If another transaction has written the entry of a unique index, it returns that as busy.
func (w *Writer) Fill(view *txn.View, row txn.Ref, untouched bool) (entries int, busy *txn.Ref, err error) {
	ix := w.indexes[0]
	e := &ix.updated
	if err := w.locate(ix, e, row); err != nil || !e.present {
		return 0, nil, err
	}
	write := view.Replace
	if untouched {
		write = view.Put
	}
	if ix.Inverted() {
		value := w.termValue(e)
		return len(e.terms), nil, w.eachTermOnlyIn(e, &entry{}, func(key []byte) error { return write(e.place, key, value) })
	}
	if e.unique {
		existing, found, err := view.Hold(e.place, e.key, false)
		if errors.Is(err, txn.ErrBeingWritten) {
			return 0, &txn.Ref{Place: e.place, Key: bytes.Clone(e.key)}, nil
		}
		if err != nil {
			return 0, nil, err
		}
		if found {
			if _, key := w.rowOf(existing.Value); !bytes.Equal(key, row.Key) {
				return 0, nil, w.duplicate(ix)
			}
		}
	}
	return 1, nil, write(e.place, e.key, w.entryValue(ix, row))
}
