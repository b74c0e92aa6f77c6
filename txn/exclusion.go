package txn

import (
	"bytes"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn/shard"
)

// An exclusion constraint has no one key that two conflicting writers would both lock. A writer
// searches the index instead, for the entries that are committed and for those that may yet be.

// Latch locks a key that is never written, until release. It keeps out others who latch the key, and nobody else.
func (v *View) Latch(place Place, key []byte) (release func(), err error) {
	t := v.txn
	defer pgerr.OnPanic(t.db.stopProcess)
	t.touched = true
	p := t.part(place)
	taken, err := t.takeWriteLock(p, t.findRelation(key), key)
	return func() { undoWriteLock(p, key, taken) }, err
}

// Rival is what keeps a write from going ahead at once: an entry, or a transaction whose entries cannot be read.
type Rival struct {
	Entry
	spilled uint64
}

// FindRival returns an entry in the spans that clashes, if one is committed, is the transaction's own, or could
// still be committed by another. It never waits for a transaction, and leaves no read mark. The spans are in
// order of Start. A key must keep one value for as long as it exists.
func (v *View) FindRival(spans []Span, clashes func(Entry) bool) (*Rival, error) {
	defer pgerr.OnPanic(v.txn.db.stopProcess)
	for _, p := range v.txn.parts {
		if spans[0].Place != Everywhere && p != v.txn.part(spans[0].Place) {
			continue
		}
		// Intents first: a write is in the store before it leaves memory.
		for _, span := range spans {
			for _, w := range p.OthersLiveWrites(mvcc.Span{Start: span.Start, End: span.End}) {
				if e := newEntry(w.Key, w.Change, latest); clashes(e) {
					return &Rival{Entry: e}, nil
				}
			}
		}
		if rival, err := v.findStoredRival(p, spans, clashes); rival != nil || err != nil {
			return rival, err
		}
	}
	return nil, nil
}

// firstRivalBatch is small, since most searches end at the first entry past a span.
const firstRivalBatch = 4

// findStoredRival reads on past the end of a span, and so skips the following spans that are empty.
func (v *View) findStoredRival(p *shard.Participant, spans []Span, clashes func(Entry) bool) (*Rival, error) {
	t := v.txn
	rest := mvcc.Span{Start: spans[0].Start}
	for _, span := range spans {
		if bytes.Compare(span.End, rest.End) > 0 {
			rest.End = span.End
		}
	}
	for size := firstRivalBatch; ; size = min(2*size, maxBatchRows) {
		if err := t.client.Interrupted(); err != nil {
			return nil, err
		}
		r := mvcc.Reader{At: latest, Own: t.state.Spill, Before: allStatements}
		rows, last, err := p.Scan(nil, rest, size, &r)
		if err != nil {
			return nil, storage.SQLError(err)
		}
		if r.Blocker != nil {
			return &Rival{spilled: r.Blocker.Txn}, nil
		}
		v.observe(r.Newest)
		for _, row := range rows {
			if e := newEntry(row.Key, row.Change, row.Commit); clashes(e) {
				return &Rival{Entry: e}, nil
			}
		}
		for last != nil && len(spans) > 0 && bytes.Compare(spans[0].End, last) <= 0 {
			spans = spans[1:]
		}
		if last == nil || len(spans) == 0 {
			return nil, nil
		}
		_, rest = rest.Cut(last)
		if bytes.Compare(spans[0].Start, rest.Start) > 0 {
			rest.Start = spans[0].Start
			size = firstRivalBatch / 2
		}
	}
}

// Stands waits for the writers of a rival and of its row, and reports whether it is still there. If not, the caller
// must search again. rowOf returns the row of an entry.
func (v *View) Stands(rival *Rival, rowOf func(Entry) Ref) (bool, error) {
	if rival.spilled != 0 {
		return false, v.txn.awaitTxn(rival.spilled)
	}
	return v.IsDuplicate(rival.Ref, rowOf(rival.Entry))
}
