package parser

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	pg "github.com/pganalyze/pg_query_go/v6"
)

var bulkItems = []string{
	"0", "7", "-7", "007", "2147483647", "2147483648", "-2147483648", "-2147483649", "99999999999999999999", "1.50", "-1.", ".5", "1e3",
	"0x1F",
	"''", "'it''s (Zoë), )'", "'a'\n'b'", `E'\n'`, "$1", "$12", "NULL", "null", "TRUE", "DEFAULT", "now()", "NOW ()", "current_date",
	"'1'::int", "'2'::int", "'3' :: date", "'{}'::int[]", "'4'::varchar(3)", "-5::int", "- 5", "1 + 2", "ARRAY[1, 2]", "(SELECT 1, 2)",
	"f(1, ')')", "1 /* ) */", "date '2020-01-01'", "x.y",
}

var bulkFaults = []string{"", "1 2", "'a'::", "'a'::1", "select", "1a", "(", "'", "$99999999999"}

// copiedLocation matches the offsets that a copied item has from its example.
var copiedLocation = regexp.MustCompile(`location:\s*\d+`)

func TestBulkInsertParsesAsTheGrammarDoes(t *testing.T) {
	skipped := 0
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		items := []string{pick(bulkItems...), pick(bulkItems...), pick(bulkItems...), pick(bulkItems[:16]...)}
		var rows []string
		for range 12 {
			rows = append(rows, "("+pick(items...)+pick(",", " , ")+pick(items...)+")")
		}
		if seed%5 == 0 {
			rows[random.IntN(len(rows))] = "(1, " + pick(bulkFaults...) + ")"
		}
		sql := pick("INSERT INTO t", "insert into t (a, b)", "INSERT INTO s.values (a), (1)",
			"INSERT INTO t (VALUES (1), (2)) UNION", "INSERT INTO t WITH w AS (VALUES (1), (2))") +
			" VALUES " + strings.Join(rows, pick(",", ",\n")) + strings.Repeat(" ", minBulkBytes) +
			pick("", " RETURNING a", " UNION VALUES (1, 2)", "; SELECT 1", ", ", " ON CONFLICT DO NOTHING")
		got, err := Parse(sql)
		want, wantErr := parseWhole(sql, 20)
		describe := func(tree []*pg.RawStmt, err error) string {
			if strings.ContainsAny(strings.Join(items, ""), ":NnTDc") {
				return copiedLocation.ReplaceAllString(fmt.Sprintf("%v %#v", tree, err), "")
			}
			return fmt.Sprintf("%v %#v", tree, err)
		}
		if describe(got, err) != describe(want, wantErr) {
			t.Fatalf("%s\ngives %v, %v\nwant  %v, %v", sql, got, err, want, wantErr)
		}
		if scanBulkInsert(sql) != nil {
			skipped++
		}
	}
	if skipped < 100 {
		t.Errorf("only %d queries had rows to skip", skipped)
	}
}

func BenchmarkBulkInsert(b *testing.B) {
	sql := "INSERT INTO t VALUES (0)" + strings.Repeat(", (17, 'some text', 1.25, NULL, now())", 1000)
	b.Run("whole", func(b *testing.B) {
		for b.Loop() {
			_, _ = parseWhole(sql, 20)
		}
	})
	b.Run("skipping", func(b *testing.B) {
		for b.Loop() {
			_, _ = Parse(sql)
		}
	})
}
