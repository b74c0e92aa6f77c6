package parser

import (
	"os"
	"strings"
	"testing"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/pgerr"
)

func mustParse(t *testing.T, sql string) *pg.Node {
	t.Helper()
	stmts, err := Parse(sql)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return stmts[0].Stmt
}

func lines(t *testing.T, path string) []string {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(data)), "\n")
}

// operandPlaces returns each expression of the test data alone, and at the @ of each that has one.
func operandPlaces(t *testing.T) (queries []string) {
	forms := lines(t, "testdata/expressions.txt")
	for _, inner := range forms {
		inner = strings.ReplaceAll(inner, "@", "a")
		queries = append(queries, "SELECT "+inner)
		for _, outer := range forms {
			if strings.Contains(outer, "@") {
				queries = append(queries, "SELECT "+strings.ReplaceAll(outer, "@", "("+inner+")"))
			}
		}
	}
	return queries
}

// Deparse compares the trees itself, so no error means that the text reads back.
func TestEveryConstructCanBeStored(t *testing.T) {
	for _, sql := range append(lines(t, "testdata/queries.txt"), operandPlaces(t)...) {
		if _, err := Deparse(mustParse(t, sql)); err != nil {
			t.Errorf("%s: %v %s", sql, err, pgerr.From(err).Detail)
		}
	}
}

func TestDeparseRefusesWhatWouldNotReadBack(t *testing.T) {
	for _, sql := range []string{"SELECT a INTO b FROM c", "SELECT xmlelement(name a)", "SELECT FROM t TABLESAMPLE system (1)"} {
		if text, err := Deparse(mustParse(t, sql)); !pgerr.Is(err, pgerr.FeatureNotSupported) {
			t.Errorf("%s: got %q, %v", sql, text, err)
		}
	}
}

func TestSameTree(t *testing.T) {
	const base = "SELECT f(a, 1) FROM t"
	for sql, want := range map[string]bool{
		" select  F((a), 1) from T": true, "SELECT f(a, 0) FROM t": false, "SELECT f(a) FROM t": false, "SELECT f(a, 1)": false,
		"SELECT f(DISTINCT a, 1) FROM t": false, "SELECT f(a, '1') FROM t": false, "SELECT f(a, 1) FROM ONLY t": false,
	} {
		a, b := mustParse(t, base), mustParse(t, sql)
		if SameTree(a, b) != want || SameTree(b, a) != want {
			t.Errorf("%s: want %v", sql, want)
		}
	}
}

func TestUnverifiedTextIsRepaired(t *testing.T) {
	for _, line := range lines(t, "testdata/unverified.tsv") {
		written, stored, _ := strings.Cut(line, "\t")
		got, err := ParseUnverified(stored, true)
		if err != nil || !SameTree(got, mustParse(t, written)) {
			t.Errorf("%s does not read as %s: %v", stored, written, err)
		}
	}
	deep := strings.Repeat("(", 1900) + "1" + strings.Repeat(" + 1)", 1900)
	if _, err := ParseUnverified(deep, false); err != nil {
		t.Errorf("a long sum with every bracket: %v", err)
	}
}
