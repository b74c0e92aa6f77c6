package table

import (
	"encoding/binary"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/executor/spill"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/storage/keyspace"
	"github.com/txdb/txdb/txn"
)

// Builder fills a new index, which no other transaction writes. It sorts the entries and then writes them in order.
// So a duplicate is found without a read, and the stores get files that do not overlap and need no compaction.
type Builder struct {
	w       *Writer
	ix      *index
	decoder *Decoder
	// entries holds each key without its prefix, and a record of recordHeader bytes and the value.
	entries *spill.Sorter
	record  []byte
	budget  spill.Budget
}

// A sorted record starts with the entry's place, and a byte that says whether its key must be unique.
const (
	recordUniqueAt = 2
	recordHeader   = 3
)

// NewBuilder returns a builder of the writer's one index, which must be closed. slots are those that the writer was compiled over.
func NewBuilder(w *Writer, slots []types.Value, budget spill.Budget) *Builder {
	ix := w.indexes[0]
	var columns plan.ColSet
	for _, position := range ix.reads {
		columns = columns.With(w.target.Col(position))
	}
	return &Builder{w: w, ix: ix, decoder: NewDecoder(w.target.Table, columns, slots), entries: spill.NewSorter(budget), budget: budget}
}

// Add takes one of the table's rows.
func (b *Builder) Add(view *txn.View, row txn.Entry) error {
	w, ix, e := b.w, b.ix, &b.ix.updated
	if b.entries.NearsDiskLimit() { // then the parts of the index do overlap
		if err := b.Flush(view); err != nil {
			return err
		}
	}
	b.decoder.Columns(row.Value)
	if ix.exclusion != nil { // its check searches the entries of the rows so far
		return w.Index(view, row.Ref)
	}
	if err := w.locate(ix, e, row.Ref); err != nil || !e.present {
		return err
	}
	if ix.Inverted() {
		value := w.termValue(e)
		return w.eachTermOnlyIn(e, &entry{}, func(key []byte) error { return b.add(e, key, value) })
	}
	if !e.unique && mustBeUnique(ix.Index, e.values) {
		if err := w.deferUnique(view, ix); err != nil {
			return err
		}
	}
	return b.add(e, e.key, w.entryValue(ix, row.Ref))
}

func (b *Builder) add(e *entry, key, value []byte) error {
	b.record = binary.BigEndian.AppendUint16(b.record[:0], uint16(e.place))
	b.record = append(b.record, 0)
	if e.unique {
		b.record[recordUniqueAt] = 1
	}
	b.record = append(b.record, value...)
	return b.entries.Add(key[keyspace.RelationPrefixLen:], b.record)
}

// Flush writes the entries so far.
func (b *Builder) Flush(view *txn.View) error {
	entries := b.entries
	defer entries.Close()
	b.entries = spill.NewSorter(b.budget)
	key := Prefix(b.ix.FileNode)
	return entries.Each(func(columns, record []byte) error {
		key = append(key[:keyspace.RelationPrefixLen], columns...)
		place, value := txn.Place(binary.BigEndian.Uint16(record)), record[recordHeader:]
		if record[recordUniqueAt] == 0 {
			return view.Put(place, key, value)
		}
		duplicate, err := view.Insert(place, key, value)
		if duplicate {
			return b.duplicate(view, value)
		}
		return err
	})
}

// duplicate returns the error for an entry. It reads the row again, as a key does not always show the values that it was made from.
func (b *Builder) duplicate(view *txn.View, value []byte) error {
	place, key := b.w.rowOf(value)
	row, _, err := view.Get(place, key, false)
	if err != nil {
		return err
	}
	b.decoder.Columns(row.Value)
	b.ix.updated.values, _, err = b.ix.keys.Get()
	if err != nil {
		return err
	}
	return b.w.duplicate(b.ix)
}

// Close frees the builder.
func (b *Builder) Close() { b.entries.Close() }
