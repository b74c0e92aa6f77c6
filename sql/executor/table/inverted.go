package table

import (
	"encoding/binary"
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/storage/keyspace"
	"github.com/txdb/txdb/txn"
)

// An entry of an inverted index lives on its row's shard. Its key is the file node's prefix, the number of the
// index's key, a term, and the row's key columns. So a term's entries are in the order of the table.
// Its value is the length of those columns.

// TermPrefix returns what starts the entries for one key of an inverted index.
func TermPrefix(ix *plan.Index, key int) string {
	return string(append(Prefix(ix.FileNode), byte(key)))
}

// rowColumns returns the end of an inverted index's entry, which identifies the row.
func rowColumns(e txn.Entry) []byte {
	length, _ := binary.Uvarint(e.Value)
	return e.Key[len(e.Key)-int(length):]
}

// RowOfTerm returns the row that an entry of an inverted index leads to.
func RowOfTerm(r *catalog.Relation, e txn.Entry) txn.Ref {
	return txn.Ref{Place: e.Place, Key: append(Prefix(r.FileNode), rowColumns(e)...)}
}

// locateTerms is locate for an inverted index, once the values are known.
func (w *Writer) locateTerms(ix *index, e *entry, row txn.Ref) error {
	e.place = row.Place
	e.key = append(e.key[:0], row.Key[keyspace.RelationPrefixLen:]...)
	longest := 0
	for i, key := range ix.Terms {
		terms, err := key.Terms(w.env, e.values[i])
		if err != nil {
			return err
		}
		prefix := TermPrefix(ix.Index, i)
		for _, term := range terms {
			e.terms = append(e.terms, prefix+term)
			longest = max(longest, len(prefix)+len(term))
		}
	}
	if ix.exclusion != nil {
		var err error
		e.claims, err = ix.exclusion.claims(w.env, e.values)
		if err != nil {
			return err
		}
		for _, claim := range e.claims {
			longest = max(longest, len(claim))
		}
	}
	if size := longest + len(e.key); size > txn.MaxKeyBytes {
		return w.keyTooLong(ix, size)
	}
	return nil
}

// termKey returns the key of one of e's terms or claims. The bytes are reused.
func (w *Writer) termKey(e *entry, term string) []byte {
	w.scratch = append(append(w.scratch[:0], term...), e.key...)
	return w.scratch
}

func (w *Writer) termValue(e *entry) []byte {
	w.value = binary.AppendUvarint(w.value[:0], uint64(len(e.key)))
	return w.value
}

// sameRow reports whether two sets of terms are filed for the same row key.
func sameRow(a, b *entry) bool { return a.present && b.present && string(a.key) == string(b.key) }

// eachTermOnlyIn visits the keys of the entries that e has and other lacks.
func (w *Writer) eachTermOnlyIn(e, other *entry, visit func(key []byte) error) error {
	if !e.present {
		return nil
	}
	var shared []string
	if sameRow(e, other) {
		shared = other.terms
	}
	for _, term := range e.terms {
		if _, found := slices.BinarySearch(shared, term); found {
			continue
		}
		if err := w.env.Interrupted(); err != nil {
			return err
		}
		if err := visit(w.termKey(e, term)); err != nil {
			return err
		}
	}
	return nil
}

// replaceTerms writes the difference between ix.old and ix.updated.
func (w *Writer) replaceTerms(view *txn.View, ix *index) error {
	old, updated := &ix.old, &ix.updated
	if ix.exclusion != nil {
		if err := w.replaceClaims(view, ix); err != nil {
			return err
		}
	}
	if err := w.eachTermOnlyIn(old, updated, func(key []byte) error { return view.Remove(old.place, key) }); err != nil {
		return err
	}
	value := w.termValue(updated)
	return w.eachTermOnlyIn(updated, old, func(key []byte) error { return view.Put(updated.place, key, value) })
}
