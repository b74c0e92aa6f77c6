package txn

import (
	"slices"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
)

// trail is a row on its way from key to key.
type trail struct {
	Ref
	// If the transaction itself put the row under the key, Version is zero, and
	// only its writes from this statement on can concern the row.
	statement uint32
	// arriving says that the row was moved here, by a write that is yet to be found.
	arriving bool
}

// Follow returns the key that a row has for v, given where an earlier View of
// the transaction read it. found is false if the row has been deleted, even if
// another has taken its key.
func (v *View) Follow(row Ref, reader *View) (_ Ref, found bool, err error) {
	t := trail{Ref: row}
	if row.Version == 0 {
		t.statement = reader.statement
	}
	for committedMoves := 0; committedMoves < maxMoves; {
		end, err := v.ending(t)
		if err != nil || end.Change == nil {
			return t.Ref, err == nil, err
		}
		if end.Kind() != mvcc.Moved {
			break
		}
		t = trail{Ref: Ref{Version: end.Commit}, arriving: true}
		t.Place, t.Key = end.Destination()
		if end.Commit == 0 {
			t.statement = end.Statement
		} else {
			committedMoves++
		}
	}
	return Ref{}, false, nil
}

// ending returns the first write that v sees to take the row away from its key, if any.
func (v *View) ending(t trail) (mvcc.Version, error) {
	defer pgerr.OnPanic(v.txn.db.stopProcess)
	p := v.txn.part(t.Place)
	if err := p.AwaitSpill(); err != nil {
		return mvcc.Version{}, storage.SQLError(err)
	}
	own, until := p.OwnWrites(t.Key), v.reader(t.Key, true).At
	since := latest
	if t.Version != 0 {
		since = t.Version - 1 // to see what the key held before the row came
	}
	var end, arrival, before mvcc.Version
	err := p.Versions.Since(t.Key, since, func(version mvcc.Version) {
		switch {
		case version.Commit == 0:
			if version.Spill == v.txn.state.Spill {
				own = append(own, version)
			}
		case t.Version == 0:
		case version.Commit < t.Version:
			before = version
		case version.Commit == t.Version:
			if arrival.Change == nil {
				arrival = version
			}
		case version.Commit <= until && version.Kind().EndsRow():
			end = version
		}
	})
	switch {
	case err != nil:
		return end, storage.SQLError(err)
	case !t.arriving || arrival.Change == nil:
	case !arrival.Live(): // the transaction that moved the row here took it away again
		arrival.Change = arrival.Last()
		return arrival, nil
	case arrival.Kind().EndsRow() && !before.Live():
		// One commit put two rows under the key, and does not say which of them stayed.
		return end, pgerr.New(pgerr.SerializationFailure, "could not serialize access due to concurrent update")
	}
	if end.Change != nil {
		return end, nil
	}
	arrived := !t.arriving || t.Version != 0
	for _, write := range slices.Backward(own) {
		switch {
		case write.Statement < t.statement || write.Statement >= v.statement:
		case write.Live():
			arrived = true
		case arrived:
			write.Change = write.Last()
			return write, nil
		}
	}
	return mvcc.Version{}, nil
}
