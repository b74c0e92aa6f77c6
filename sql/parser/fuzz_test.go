package parser

import (
	"slices"
	"testing"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/pgerr"
)

// FuzzScan holds the pre-scanner to the grammar's own lexer: a literal that only one of them sees could hide SQL.
func FuzzScan(f *testing.F) {
	f.Add("SELECT -1, 2.5e3, 'it''s', E'\\'', $x$ ' $x$, \"a'b\" /* /* ' */ */ FROM t WHERE (a[1] + 0x1F) IN ('a'\n'b', U&'c', b'1') -- '")
	f.Add("BEGIN ISOLATION LEVEL SNAPSHOT, AS OF SYSTEM TIME '-1s'; SELECT CASE WHEN $1 THEN 1 END UNION SELECT 1_0")
	f.Add("SELECT 1..2, a ..3")
	f.Fuzz(func(t *testing.T, sql string) {
		if _, err := Parse(sql); err != nil {
			if e := pgerr.From(err); e.Code == pgerr.InternalError {
				t.Fatal(e)
			}
		}
		if CheckText(sql) != nil {
			return
		}
		var shape Shape
		WithoutStrings(sql, false, 100)
		cacheable := shape.Scan(sql)
		scanned, err := pg.Scan(sql)
		if err != nil || !cacheable {
			return
		}
		for _, literal := range shape.Literals {
			if !slices.ContainsFunc(scanned.Tokens, func(token *pg.ScanToken) bool {
				return token.Start == literal.start && int(token.End-token.Start) == len(literal.Text) &&
					slices.Contains([]pg.Token{pg.Token_ICONST, pg.Token_FCONST, pg.Token_SCONST}, token.Token)
			}) {
				t.Fatalf("the grammar sees no constant %q at %d", literal.Text, literal.start)
			}
		}
	})
}
