package hashagg

import (
	"strconv"
	"strings"
	"testing"

	"github.com/txdb/txdb/sql/executor/spill"
)

// keyOf returns keys of many lengths, which differ at either end.
func keyOf(i int) string {
	padding := strings.Repeat("\x00", i%13)
	if i%2 == 0 {
		return padding + strconv.Itoa(i/26)
	}
	return strconv.Itoa(i/26) + padding + "."
}

func TestTableFindsExactlyItsKeys(t *testing.T) {
	const keys = 5000
	var table Table
	for i := range keys {
		key := []byte(keyOf(i))
		table.Insert(key, Group{Values: key})
		clear(key) // the table must have made copies
	}
	for i := range 2 * keys {
		key := keyOf(i)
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
