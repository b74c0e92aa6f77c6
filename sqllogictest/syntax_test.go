package sqllogictest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/txdb/txdb/sqllogictest"
)

func TestFamilies(t *testing.T) {
	for _, c := range []struct{ syntax, file, want string }{
		{"rust", "rust.slt", "11 passed, 0 failed"},
		{"duckdb", "duckdb.test", `22 passed, 0 failed, the rest skipped at "require some_extension"`},
		{"cockroach", "cockroach.test", "16 passed, 0 failed"},
	} {
		options := sqllogictest.Options{DSN: start(t), Syntax: c.syntax, AllowSystem: true}
		report, err := sqllogictest.Run(t.Context(), options, "testdata/"+c.file)
		if err != nil || report[0].Summary() != c.want {
			t.Errorf("%s: %s, %v, %v", c.file, report[0].Summary(), report[0].Failures, err)
		}
	}
}

func TestFamiliesFail(t *testing.T) {
	url := start(t)
	for _, c := range []struct{ syntax, script, want string }{
		{"classic", "query B\nSELECT true\n----\ntrue", "results differ"},
		{"classic", "connection a\nstatement ok\nSELECT 1", "--syntax rust"},
		{"rust", "query T\nSELECT 'bob'\n----\n#a\nbob", "results differ"},
		{"rust", "query I\nSELECT 'bob'\n----\n0", "results differ"},
		{"rust", "query T\nSELECT 'a b c'\n----\nb <slt:ignore>", "results differ"},
		{"rust", "statement error\nSELECT 1 / 0\n----\ndivision", "expected an error matching"},
		{"rust", "statement ok retry 2 backoff 1ms\nSELECT 1 / 0", "division by zero"},
		{"rust", "system ok\necho oops >&2; exit 3", "exit status 3\n    oops"},
		{"rust", "system ok\necho a\n----\nb", "results differ"},
		{"rust", "let a\nVALUES (1), (2)", "one row"},
		{"duckdb", "query I\nSELECT 1000\n----\n1001", "results differ"},
		{"duckdb", "query II\nSELECT 1, 2\n----\n1 2", "results differ"},
		{"duckdb", "query T\nSELECT 'ab'\n----\n<REGEX>:a", "results differ"},
		{"duckdb", "query I nosort l\nSELECT 1\n\nquery I nosort l\nSELECT 2", "labelled l"},
		{"duckdb", "statement maybe\nSELECT 1 / 0\n----\noverflow", "expected an error matching"},
		{"duckdb", "loop i 0 2\n\nstatement ok\nSELECT 1", "no endloop"},
		{"duckdb", "loop i 0 2\n\nstatement ok\nSELECT 1 / (1 - {i})\n\nendloop", "in: SELECT 1 / (1 - 1)"},
		{"cockroach", "query I colnames\nSELECT 1 a\n----\nb\n1", "results differ"},
		{"cockroach", "query II partialsort(1)\nVALUES (2, 1), (1, 1)\n----\n1 1\n2 1", "results differ"},
		{"cockroach", "statement error pgcode 42601\nSELECT 1 / 0", "expected SQLSTATE 42601"},
		{"cockroach", "statement notice x\nSELECT 1", "expected a notice"},
		{"cockroach", "statement async a ok\nSELECT 1 / 0", "division by zero"},
		{"cockroach", "query I kvtrace\nSELECT 1", "not supported"},

		{"", "query I con2\nSELECT 1\n----\n1", "--syntax duckdb"},
		{"", "query I reader\nSELECT 1\n----\n1", "--syntax duckdb"},
		{"", "statement error con1\nSELECT con1", "--syntax duckdb"},
		{"", "statement error old\nSELECT old\n----\nold", "--syntax duckdb"},
		{"", "statement ok old\nSELECT 1", "--syntax duckdb"},
		{"", "loop i 0 1", "--syntax duckdb"},
		{"", "query I colnames\nSELECT 1\n----\n1", "--syntax cockroach"},
		{"", "query I rowsort,retry\nSELECT 1\n----\n1", "--syntax cockroach"},
		{"", "statement error pq: division\nSELECT 1 / 0", "--syntax cockroach"},
		{"", "query I\nSELECT 1, 2\n----\n1 2", "--syntax rust"},
	} {
		report, _ := run(t, sqllogictest.Options{DSN: url, Syntax: c.syntax, AllowSystem: true}, c.script)
		if got := fmt.Sprint(report.Total().Failures); !strings.Contains(got, c.want) {
			t.Errorf("%s %q: got %s, want %s", c.syntax, c.script, got, c.want)
		}
	}
}
