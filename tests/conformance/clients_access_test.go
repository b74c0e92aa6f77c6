//go:build conformance

package conformance

import (
	"regexp"
	"testing"
)

const createRoles = `CREATE ROLE owner; CREATE ROLE reader LOGIN PASSWORD 'x'; CREATE ROLE writer; CREATE ROLE stranger;
	CREATE ROLE "Odd ""one"""`

// placeInSource matches the lines that say where an error arose, in the server or in the query.
var placeInSource = regexp.MustCompile(`(?m)^(LOCATION: |LINE \d+: | *\^$).*\n`)

// transcript runs a script to its end, and returns its statements, results and messages in order.
func (d database) transcript(script string) string {
	d.Helper()
	out := d.run("sql", "", "sh", "-c", `"$PSQL" -X --echo-queries -v VERBOSITY=verbose < "$0" 2>&1`, script)
	return placeInSource.ReplaceAllString(out, "")
}

func TestClientPrivileges(t *testing.T) { withPair(t, testPrivileges) }

func testPrivileges(t *testing.T, p *pair) {
	txdb, postgres := database{t, p.txdb, "postgres"}, database{t, p.postgres, "postgres"}
	requireSame(t, txdb.transcript("roles.sql"), postgres.transcript("roles.sql"))
	txdb.psql(createRoles)
	postgres.psql(createRoles)

	// Owners and grants go from PostgreSQL to txdb and back.
	copied, original := p.create(t)
	_, back := p.create(t)
	original.psql("", "-f", "grants.sql")
	want := original.dump()
	copied.psql(want)
	back.psql(copied.dump())
	requireSame(t, copied.dump(), want)
	requireSame(t, back.dump(), want)
	postgres.psql("DROP DATABASE " + original.name + "; DROP DATABASE " + back.name)
	txdb.psql("DROP DATABASE " + copied.name)

	txdb.psql("", "-f", "grants.sql")
	postgres.psql("", "-f", "grants.sql")
	requireSame(t, txdb.transcript("privileges.sql"), postgres.transcript("privileges.sql"))
}
