package mysqlstate

import (
	"slices"
	"strings"
	"testing"

	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/mysql"
	"github.com/txdb/txdb/sql/pgerr"
)

func TestCountersPassToTheNextStatement(t *testing.T) {
	var s State
	s.current.InsertID = 7
	s.EndStatement(executor.Tag{Command: "INSERT", Rows: 2})
	s.BeginStatement()
	if want := (Counters{InsertID: 7, RowCount: 2}); s.previous != want {
		t.Errorf("after an INSERT: %+v", s.previous)
	}
	s.EndStatement(executor.Tag{Command: "SELECT", Rows: 5})
	var resumed State
	resumed.RestoreCounters(s.Counters())
	resumed.BeginStatement()
	if want := (Counters{InsertID: 7, RowCount: -1}); resumed.previous != want {
		t.Errorf("after a SELECT and a failover: %+v", resumed.previous)
	}
}

type changes []string

func (c *changes) VariableChanged(name string)       { *c = append(*c, name) }
func (c *changes) MySQLStatementChanged(name string) { *c = append(*c, name) }

func TestVariablesAreBoundedAndObserved(t *testing.T) {
	var seen changes
	s := State{Observer: &seen}
	half := mysql.Variable{Text: strings.Repeat("x", maxVariableBytes/2)}
	for range 2 { // the second replaces the first
		if err := s.Assign("a", half); err != nil {
			t.Fatal(err)
		}
	}
	if err := s.Assign("b", half); !pgerr.Is(err, pgerr.ProgramLimitExceeded) {
		t.Errorf("past the limit: %v", err)
	}
	s.Reset()
	if err := s.Assign("b", half); err != nil || !slices.Equal(seen, changes{"a", "a", "a", "b"}) {
		t.Errorf("got %v, and the changes %v", err, seen)
	}
}
