package inspect

import (
	"reflect"
	"testing"

	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/sqltext"
	"github.com/txdb/txdb/internal/isolab/target"
)

func TestRepeatableQuery(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT sum(n) FROM t WHERE k IN (1, 2)": "SELECT sum(n) FROM t WHERE k IN (1, 2)",
		"SELECT n FROM t FOR UPDATE":             "SELECT n FROM t ",
		"DECLARE c CURSOR FOR SELECT n FROM t":   "SELECT n FROM t",
		"SELECT nextval('s') FROM t":             "",
		"SELECT 1":                               "",
	} {
		if got := repeatableQuery(sqltext.Postgres.Split(sql)[0]); got != want {
			t.Errorf("%q gives %q, want %q", sql, got, want)
		}
	}
}

func TestRowFollowsVersions(t *testing.T) {
	a, b := &play.Transaction{Name: "a"}, &play.Transaction{Name: "b"}
	ten, eleven, twelve := target.Row{new("10")}, target.Row{new("11")}, target.Row{new("12")}
	var row Row
	for now, seen := range []struct {
		author           *play.Transaction
		committed, dirty target.Row
	}{
		{nil, ten, ten},     // the setup
		{a, ten, eleven},    // a writes
		{nil, ten, ten},     // a rolls back
		{b, ten, twelve},    // b writes
		{b, twelve, twelve}, // b commits
	} {
		row.update(seen.committed, false, committed, seen.author, now)
		row.update(seen.dirty, false, dirty, seen.author, now)
	}
	want := []*Version{
		{Values: ten, Written: 0, Committed: 0, Undone: Never},
		{Values: eleven, Writer: a, Written: 1, Committed: Never, Undone: 2},
		{Values: twelve, Writer: b, Written: 3, Committed: 4, Undone: Never},
	}
	if !reflect.DeepEqual(row.Versions, want) {
		for _, v := range row.Versions {
			t.Logf("%+v", *v)
		}
		t.Error("the versions above are not the expected ones")
	}
}
