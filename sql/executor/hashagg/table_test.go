package hashagg

import (
	"strconv"
	"testing"

	"github.com/txdb/txdb/sql/executor/spill"
)

func TestFrozenTableFindsExactlyItsKeys(t *testing.T) {
	const keys = 5000
	var table Table
	for i := range keys {
		key := []byte(strconv.Itoa(i))
		table.Insert(key, Group{Values: key})
		clear(key) // the table must have made copies
	}
	table.Freeze()
	for i := range 2 * keys {
		key := strconv.Itoa(i)
		group, found := table.Find([]byte(key))
		if found != (i < keys) || found && string(table.Groups()[group].Values) != key {
			t.Fatalf("key %s: found is %t, with group %d", key, found, group)
		}
	}
	table.Reset(spill.Budget{})
	table.Insert([]byte("new"), Group{})
	if _, found := table.Find([]byte("new")); !found || len(table.Groups()) != 1 {
		t.Errorf("after Reset and one Insert, found is %t, and there are %d groups", found, len(table.Groups()))
	}
}
