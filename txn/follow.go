package txn

import (
	"slices"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
)

// rowPosition is where Follow has traced a row to. If the transaction itself put the
// row under the key, Version is zero.
type rowPosition struct {
	Ref
	// statement is the first of the transaction's statements whose writes can concern the row.
	statement uint32
	// moved says that the row was moved here, by an insert that is yet to be found.
	moved bool
}

// Follow returns the key that a row has for v, given where an earlier View of
// the transaction read it. found is false if the row has been deleted, even if
// another has taken its key.
func (v *View) Follow(row Ref, reader *View) (_ Ref, found bool, err error) {
	at := rowPosition{Ref: row}
	if row.Version == 0 {
		at.statement = reader.statement
	}
	for committedMoves := 0; committedMoves < maxMoves; {
		end, err := v.findRowEnd(at)
		if err != nil {
			return at.Ref, false, err
		}
		if end.Change == nil {
			return at.Ref, true, nil
		}
		if end.Kind() != mvcc.Moved {
			break
		}
		place, key := end.Destination()
		at = rowPosition{Ref: Ref{Place: place, Key: key, Version: end.Commit}, moved: true}
		if end.Commit == 0 {
			at.statement = end.Statement
		} else {
			committedMoves++
		}
	}
	return Ref{}, false, nil
}

// findRowEnd returns the first write that v sees to move or delete the row, if there is one.
func (v *View) findRowEnd(at rowPosition) (mvcc.Version, error) {
	defer pgerr.OnPanic(v.txn.db.stopProcess)
	writes, err := v.loadKeyWrites(at)
	if err != nil {
		return mvcc.Version{}, storage.SQLError(err)
	}
	if arrival := writes.arrival; at.moved && arrival.Change != nil {
		if !arrival.Live() {
			// The transaction that moved the row here took it away again.
			arrival.Change = arrival.Last()
			return arrival, nil
		}
		if arrival.Kind().EndsRow() && !writes.before.Live() {
			// One commit put two rows under the key, and does not say which of them stayed.
			return mvcc.Version{}, pgerr.New(pgerr.SerializationFailure, "could not serialize access due to concurrent update")
		}
	}
	if writes.end.Change != nil {
		return writes.end, nil
	}
	arrived := !at.moved || at.Version != 0
	for _, write := range slices.Backward(writes.own) {
		if write.Statement < at.statement || write.Statement >= v.statement {
			continue
		}
		if write.Live() {
			arrived = true
		} else if arrived {
			write.Change = write.Last()
			return write, nil
		}
	}
	return mvcc.Version{}, nil
}

// keyWrites is the writes of a key around a rowPosition. The committed ones are set only
// if the row's own version is committed.
type keyWrites struct {
	before  mvcc.Version   // the last commit before the row came
	arrival mvcc.Version   // the commit that put the row under the key
	end     mvcc.Version   // the first later commit that the View sees to end a row
	own     []mvcc.Version // the transaction's own, newest first
}

func (v *View) loadKeyWrites(at rowPosition) (writes keyWrites, err error) {
	p := v.txn.part(at.Place)
	if err := p.AwaitSpill(); err != nil {
		return writes, err
	}
	writes.own = p.OwnWrites(at.Key)
	const forWrite = true // so that even dirty reads see only what is committed
	until := v.reader(at.Key, forWrite).At
	since := latest
	if at.Version != 0 {
		since = at.Version - 1 // to see what the key held before the row came
	}
	err = p.Versions.Since(at.Key, since, func(version mvcc.Version) { // newest first
		switch {
		case version.Commit == 0:
			if version.Spill == v.txn.state.Spill {
				writes.own = append(writes.own, version)
			}
		case at.Version == 0:
			// Every commit is from before the transaction put the row here.
		case version.Commit < at.Version:
			writes.before = version
		case version.Commit == at.Version:
			if writes.arrival.Change == nil {
				writes.arrival = version
			}
		case version.Commit <= until && version.Kind().EndsRow():
			writes.end = version
		}
	})
	return writes, err
}
