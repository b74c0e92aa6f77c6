// Package table maps rows and index entries to txn's keys, and enforces the
// constraints that one row can settle.
//
// A key is keyspace.Relations, the file node's number and the key's columns in their key form.
// A table without a primary key uses one hidden ascending id. A row's value is
// its columns in their stored form, in order; columns added later are missing.
// The id of the transaction that wrote it follows, except in a row that the first data format stored.
//
// An index entry that need not be unique has the row's key columns after its
// own. Its value is the row's place, those columns, and the covered values.
package table

import (
	"encoding/binary"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/storage/keyspace"
	"github.com/txdb/txdb/txn"
)

const (
	// afterColumns sorts after every column, so key+afterColumns bounds all keys that extend key.
	afterColumns = 0xFF
)

// Prefix returns the bytes that all of a file node's keys start with.
func Prefix(fileNode uint32) []byte { return appendPrefix(nil, fileNode) }

func appendPrefix(buf []byte, fileNode uint32) []byte {
	return keyspace.AppendRelationPrefix(buf, fileNode)
}

// FileNodeOf returns the file node that a key belongs to, and the key's columns.
func FileNodeOf(key []byte) (fileNode uint32, columns []byte, ok bool) {
	if len(key) < keyspace.RelationPrefixLen || key[0] != keyspace.Relations {
		return 0, nil, false
	}
	return binary.BigEndian.Uint32(key[1:]), key[keyspace.RelationPrefixLen:], true
}

// Whole returns the span of all of a table's rows.
func Whole(r *catalog.Relation) txn.Span {
	return txn.Span{Place: placeOfAll(r), Start: Prefix(r.FileNode), End: append(Prefix(r.FileNode), afterColumns)}
}

// placeOfAll returns the shards that may hold a table's rows.
func placeOfAll(r *catalog.Relation) txn.Place {
	if r.Shard != nil {
		return txn.Pinned(*r.Shard)
	}
	return txn.Everywhere
}

// PlaceOf returns where a row or a unique entry lives, given the value that places it.
// Equal values have one place, also under a nondeterministic collator.
func PlaceOf(r *catalog.Relation, t *types.Type, c *locale.Collator, first types.Value, scratch *[]byte) txn.Place {
	if r.Shard != nil {
		return txn.Pinned(*r.Shard)
	}
	*scratch = t.AppendKey((*scratch)[:0], first, types.KeyOrder{Collator: c.Equality()})
	return txn.SlotOf(*scratch)
}

// refHeader is the size of the place and version that precede the key in a plan.Table's Ref.
const refHeader = 10

// RefValue packs a row's identity into a value.
func RefValue(ref txn.Ref) types.Value {
	var header [refHeader]byte
	binary.BigEndian.PutUint16(header[:], uint16(ref.Place))
	binary.BigEndian.PutUint64(header[2:], uint64(ref.Version))
	return types.NewString(string(header[:]) + string(ref.Key))
}

// RefOf unpacks a RefValue.
func RefOf(v types.Value) txn.Ref {
	data := []byte(v.Str())
	return txn.Ref{
		Place: txn.Place(binary.BigEndian.Uint16(data)), Version: txn.Timestamp(binary.BigEndian.Uint64(data[2:])), Key: data[refHeader:],
	}
}

// Decoder fills some of a table's slots from stored rows.
type Decoder struct {
	row     []types.Value
	wanted  []bool // up to the last wanted column
	missing []types.Value
	ref     *types.Value // nil if not wanted
	// composites holds the positions of the wanted columns whose stored form needs their type.
	composites []int
	types      []*types.Type
	// system is the table if any system column is wanted.
	system *plan.Table
	slots  []types.Value
}

