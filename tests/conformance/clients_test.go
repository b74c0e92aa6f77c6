//go:build conformance

package conformance

import (
	"bytes"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/txdb/txdb/internal/testutil/harness"
)

var (
	newPython = flag.String("python", "", "a Python with recent releases of the Python clients")
	jdbcJar   = flag.String("jdbc", "/usr/share/java/postgresql.jar", "pgJDBC")
)

const debianPython = "/usr/bin/python3"

// database is where a client program works.
type database struct {
	*testing.T
	server *harness.Server
	name   string
}

// pair is txdb, on three shards, and the PostgreSQL that shows its tests to be right.
type pair struct {
	txdb, postgres *harness.Server
	databases      int
}

func withPair(t *testing.T, test func(*testing.T, *pair)) {
	oracle := startPostgres(t)
	onShards(t, []int{3}, func(t *testing.T, txdb *harness.Server) { test(t, &pair{txdb: txdb, postgres: oracle}) })
}

// create makes an empty database of one name on each server.
func (p *pair) create(t *testing.T) (txdb, postgres database) {
	p.databases++
	name := "db" + strconv.Itoa(p.databases)
	execute(t, p.txdb, "CREATE DATABASE "+name)
	execute(t, p.postgres, "CREATE DATABASE "+name)
	return database{t, p.txdb, name}, database{t, p.postgres, name}
}

// check runs a test that holds its own expectations on both servers.
func (p *pair) check(t *testing.T, name string, test func(database)) {
	t.Run(name, func(t *testing.T) {
		txdb, postgres := p.create(t)
		t.Run("postgres", func(t *testing.T) { test(database{t, postgres.server, postgres.name}) })
		t.Run("txdb", func(t *testing.T) { test(database{t, txdb.server, txdb.name}) })
	})
}

// compare requires a client to print the same of the sample schema on both servers.
func (p *pair) compare(t *testing.T, name string, output func(database) string) {
	t.Run(name, func(t *testing.T) {
		txdb, postgres := p.create(t)
		want := output(postgres.withSample())
		requireSame(t, output(txdb.withSample()), want)
	})
}

func requireSame(t *testing.T, got, want string) {
	t.Helper()
	if want == "" {
		t.Fatal("there is nothing to compare")
	}
	if got == want {
		return
	}
	wanted := filepath.Join(t.TempDir(), "want")
	if err := os.WriteFile(wanted, []byte(want), 0o600); err != nil {
		t.Fatal(err)
	}
	diff := exec.Command("diff", "-u", wanted, "-")
	diff.Stdin = strings.NewReader(got)
	out, _ := diff.CombinedOutput() // its status only says that they differ
	t.Errorf("differs from PostgreSQL's:\n%s", out)
}

// command returns a program that finds the database through its environment.
func (d database) command(dir, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(d.Context(), program, args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "PGHOST=127.0.0.1", "PGPORT="+strconv.Itoa(d.server.Port), "PGUSER=postgres", "PGDATABASE="+d.name,
		"PGSSLMODE=disable", "PSQL="+tool("psql"), "DATABASE_URL="+d.server.URL(d.name))
	return cmd
}

// run runs a program in a directory under clients/, and returns its output.
func (d database) run(dir, input string, program string, args ...string) string {
	d.Helper()
	cmd := d.command(filepath.Join("clients", dir), program, args...)
	cmd.Stdin = strings.NewReader(input)
	return d.output(cmd)
}

func (d database) output(cmd *exec.Cmd) string {
	d.Helper()
	var problems bytes.Buffer
	cmd.Stderr = &problems
	out, err := cmd.Output()
	if err != nil {
		d.Fatalf("%s: %v\n%s%s", cmd, err, out, &problems)
	}
	return string(out)
}

func tool(name string) string { return filepath.Join(*postgres, "bin", name) }

func (d database) psql(input string, args ...string) string {
	d.Helper()
	return d.run("sql", input, tool("psql"), append([]string{"-X", "-v", "ON_ERROR_STOP=1"}, args...)...)
}

func (d database) withSample() database {
	d.psql("", "-f", "schema.sql")
	return d
}

