package table

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

func TestKeysLieInTheirTablesSpan(t *testing.T) {
	span := Whole(&catalog.Relation{FileNode: 0x1ff})
	last := types.Int8.AppendKey(nil, types.Null, types.KeyOrder{}) // sorts after every value
	for fileNode, inside := range map[uint32]bool{0x1fe: false, 0x1ff: true, 0x200: false} {
		key := append(Prefix(fileNode), last...)
		if got := bytes.Compare(span.Start, key) <= 0 && bytes.Compare(key, span.End) < 0; got != inside {
			t.Errorf("a key of %#x: inside is %v", fileNode, got)
		}
		if got, columns, ok := FileNodeOf(key); !ok || got != fileNode || !bytes.Equal(columns, last) {
			t.Errorf("a key of %#x reads as %#x, %x, %v", fileNode, got, columns, ok)
		}
	}
}

func TestARowsIdentityFitsInAValue(t *testing.T) {
	ref := txn.Ref{Place: txn.Pinned(2), Key: append(Prefix(7), 'k'), Version: 1 << 60}
	if got := RefOf(RefValue(ref)); !reflect.DeepEqual(got, ref) {
		t.Errorf("got %+v, want %+v", got, ref)
	}
}

func TestFiringsSurviveTheQueue(t *testing.T) {
	r := &catalog.Relation{Triggers: []catalog.Trigger{
		{Constraint: catalog.Constraint{OID: 1}, ForEachRow: true}, {Constraint: catalog.Constraint{OID: 2}},
	}}
	old, updated := []types.Value{types.NewInt(1), types.Null}, []types.Value{types.NewInt(2), types.NewInt(3)}
	for _, f := range []Firing{
		{Table: r, Trigger: r.Trigger(1), Event: catalog.OnInsert, Role: 10, New: updated},
		{Table: r, Trigger: r.Trigger(1), Event: catalog.OnUpdate, Old: old, New: updated},
		{Table: r, Trigger: r.Trigger(1), Event: catalog.OnDelete, Old: old},
		{Table: r, Trigger: r.Trigger(2), Event: catalog.OnUpdate},
	} {
		if got := f.AsEvent().Firing(r); !reflect.DeepEqual(got, f) {
			t.Errorf("got %+v, want %+v", got, f)
		}
	}
}