// NewDecoder decodes the given columns of t into slots.
func NewDecoder(t *plan.Table, cols plan.ColSet, slots []types.Value) *Decoder {
	d := &Decoder{
		row: slots[t.First:t.Col(len(t.Columns))], wanted: make([]bool, len(t.Columns)), missing: make([]types.Value, len(t.Columns)),
	}
	length := 0
	for i := range t.Columns {
		d.wanted[i] = cols.Has(t.Col(i))
		if d.wanted[i] {
			length = i + 1
			if i < len(t.Types) && t.Types[i].HoldsComposites() { // a fragment's table has no types
				d.composites = append(d.composites, i)
			}
			if t.Columns[i].Missing != nil {
				d.missing[i], _ = types.DecodeValue(t.Columns[i].Missing)
			}
		}
	}
	d.wanted = d.wanted[:length]
	d.types = t.Types
	if cols.Overlaps(t.SystemRead) {
		d.system = t
		d.slots = slots
	}
	if cols.Has(t.Ref) {
		d.ref = &slots[t.Ref]
	}
	return d
}

// Columns decodes a row's values. They alias value.
func (d *Decoder) Columns(value []byte) {
	for i, wanted := range d.wanted {
		switch {
		case !HasColumn(value):
			d.row[i] = d.missing[i]
		case wanted:
			d.row[i], value = types.DecodeValue(value)
		default:
			value = types.SkipValue(value)
		}
	}
	for _, i := range d.composites {
		d.row[i] = d.types[i].FromColumn(d.row[i])
	}
}

// Identity records which row was read. It is apart from Columns since it allocates.
func (d *Decoder) Identity(ref txn.Ref) {
	if d.ref != nil {
		*d.ref = RefValue(ref)
	}
}

// Decode fills all the wanted columns.
func (d *Decoder) Decode(e txn.Entry) {
	d.Columns(e.Value)
	d.System(e)
	d.Identity(e.Ref)
}

// appendEntryValue starts an index entry's value. The covered values follow.
func appendEntryValue(buf []byte, row txn.Ref) []byte {
	columns := row.Key[keyspace.RelationPrefixLen:]
	buf = binary.BigEndian.AppendUint16(buf, uint16(row.Place))
	return append(binary.AppendUvarint(buf, uint64(len(columns))), columns...)
}

// ReadEntry takes an index entry's value apart, building the row's key in buf.
func ReadEntry(r *catalog.Relation, value, buf []byte) (place txn.Place, rowKey, covered []byte) {
	length, n := binary.Uvarint(value[2:])
	columns := value[2+n:]
	return txn.Place(binary.BigEndian.Uint16(value)), append(appendPrefix(buf[:0], r.FileNode), columns[:length]...), columns[length:]
}

// EntryDecoder fills a table's slots from the entries of a secondary index.
type EntryDecoder struct {
	table *plan.Table
	row   []types.Value
	// covered holds the positions of the columns in an entry's value, and keyed those in its row's key, each up to the last wanted.
	covered, keyed []int
}

// NewEntryDecoder decodes at least the given columns, which the entries must hold.
func NewEntryDecoder(t *plan.Table, ix *plan.Index, cols plan.ColSet, slots []types.Value) *EntryDecoder {
	d := &EntryDecoder{table: t, row: slots[t.First:t.Col(len(t.Columns))]}
	upToWanted := func(positions []int) []int {
		end := 0
		for i, position := range positions {
			if col := t.Col(position); cols.Has(col) {
				cols = cols.Minus(plan.SetOf(col))
				end = i + 1
			}
		}
		return positions[:end]
	}
	d.covered = upToWanted(ix.Covered())
	if !cols.Empty() {
		d.keyed = upToWanted(t.RowKeyColumns())
	}
	return d
}

// Columns decodes an entry's value, which the values may alias.
func (d *EntryDecoder) Columns(value []byte) {
	length, n := binary.Uvarint(value[2:])
	key, covered := value[2+n:][:length], value[2+n:][length:]
	for i, position := range d.keyed {
		d.row[position], key, _ = d.table.Types[position].DecodeKey(key, d.table.Clustered().Order(i))
	}
	for _, position := range d.covered {
		var v types.Value
		v, covered = types.DecodeValue(covered)
		d.row[position] = d.table.Types[position].FromColumn(v)
	}
}
