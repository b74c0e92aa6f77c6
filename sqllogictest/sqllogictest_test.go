package sqllogictest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/txdb/txdb"
	"github.com/txdb/txdb/sqllogictest"
)

// run returns the outcome of a script, and its text afterwards.
func run(t *testing.T, o sqllogictest.Options, script string) (sqllogictest.Report, string) {
	t.Helper()
	server, err := txdb.Start(txdb.Config{Memory: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Close() })
	path := filepath.Join(t.TempDir(), "a.slt")
	if err := os.WriteFile(path, []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	o.DSN = server.URL()
	report, err := sqllogictest.Run(t.Context(), o, filepath.Dir(path))
	if err != nil {
		t.Fatal(err)
	}
	after, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return report, string(after)
}

const passing = `statement ok
CREATE TABLE t (a int PRIMARY KEY, b text)

connection other
statement count 2
BEGIN; INSERT INTO t VALUES (9, ''), (10, 'é')

query I
SELECT count(*) FROM t
----
0

connection other
query IT rowsort
SELECT * FROM t
----
10 @@
9  (empty)

query IRI
SELECT -1.9, -0.0001, true
----
-1
0.000
1

statement error division by z.ro
SELECT 1/0

query error (42P01)
SELECT * FROM missing

onlyif mysql # comment
halt

query I valuesort
VALUES (2), (1)
----
2 values hashing to 6ddb4095eb719e2a9f0a3f95677d24e0

halt

statement ok
never sent
`

func TestPassing(t *testing.T) {
	for _, script := range []string{passing, "\uFEFF" + strings.ReplaceAll(passing, "\n", " \r\n")} {
		report, _ := run(t, sqllogictest.Options{}, script)
		if total := report.Total(); total.Passed != 8 || total.Failures != nil {
			t.Errorf("%s: %v", total.Summary(), total.Failures)
		}
	}
}

func TestFailing(t *testing.T) {
	for script, want := range map[string]string{
		"\nquery I\nSELECT 1\n----\n2\n": "a.slt:2: results differ from line 1 (- expected, + actual)\n    - 2\n    + 1",

		"query II\nSELECT 1\n----\n1\n":                                  "returned 1 columns, expected 2",
		"statement error\nSELECT 1\n":                                    "an error was expected",
		"statement error overflow\nSELECT 1/0\n":                         "expected an error matching",
		"statement count 2\nSELECT 1\n":                                  "affected 1 rows",
		"query I x\nSELECT 1\n----\n1\n\nquery I x\nSELECT 2\n----\n2\n": "a.slt:6: the result differs",
		"\n\nstatment ok\nSELECT 1\n":                                    "a.slt:3: unknown or malformed record",
		"skipif postgresql\nquery X\nSELECT 1\n":                         "a.slt:2: malformed record",
		"statement error\nSELECT 1\nstatement ok\nSELECT 2\n":            "put a blank line",
	} {
		report, _ := run(t, sqllogictest.Options{}, script)
		if got := fmt.Sprint(report.Total().Failures); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", script, got, want)
		}
		var junit strings.Builder
		if err := report.WriteJUnit(&junit); err != nil || !strings.Contains(junit.String(), `failures="1"`) {
			t.Errorf("%q: JUnit is %s, %v", script, &junit, err)
		}
	}
}

func TestExcludedStatementIsSent(t *testing.T) {
	o := sqllogictest.Options{Exclusions: sqllogictest.Exclusions{"a.slt": {1}}}
	report, _ := run(t, o, "statement error\nCREATE TABLE t ()\n\nstatement ok\nDROP TABLE t\n")
	if got := report.Total().Summary(); got != "1 passed, 0 failed, 1 excluded" {
		t.Error(got)
	}
}

func TestRewrite(t *testing.T) {
	_, got := run(t, sqllogictest.Options{Rewrite: true},
		"# note\r\nquery II\r\nSELECT 1, 2\r\n----\r\n3 4\r\n\r\nquery I\r\nVALUES (5), (6)")
	if want := "# note\r\nquery II\r\nSELECT 1, 2\r\n----\r\n1 2\r\n\r\nquery I\r\nVALUES (5), (6)\r\n----\r\n5\r\n6\r\n"; got != want {
		t.Errorf("got %q", got)
	}
}
