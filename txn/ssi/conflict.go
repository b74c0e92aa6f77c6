package ssi

import (
	"cmp"
	"fmt"
	"slices"
)

// Conflict says that Reader read Key, or a range with it, and did not see what
// Writer wrote there. So Reader must come first in any serial order.
type Conflict struct {
	Reader, Writer Identity
	Key            string // just the table's prefix, if a mark was coarsened
}

func conflict(reader, writer *Tx) Conflict {
	return Conflict{reader.Identity, writer.Identity, reader.out[writer]}
}

// Failure is the error of a transaction that must roll back.
type Failure struct {
	Reason    string // PostgreSQL's reason code
	Conflicts []Conflict
}

func (f *Failure) Error() string { return f.Reason }

// failIfDoomed returns tx's failure, if it has one. during is the end of PostgreSQL's reason code.
func (tx *Tx) failIfDoomed(during string) error {
	if tx.doomed == nil {
		return nil
	}
	return &Failure{"Canceled on identification as a pivot, during " + during + ".", tx.doomed.Conflicts}
}

// Doom makes tx fail at its next read, write or commit.
func (tr *Tracker) Doom(tx *Tx) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if tx.doomed == nil {
		tx.doomed = &Failure{}
	}
}

// conflictOut handles tx having read what a concurrent writer changed.
func (tr *Tracker) conflictOut(tx, writer *Tx, key string) error {
	if tx.readOnly && writer.committed != 0 && !writer.endangers(tx) {
		return nil // tx can simply be placed before the writer
	}
	return tr.addConflict(tx, tx, writer, key)
}

// addConflict records a conflict that a read or write by actor has found. If that completes
// a dangerous structure the writer fails, unless it is already prepared; then the reader does.
func (tr *Tracker) addConflict(actor, reader, writer *Tx, key string) error {
	// A conflict with the summary is checked anew, since the summary changes.
	if _, known := reader.out[writer]; known && reader != tr.summary && writer != tr.summary {
		return nil
	}
	edge := Conflict{reader.Identity, writer.Identity, key}
	if structure := dangerousStructure(reader, writer, edge); structure != nil {
		switch {
		case actor == writer:
			return &Failure{"Canceled on identification as a pivot, during write.", structure}
		case writer.prepared == 0:
			writer.doomed = &Failure{Conflicts: structure}
		case reader.safeUnlessItWrites(writer):
			reader.failureOnWrite = &Failure{fmt.Sprintf("Canceled on conflict out to pivot %d, during write.", writer.Txn), structure}
		default:
			return &Failure{fmt.Sprintf("Canceled on conflict out to pivot %d, during read.", writer.Txn), structure}
		}
	}
	link(reader, writer, key)
	return nil
}

// safeUnlessItWrites reports that tx could be placed before a committed pivot if it
// turned out to be read-only. At repeatable read it then goes on, since programs
// written for PostgreSQL do not expect a reader to fail there.
func (tx *Tx) safeUnlessItWrites(pivot *Tx) bool {
	return tx.rowsOnly && !tx.wrote && pivot.committed != 0 && !pivot.endangers(tx)
}

// link adds an edge to the conflict graph.
func link(reader, writer *Tx, key string) {
	put(&reader.out, writer, key)
	put(&writer.in, reader, key)
}

// dangerousStructure returns the two conflicts around a pivot that the new edge
// from reader to writer would complete, or nil.
func dangerousStructure(reader, writer *Tx, edge Conflict) []Conflict {
	// The writer as pivot: reader -> writer -> t2.
	if writer.recovered {
		return []Conflict{edge}
	}
	if writer.earliestOut != 0 {
		return []Conflict{edge, writer.earliestOutEdge}
	}
	for t2 := range writer.out {
		commitsFirst := t2.prepared != 0 && !reader.committedBefore(t2) && !writer.committedBefore(t2)
		if commitsFirst && reader.couldFollow(t2) {
			return []Conflict{edge, conflict(writer, t2)}
		}
	}

	// The reader as pivot: t0 -> reader -> writer.
	if writer.prepared == 0 || reader.readOnly {
		return nil
	}
	for t0 := range reader.in {
		if t0.doomed == nil && !t0.committedBefore(writer) && t0.couldFollow(writer) {
			return []Conflict{conflict(t0, reader), edge}
		}
	}
	return nil
}

func (tx *Tx) committedBefore(other *Tx) bool {
	return tx.committed != 0 && tx.committed < other.prepared
}

// couldFollow reports whether a path from other could lead back to tx. To reach
// a read-only transaction, it must start at a commit within its snapshot.
func (tx *Tx) couldFollow(other *Tx) bool { return !tx.readOnly || other.prepared <= tx.Snapshot }

// checkCommit looks for structures in which tx is about to be the first to
// commit. It dooms their pivots, so that a retry finds tx's work done.
func (tx *Tx) checkCommit() error {
	if err := tx.failIfDoomed("commit attempt"); err != nil {
		return err
	}
	var pivots []*Tx
	for pivot := range tx.in {
		if pivot.committed != 0 || pivot.doomed != nil {
			continue
		}
		structure := pivot.structureAsPivot(tx)
		if structure == nil {
			continue
		}
		if pivot.prepared != 0 {
			return &Failure{"Canceled on commit attempt with conflict in from prepared pivot.", structure}
		}
		pivots = append(pivots, pivot)
	}
	// In a fixed order, because dooming one pivot can make it needless to doom the next.
	slices.SortFunc(pivots, func(a, b *Tx) int { return cmp.Compare(a.Txn, b.Txn) })
	for _, pivot := range pivots {
		if structure := pivot.structureAsPivot(tx); structure != nil {
			pivot.doomed = &Failure{Conflicts: structure}
		}
	}
	return nil
}

// structureAsPivot returns a dangerous structure t0 -> tx -> last in which t0 may still
// commit after last, or nil.
func (tx *Tx) structureAsPivot(last *Tx) []Conflict {
	if tx.recovered {
		return []Conflict{conflict(tx, last)}
	}
	for t0 := range tx.in {
		if t0 == last || t0.committed == 0 && !t0.readOnly && t0.doomed == nil {
			return []Conflict{conflict(t0, tx), conflict(tx, last)}
		}
	}
	return nil
}

// pruneConflicts drops the conflicts that tx's commit makes needless, keeping
// of those out to committed transactions only the earliest.
func (tx *Tx) pruneConflicts() {
	if tx.recovered {
		tx.earliestOut = 1 // earlier than anything
	}
	for writer := range tx.out {
		if writer.committed == 0 {
			continue
		}
		if !tx.readOnly && (tx.earliestOut == 0 || writer.prepared < tx.earliestOut) {
			tx.earliestOut = writer.prepared
			tx.earliestOutEdge = conflict(tx, writer)
		}
		delete(tx.out, writer)
		delete(writer.in, tx)
	}
	for reader := range tx.in {
		if reader.committed != 0 || reader.readOnly {
			delete(tx.in, reader)
			delete(reader.out, tx)
		}
	}
}

// Conflicts lists the read/write conflicts that are being tracked.
func (tr *Tracker) Conflicts() []Conflict {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	var conflicts []Conflict
	for e := tr.active.Front(); e != nil; e = e.Next() {
		tx := e.Value.(*Tx)
		for writer := range tx.out {
			conflicts = append(conflicts, conflict(tx, writer))
		}
		for reader := range tx.in {
			if reader.committed != 0 {
				conflicts = append(conflicts, conflict(reader, tx))
			}
		}
	}
	return conflicts
}
