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
	return tr.flag(tx, tx, writer, key)
}

// flag records a conflict that actor found. If that completes a dangerous
// structure the writer fails, unless it is past failing; then the reader does.
func (tr *Tracker) flag(actor, reader, writer *Tx, key string) error {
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
			reader.ifWrites = &Failure{fmt.Sprintf("Canceled on conflict out to pivot %d, during write.", writer.Txn), structure}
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
	if writer.firstOut != 0 {
		return []Conflict{edge, writer.firstOutEdge}
	}
	for t2 := range writer.out {
		if t2.prepared != 0 && !reader.committedBefore(t2) && !writer.committedBefore(t2) && reader.couldFollow(t2) {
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
		if structure := pivot.threatThrough(tx); structure != nil && pivot.prepared != 0 {
			return &Failure{"Canceled on commit attempt with conflict in from prepared pivot.", structure}
		} else if structure != nil {
			pivots = append(pivots, pivot)
		}
	}
	// In a fixed order, because one pivot's doom can spare the next.
	slices.SortFunc(pivots, func(a, b *Tx) int { return cmp.Compare(a.Txn, b.Txn) })
	for _, pivot := range pivots {
		if structure := pivot.threatThrough(tx); structure != nil {
			pivot.doomed = &Failure{Conflicts: structure}
		}
	}
	return nil
}

// threatThrough returns a structure t0 -> tx -> last in which t0 may still
// commit after last, or nil.
func (tx *Tx) threatThrough(last *Tx) []Conflict {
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

// settleConflicts drops the conflicts that tx's commit makes needless, keeping
// of those out to committed transactions only the earliest.
func (tx *Tx) settleConflicts() {
	if tx.recovered {
		tx.firstOut = 1
	}
	for writer := range tx.out {
		if writer.committed == 0 {
			continue
		}
		if !tx.readOnly && (tx.firstOut == 0 || writer.prepared < tx.firstOut) {
			tx.firstOut, tx.firstOutEdge = writer.prepared, conflict(tx, writer)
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
