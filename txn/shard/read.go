package shard

import (
	"bytes"
	"math"

	"github.com/txdb/txdb/mvcc"
)

// visibleIntent returns the write of key in memory that r sees, if any, and whether it is
// this transaction's.
func (p *Participant) visibleIntent(key []byte, r *mvcc.Reader) (w *mvcc.Write, own bool) {
	if !p.HasWrites() && !r.Dirty {
		return nil, false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.indexAppended(key)
	if in, _ := p.intents.Get(borrowString(key)); in != nil {
		return in.seenBy(p, r), in.owner == p
	}
	return nil, false
}

// getIntent is visibleIntent in the form of a row.
func (p *Participant) getIntent(key []byte, r *mvcc.Reader) (row mvcc.Row, found bool) {
	w, own := p.visibleIntent(key, r)
	if w == nil {
		return mvcc.Row{}, false
	}
	return intentRow(w, own), true
}

// OwnIntent returns this transaction's last write of key, if that is in memory.
func (p *Participant) OwnIntent(key []byte) *mvcc.Write {
	w, _ := p.visibleIntent(key, &mvcc.Reader{Before: math.MaxUint32})
	return w
}

// OwnWrites returns this transaction's writes of key that are in memory, the newest first.
func (p *Participant) OwnWrites(key []byte) (writes []mvcc.Version) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.indexAppended(key)
	for in, _ := p.intents.Get(borrowString(key)); in != nil && in.owner == p; in = in.earlier {
		writes = append(writes, mvcc.Version{Change: in.Change, Statement: in.Statement})
	}
	return writes
}

// Get returns key as r sees it, intents included. The row may not be live, and
// its Key is not set.
func (p *Participant) Get(key []byte, r *mvcc.Reader) (mvcc.Row, error) {
	if row, found := p.getIntent(key, r); found {
		return row, nil
	}
	if err := p.awaitSpillOf(key); err != nil {
		return mvcc.Row{}, err
	}
	v, err := p.Versions.Get(key, r)
	if v.Spill != nil && v.Spill != r.Own {
		v.Commit = mvcc.Latest // a dirty read of another's write
	}
	return mvcc.Row{Change: v.Change, Commit: v.Commit}, err
}

func intentRow(w *mvcc.Write, own bool) mvcc.Row {
	if own {
		return mvcc.Row{Key: w.Key, Change: w.Change}
	}
	return mvcc.Row{Key: w.Key, Change: w.Change, Commit: mvcc.Latest}
}

// Scan returns the first live rows of span as r sees them, intents included,
// reusing buffer. Unless last is nil, the span was read only up to that key.
func (p *Participant) Scan(buffer []mvcc.Row, span mvcc.Span, limit int, r *mvcc.Reader) (rows []mvcc.Row, last []byte, err error) {
	if err := p.awaitSpillOf(span.Start); err != nil {
		return nil, nil, err
	}
	rows, more, err := p.Versions.Scan(buffer[:0], span, limit, r)
	if more {
		last = rows[len(rows)-1].Key
	}
	if err != nil || !p.HasWrites() && !r.Dirty {
		return rows, last, err
	}
	var intents []mvcc.Row
	p.eachIntent(span, last, func(in *intent) bool {
		if w := in.seenBy(p, r); w != nil {
			intents = append(intents, intentRow(w, in.owner == p))
		}
		return len(intents) < limit
	})
	if len(intents) == limit {
		last = intents[limit-1].Key
	}
	if len(intents) > 0 {
		rows = overlay(rows, intents, span, last)
	}
	return rows, last, nil
}

// overlay merges intents into stored rows, up to last if that is not nil.
func overlay(stored, intents []mvcc.Row, span mvcc.Span, last []byte) []mvcc.Row {
	rows := make([]mvcc.Row, 0, len(stored)+len(intents))
	for _, in := range intents {
		for ; len(stored) > 0 && !span.Precedes(in.Key, stored[0].Key); stored = stored[1:] {
			if !bytes.Equal(in.Key, stored[0].Key) {
				rows = append(rows, stored[0])
			}
		}
		if in.Change.Live() {
			rows = append(rows, in)
		}
	}
	for ; len(stored) > 0 && (last == nil || !span.Precedes(last, stored[0].Key)); stored = stored[1:] {
		rows = append(rows, stored[0])
	}
	return rows
}

// OthersIntents returns the keys of span, up to last if that is not nil, that
// other transactions have written: one key for each transaction.
func (p *Participant) OthersIntents(span mvcc.Span, last []byte) (keys [][]byte) {
	seen := map[*Participant]bool{p: true}
	p.eachIntent(span, last, func(in *intent) bool {
		if !seen[in.owner] {
			seen[in.owner] = true
			keys = append(keys, in.Key)
		}
		return true
	})
	return keys
}

// OthersLiveWrites returns the values that other transactions have written in span and may yet commit. A rollback
// to a savepoint can bring back one that was replaced or deleted since.
func (p *Participant) OthersLiveWrites(span mvcc.Span) (writes []*mvcc.Write) {
	p.eachIntent(span, nil, func(in *intent) bool {
		for ; in != nil && in.owner != p; in = in.earlier {
			if in.Change.Live() {
				writes = append(writes, &in.Write)
			}
		}
		return true
	})
	return writes
}

// eachIntent visits every transaction's latest intents in span, in the span's direction
// and up to last if that is not nil, while visit returns true.
func (p *Participant) eachIntent(span mvcc.Span, last []byte, visit func(*intent) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.indexAppended(span.Start)
	start, end := borrowString(span.Start), borrowString(span.End)
	step := func(key string, in *intent) bool {
		if span.Reverse && key == end {
			return true // Descend starts at the bound, which is outside the span
		}
		if key < start || key >= end || last != nil && span.Precedes(last, in.Key) {
			return false
		}
		return visit(in)
	}
	if span.Reverse {
		p.intents.Descend(end, step)
	} else {
		p.intents.Ascend(start, step)
	}
}
