package sqllogictest_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/txdb/txdb"
	"github.com/txdb/txdb/sqllogictest"
)

func start(t *testing.T) (url string) {
	server, err := txdb.Start(txdb.Config{Memory: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Close() })
	return server.URL()
}

func write(t *testing.T, path, text string) {
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

// run returns the outcome of a script, and its text afterwards.
func run(t *testing.T, o sqllogictest.Options, script string) (sqllogictest.Report, string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a.slt")
	write(t, path, script)
	if o.DSN == "" {
		o.DSN = start(t)
	}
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

		"query II\nSELECT 1\n----\n1\n":                                      "returned 1 columns, expected 2",
		"statement error\nSELECT 1\n":                                        "an error was expected",
		"statement error overflow\nSELECT 1/0\n":                             "expected an error matching",
		"statement count 2\nSELECT 1\n":                                      "affected 1 rows",
		"query I x\nSELECT 1\n----\n1\n\nquery I x\nSELECT 2\n----\n2\n":     "a.slt:6: the result differs",
		"\n\nstatment ok\nSELECT 1\n":                                        "a.slt:3: unknown or malformed record",
		"skipif postgresql\nquery 1\nSELECT 1\n":                             "a.slt:2: unknown or malformed record",
		"# note\rquery I\rSELECT 1\r----\r2\r":                               "a.slt:2: results differ",
		"query T\nSELECT 'a'\n----\n#b\na\n":                                 "--syntax classic",
		"query I x\nSELECT 'a'\n----\n0\n\nquery I x\nSELECT 'b'\n----\n0\n": "a.slt:6: the result differs",
		"system ok\ntrue\n":                                                  "--allow-system",
		"include a.slt\n":                                                    "includes itself",
		"statement error\nSELECT 1\nstatement ok\nSELECT 2\n":                "put a blank line",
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
	for _, c := range []struct{ syntax, before, after string }{
		{"", "# note\r\nquery II\r\nSELECT 1, 2\r\n----\r\n3 4\r\n\r\nquery I\r\nVALUES (5), (6)",
			"# note\r\nquery II\r\nSELECT 1, 2\r\n----\r\n1 2\r\n\r\nquery I\r\nVALUES (5), (6)\r\n----\r\n5\r\n6\r\n"},
		{"", "query II\nSELECT 'bob', 2.75\n----\nann 2\n", "query II\nSELECT 'bob', 2.75\n----\nbob 2.75\n"},
		{"", "query T\rVALUES ('Zoë'), ('#1')\r", "query T\rVALUES ('Zoë'), ('#1')\r----\rZoë\r#1\r"},
		{"", "query R\nSELECT 2.5\n", "query R\nSELECT 2.5\n----\n2.500\n"},
		{"", "query I\nSELECT generate_series(1, 9)\n", "query I\nSELECT generate_series(1, 9)\n----\n1\n2\n3\n4\n5\n6\n7\n8\n9\n"},
		{"classic", "query T\nSELECT 'Zoë'\n", "query T\nSELECT 'Zoë'\n----\nZo@@\n"},
		{"rust", "query I\nSELECT 1, true\n", "query I\nSELECT 1, true\n----\n1 t\n"},
		{"duckdb", "query II\nSELECT 'a b', true\n", "query II\nSELECT 'a b', true\n----\na b\t1\n"},
		{"cockroach", "query TB colnames\nSELECT '' a, true b\n", "query TB colnames\nSELECT '' a, true b\n----\na  b\n·  true\n"},
	} {
		if _, got := run(t, sqllogictest.Options{Rewrite: true, Syntax: c.syntax}, c.before); got != c.after {
			t.Errorf("%q became %q", c.before, got)
		}
		if report, _ := run(t, sqllogictest.Options{Syntax: c.syntax}, c.after); report.Total().Failures != nil {
			t.Errorf("%q: %v", c.after, report.Total().Failures)
		}
	}
}

func TestChoosingFiles(t *testing.T) {
	const fails = "statement ok\nSELECT 1 / 0\n\nstatement ok\nSELECT 1 / 0\n"
	dir := t.TempDir()
	for name, text := range map[string]string{
		"a/b/1.slt": fails, "a/2.slt": fails, "a/3.slt": "onlyif big\nstatement ok\nSELECT 1; SELECT 2\n",
	} {
		write(t, filepath.Join(dir, name), text)
	}
	url := start(t)
	for _, c := range []struct {
		options    sqllogictest.Options
		glob, want string
	}{
		{sqllogictest.Options{}, "**/[12].slt", "0 passed, 4 failed <nil>"},
		{sqllogictest.Options{Skip: regexp.MustCompile(`/b/1\.`)}, "a", "0 passed, 2 failed <nil>"},
		{sqllogictest.Options{FailFast: true, Parallel: 1}, "a", "0 passed, 1 failed <nil>"},
		{sqllogictest.Options{}, "a/3.slt", "0 passed, 0 failed no record was run"},
		{sqllogictest.Options{Labels: []string{"big"}}, "a/3.slt", "1 passed, 0 failed <nil>"},
		{sqllogictest.Options{Labels: []string{"big"}, Extended: true}, "a/3.slt", "0 passed, 1 failed <nil>"},
	} {
		c.options.DSN = url
		report, err := sqllogictest.Run(t.Context(), c.options, filepath.Join(dir, c.glob))
		if got := fmt.Sprint(report.Total().Summary(), " ", err); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestKeepsTheDatabaseOfAFailure(t *testing.T) {
	o := sqllogictest.Options{DSN: start(t), KeepDatabaseOnFailure: true}
	run(t, o, "statement ok\nSELECT 1\n")
	report, _ := run(t, o, "statement ok\nSELECT 1 / 0\n")
	others := "SELECT datname FROM pg_database WHERE datname LIKE 'sqllogictest%' AND datname <> current_database()"
	after, _ := run(t, o, "query T\n"+others+"\n----\n"+report[0].Kept[0])
	if failures := after.Total().Failures; failures != nil {
		t.Error(failures)
	}
}
