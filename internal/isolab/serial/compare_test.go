package serial

import (
	"strings"
	"testing"

	"github.com/txdb/txdb/internal/isolab/target"
)

// returned makes the observation of a query whose rows are given as "id name".
func returned(rows ...string) []observation {
	result := target.Result{Columns: []string{"id", "name"}, Types: make([]uint32, 2)}
	for _, row := range rows {
		id, name, _ := strings.Cut(row, " ")
		result.Rows = append(result.Rows, target.Row{&id, &name})
	}
	return []observation{{subject: "read returns", Result: result}}
}

func TestDifference(t *testing.T) {
	serial := returned("1 ann", "2 bob")
	for _, c := range []struct {
		name            string
		again, observed []observation // again is a second replay
		differs         bool
	}{
		{"rows in another order", serial, returned("2 bob", "1 ann"), false},
		{"another value", serial, returned("1 ann", "3 bob"), true},
		{"a missing row", serial, returned("1 ann"), true},
		{"a volatile value", returned("1 ann", "9 bob"), returned("1 ann", "3 bob"), false},
		{"a stable value in a volatile column", returned("1 ann", "9 bob"), returned("4 ann", "3 bob"), true},
		{"a stable column beside a volatile one", returned("1 ann", "9 bob"), returned("1 ann", "3 eve"), true},
		{"a replay that took another course", returned("9 bob"), returned("1 ann", "3 bob"), true},
	} {
		o := newOutcome()
		o.observations = serial
		o.noteVolatileValues(c.again, true)
		if mismatch, _ := new(Checker).difference(o, c.observed); (mismatch != nil) != c.differs {
			t.Errorf("%s: the mismatch is %v", c.name, mismatch)
		}
	}
}
