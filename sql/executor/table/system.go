package table

import (
	"encoding/binary"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/storage/keyspace"
	"github.com/txdb/txdb/txn"
)

// frozenXID is the xmin of a row that was stored without one.
const frozenXID = 2

// appendWriter ends a row's value with the low half of its writer's transaction id.
func appendWriter(value []byte, writer txn.XID) []byte {
	return binary.BigEndian.AppendUint32(append(value, types.EndOfValues), uint32(writer))
}

// HasColumn reports whether what is left of a row's value starts with a column.
func HasColumn(rest []byte) bool { return len(rest) > 0 && rest[0] != types.EndOfValues }

// WriterOf returns the xmin in a row's value.
func WriterOf(value []byte) txn.XID {
	for HasColumn(value) {
		value = types.SkipValue(value)
	}
	if len(value) == 0 {
		return frozenXID
	}
	return txn.XID(binary.BigEndian.Uint32(value[1:]))
}

// SystemValues holds the system columns of a row.
type SystemValues struct {
	Table      uint32
	Key        []byte
	XMin, XMax txn.XID
}

// Fill sets the system columns of t.
func (v SystemValues) Fill(t *plan.Table, slots []types.Value) {
	slots[t.SystemCol(plan.TableOID)] = types.NewInt(int64(v.Table))
	if t.SystemRead.Has(t.SystemCol(plan.CTID)) { // which allocates
		slots[t.SystemCol(plan.CTID)] = types.NewString(string(v.Key[keyspace.RelationPrefixLen:]))
	}
	slots[t.SystemCol(plan.XMin)] = types.NewInt(int64(uint32(v.XMin)))
	slots[t.SystemCol(plan.XMax)] = types.NewInt(int64(uint32(v.XMax)))
}

// System fills the system columns of a stored row, if the statement reads any. The row is live, so it has no xmax.
func (d *Decoder) System(e txn.Entry) {
	if d.system == nil {
		return
	}
	v := SystemValues{Table: d.system.OID, Key: e.Key}
	if d.system.SystemRead.Has(d.system.SystemCol(plan.XMin)) {
		v.XMin = WriterOf(e.Value)
	}
	v.Fill(d.system, d.slots)
}

// eachAddress visits the spans of the rows that have the tids in the scan's Address.
func (r *Ranges) eachAddress(visit func(txn.Span) error) error {
	table := r.scan.Table.Relation
	if r.failed {
		return visit(Whole(table))
	}
	addresses := r.values
	switch {
	case addresses[0].IsNull():
		return nil
	case r.scan.Address.Any:
		addresses = SortedSet(types.TID, addresses[0])
	}
	for _, address := range addresses {
		r.start = append(appendPrefix(r.start[:0], table.FileNode), address.Str()...)
		r.end = append(append(r.end[:0], r.start...), 0)
		if err := visit(txn.Span{Place: placeOfAll(table), Start: r.start, End: r.end}); err != nil {
			return err
		}
	}
	return nil
}
