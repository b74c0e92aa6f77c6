//go:build conformance

package conformance

import (
	"path/filepath"
	"regexp"
	"testing"
)

var serverVersion = regexp.MustCompile(`(?m)^-- Dumped from database version .*$`)

// notNullName is what PostgreSQL 18 calls a NOT NULL constraint. txdb, like PostgreSQL 17, has no such names to dump.
var notNullName = regexp.MustCompile(` CONSTRAINT \S+_not_null\d* NOT NULL`)

func (d database) dump(args ...string) string {
	d.Helper()
	text := d.run("", "", tool("pg_dump"), append(args, "--restrict-key=same")...)
	return notNullName.ReplaceAllString(serverVersion.ReplaceAllString(text, ""), " NOT NULL")
}

// throughArchive moves a database with pg_restore.
func throughArchive(dumpArgs []string, restoreArgs ...string) func(from, to database) {
	return func(from, to database) {
		archive := filepath.Join(from.TempDir(), "archive")
		from.run("", "", tool("pg_dump"), append(dumpArgs, "--file", archive)...)
		to.run("", "", tool("pg_restore"), append(restoreArgs, "--exit-on-error", "--dbname", to.name, archive)...)
	}
}

func TestClientDump(t *testing.T) { withPair(t, testDump) }

func testDump(t *testing.T, p *pair) {
	moves := map[string]func(from, to database){
		"plain": func(from, to database) { to.psql(from.dump()) },
		"inserts": func(from, to database) {
			to.psql(from.dump("--column-inserts"), "--single-transaction")
		},
		"replace": func(from, to database) { to.withSample().withUserTypes().psql(from.dump("--clean", "--if-exists")) },
		"under-triggers": func(from, to database) {
			to.psql(from.dump("--exclude-table-data=routines.*"))
			to.psql(from.dump("--data-only", "--schema=routines", "--disable-triggers"))
		},
		"custom":   throughArchive([]string{"--format=custom"}, "--single-transaction"),
		"parallel": throughArchive([]string{"--format=directory", "--jobs=3"}, "--jobs=3"),
	}
	p.compare(t, "as-created", func(d database) string { return d.withUserTypes().dump("--create", "--clean") })
	for name, move := range moves {
		t.Run(name, func(t *testing.T) {
			// PostgreSQL respells some definitions when it first restores them, so the original is one restored.
			_, created := p.create(t)
			txdb, original := p.create(t)
			_, back := p.create(t)
			created.withSample().withUserTypes()
			if name == "plain" || name == "custom" { // in the other ways, PostgreSQL's own round trip of partitions fails or differs
				created.withTables()
			}
			move(created, original)
			move(original, txdb)
			move(txdb, back)
			want := original.dump()
			requireSame(t, txdb.dump(), want)
			requireSame(t, back.dump(), want)
		})
	}
}