func (d database) withUserTypes() database {
	d.psql("", "-f", "user_types.sql")
	return d
}

func (d database) withTables() database {
	d.psql("", "-f", "tables.sql")
	return d
}

func (d database) java(source string) string {
	return d.run("java", "", "java", "-cp", *jdbcJar, source,
		"jdbc:postgresql://127.0.0.1:"+strconv.Itoa(d.server.Port)+"/"+d.name+"?user=postgres")
}

// TestClientSources checks the types in the programs under clients/.
func TestClientSources(t *testing.T) {
	for dir, command := range map[string][]string{
		"go":     {"go", "vet"},
		"python": {*newPython, "-m", "mypy", "."},
		"node":   {"node", "node_modules/typescript/bin/tsc"},
		"java":   {"javac", "-Xlint:all,-path", "-Werror", "-cp", *jdbcJar, "-d", t.TempDir(), "Jdbc.java", "Metadata.java"},

		"../../../examples/shop/python": {*newPython, "-m", "mypy", "--strict", "--cache-dir", t.TempDir(), "."},
	} {
		cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
		cmd.Dir = filepath.Join("clients", dir)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", cmd, err, out)
		}
	}
}

func TestClientDrivers(t *testing.T) { withPair(t, testDrivers) }

func testDrivers(t *testing.T, p *pair) {
	for _, client := range []string{"Pgx", "Pq", "Gorm"} {
		p.check(t, client, func(d database) {
			d.run("go", "", "go", "test", "-count", "1", "-timeout", "2m", "-run", "^Test"+client)
		})
	}
	for _, client := range []string{"psycopg2", "psycopg", "asyncpg", "sqlalchemy", "django"} {
		for release, python := range map[string]string{"debian": debianPython, "recent": *newPython} {
			p.check(t, client+"-"+release, func(d database) { d.run("python", "", python, "-B", "-m", "unittest", client+"_test") })
		}
	}
	for _, report := range []string{"django_report", "sqlalchemy_report"} {
		p.compare(t, report, func(d database) string { return d.run("python", "", *newPython, "-B", report+".py") })
	}
	p.check(t, "node-postgres", func(d database) { d.run("node", "", "node", "--test", "pg.test.js") })
	p.check(t, "jdbc", func(d database) { d.java("Jdbc.java") })
	p.compare(t, "jdbc-metadata", func(d database) string { return d.java("Metadata.java") })
}

var sysbenchEvents = regexp.MustCompile(`total number of events: +200\n`)

func (d database) sysbench(workload, command string) string {
	return d.run("", "", "sysbench", workload, "--db-driver=pgsql", "--pgsql-host=127.0.0.1", "--pgsql-port="+strconv.Itoa(d.server.Port),
		"--pgsql-user=postgres", "--pgsql-db="+d.name, "--threads=2", "--events=200", "--time=0", command)
}

func TestClientSysbench(t *testing.T) { withPair(t, testSysbench) }

func testSysbench(t *testing.T, p *pair) {
	p.check(t, "oltp", func(d database) {
		d.sysbench("oltp_read_write", "prepare")
		run := func(workloads ...string) {
			for _, workload := range workloads {
				if out := d.sysbench(workload, "run"); !sysbenchEvents.MatchString(out) {
					d.Errorf("%s did not finish:\n%s", workload, out)
				}
			}
		}
		run("oltp_point_select", "oltp_read_only", "oltp_read_write", "oltp_write_only", "oltp_update_index", "oltp_update_non_index",
			"select_random_points", "select_random_ranges", "oltp_insert")
		requireSame(d.T, d.psql("SELECT count(*), min(id), max(id), min(octet_length(c)) FROM sbtest1", "-At"), "10200|1|10200|120\n")
		run("oltp_delete")
		d.sysbench("oltp_read_write", "cleanup")
	})
	p.check(t, "bulk_insert", func(d database) {
		d.sysbench("bulk_insert", "prepare")
		d.sysbench("bulk_insert", "run")
		requireSame(d.T, d.psql("SELECT count(*) FROM (TABLE sbtest1 UNION ALL TABLE sbtest2) t", "-At"), "200\n")
	})
}
