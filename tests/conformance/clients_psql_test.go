//go:build conformance

package conformance

import (
	"regexp"
	"strings"
	"testing"
)

// PostgreSQL 18 names its NOT NULL constraints. txdb's catalogs are those of 17.
var namedNotNulls = regexp.MustCompile(`(?m)^Not-null constraints:\n(    .*\n)+`)

// psql shows a publication's publish_generated_columns only for PostgreSQL 18.
var generatedColumnsOption = strings.NewReplacer("|Generated columns|", "|", "|none|", "|")

// inventories list what differs between the servers: sizes, and built-in
// objects. Each gives one line, or the start of one, that both must print.
var inventories = map[string]string{
	`\l+ postgres`: "postgres|postgres|UTF8|builtin|C|C|C.UTF-8|", `\du+`: "postgres|Superuser",
	`\d+`:         "public|best|view|postgres|permanent|",
	`\dt+ shop.*`: "shop|lines|table|postgres|permanent|heap|", `\di+ shop.*`: "shop|one_slot|index|postgres|orders|permanent|btree|",
	`\ds+`: "public|cached|sequence|postgres|unlogged|", `\dtS`: "pg_catalog|pg_class|table|", `\d pg_class`: "relname|name|",
	`\dTS+`: "pg_catalog|boolean|bool|1|", `\dfS+`: "pg_catalog|md5|text|text|func|immutable|", `\daS`: "pg_catalog|avg|numeric|integer|",
	`\doS+`: "pg_catalog|^@|text|text|boolean|", `\dC+`: "integer|boolean|", `\dA+`: "btree|Index|",
	`\dAc+`: "btree|integer||int4_ops|yes|",
	`\dAf+`: "btree|bool_ops|boolean|", `\db+`: "pg_default|postgres|", `\dOS+`: "pg_catalog|POSIX|libc|", `\dLS+`: "internal|postgres|f|",
	`\dconfig+ work_mem`: "work_mem|", `\sf md5(text)`: "CREATE OR REPLACE FUNCTION pg_catalog.md5(text)",
	`\dAo+`: "AM|", `\dAp+`: "AM|", `\dF`: "Schema|", `\dFd+`: "Schema|", `\dFp`: "Schema|", `\dFt+`: "Schema|",
	`\dx`: "Name|",
}

func TestClientPsql(t *testing.T) { withPair(t, testPsql) }

func testPsql(t *testing.T, p *pair) {
	for _, script := range []string{"describe.sql", "everyday.sql"} {
		p.compare(t, script, func(d database) string {
			return namedNotNulls.ReplaceAllString(d.psql("", "--echo-all", "-f", script), "")
		})
	}
	p.compare(t, "describe_types.sql", func(d database) string {
		return namedNotNulls.ReplaceAllString(d.withUserTypes().psql("", "--echo-all", "-f", "describe_types.sql"), "")
	})
	p.compare(t, "describe_tables.sql", func(d database) string {
		return namedNotNulls.ReplaceAllString(d.withTables().psql("", "--echo-all", "-f", "describe_tables.sql"), "")
	})
	p.compare(t, "publications", func(d database) string {
		return generatedColumnsOption.Replace(d.withTables().psql("\\dRp\n\\dRp+", "-A"))
	})
	p.check(t, "inventories", func(d database) {
		d.withSample()
		for command, want := range inventories {
			if out := d.psql(command, "-A"); !strings.Contains("\n"+out, "\n"+want) {
				d.Errorf("%s lacks %q:\n%s", command, want, out)
			}
		}
	})
	p.check(t, "completion", func(d database) {
		d.withSample().run("python", "", debianPython, "-B", "-m", "unittest", "completion_test")
	})
}
