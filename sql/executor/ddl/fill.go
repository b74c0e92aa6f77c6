package ddl

import (
	"bytes"
	"errors"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

// A write-only index is filled in batches of rows, each a transaction. A batch holds each row against writers, reads its
// newest version, and writes that version's entries. A writer takes the same lock before it touches any entry of the row.
//
// A batch waits only while it holds nothing, so it can be in no deadlock, and a writer waits for one batch at most.

// batchWork bounds the rows and entries of one batch.
const batchWork = 4000

// filler fills one index.
type filler struct {
	online
	writer  *table.Writer
	decoder *table.Decoder
	// rest is the rows that remain. created is when the index was.
	rest    txn.Span
	created txn.Timestamp
	// busy is an entry that another transaction had written, and that the next batch waits for.
	busy *txn.Ref
}

func (o online) fill(index catalog.OID) {
	r := o.relation()
	f := &filler{online: o, rest: table.Whole(r), created: txn.Timestamp(o.Catalog().CreateTS(r.Index(index).FileNode))}
	f.writer, f.decoder = table.NewBackfillWriter(pgerr.Must(bind.Backfill(o.Context(), r, index)), o.Context().Env, o.Conn)
	for more := true; more; o.commit() {
		o.Progress().Scan(o.SampledRows(r))
		more = f.batch()
	}
}

var errBatchEnds = errors.New("the batch ends here")

// batch fills some rows, and reports whether any remain.
func (f *filler) batch() (more bool) {
	defer f.asOwner(f.relation(), safeSearchPath)()
	view := f.Txn().Newest()
	defer view.Close()
	if busy := f.busy; busy != nil {
		f.busy = nil
		_, _, err := view.Hold(busy.Place, busy.Key, true)
		pgerr.Check(err)
		return true
	}
	work := 0
	err := view.Scan(f.rest, func(e txn.Entry) error {
		f.rest.Start = bytes.Clone(e.Key)
		if work >= batchWork {
			return errBatchEnds
		}
		entries, err := f.row(view, e.Ref, work == 0)
		work += 1 + entries
		return err
	})
	if errors.Is(err, errBatchEnds) || errors.Is(err, txn.ErrBeingWritten) {
		return true
	}
	pgerr.Check(err)
	return false
}

func (f *filler) row(view *txn.View, ref txn.Ref, wait bool) (entries int, err error) {
	row, found, err := view.Hold(ref.Place, ref.Key, wait)
	if !found || err != nil {
		return 0, err
	}
	f.decoder.Columns(row.Value)
	entries, f.busy, err = f.writer.Fill(view, row.Ref, row.Version < f.created)
	if f.busy != nil {
		return 0, errBatchEnds
	}
	f.Progress().Row()
	return entries, err
}
