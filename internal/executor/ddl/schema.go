package ddl

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/internal/pgerr"
	"github.com/txdb/txdb/internal/sql/acl"
	"github.com/txdb/txdb/internal/sql/catalog"
)

func requireSchemaName(name string) {
	if strings.HasPrefix(name, "pg_") {
		check(pgerr.New(pgerr.ReservedName, `unacceptable schema name "%s"`, name).WithDetail(`The prefix "pg_" is reserved for system schemas.`))
	}
}

func (d runner) createSchema(n *pg.CreateSchemaStmt) {
	if len(n.SchemaElts) > 0 {
		unsupported("creating objects within CREATE SCHEMA")
	}
	owner := d.user().Role
	if n.Authrole != nil {
		owner = d.role(n.Authrole)
	}
	d.require(acl.Create, d.Catalog().Database)
	d.requireBecome(owner)
	name := cmp.Or(n.Schemaname, owner.Name)
	if requireSchemaName(name); d.Catalog().FindSchema(name) != 0 {
		d.tolerate(n.IfNotExists, alreadyExists(catalog.Name{Class: catalog.SchemaNames, Name: name}))
		return
	}
	d.put(&catalog.Schema{Header: catalog.Header{OID: d.newOID(), Parent: d.Catalog().Database, Name: name, Owner: owner.OID}})
}

func (d runner) requireNoBlock(command string) {
	if d.InTransactionBlock() {
		fail(pgerr.ActiveSQLTransaction, "%s cannot run inside a transaction block", command)
	}
}

// databaseOptions gives the values that each option of CREATE DATABASE may have: those that every database has.
var databaseOptions = map[string][]string{
	"template": {"template0", "template1"}, "encoding": {"utf8", "utf-8", "unicode"}, "locale_provider": {"libc", "builtin"},
	"locale": {"c", "posix"}, "lc_collate": {"c", "posix"}, "lc_ctype": {"c", "posix"}, "tablespace": {"pg_default"}, "connection_limit": {"-1"},
}

func (d runner) createDatabase(n *pg.CreatedbStmt) {
	d.requireNoBlock("CREATE DATABASE")
	d.requireCreateDB("create")
	database := &catalog.Database{Header: d.header(0, n.Dbname)}
	for _, node := range n.Options {
		o := node.GetDefElem()
		if value := optionText(o); o.Defname == "owner" && o.Arg != nil {
			database.Owner = d.roleNamed(value).OID
			d.requireBecome(d.roleNamed(value))
		} else if o.Arg != nil && !slices.Contains(databaseOptions[o.Defname], strings.ToLower(value)) {
			unsupported("a database with %s %s", strings.ToUpper(o.Defname), value)
		}
	}
	d.put(database)
	d.put(publicSchema(d.newOID(), database.OID))
}

func (d runner) database(name string, missingOK bool) catalog.OID {
	oid := d.Catalog().Find(catalog.Name{Class: catalog.DatabaseNames, Name: name})
	if oid == 0 {
		d.tolerate(missingOK, pgerr.New(pgerr.InvalidCatalogName, `database "%s" does not exist`, name))
	}
	return oid
}

// dropDatabase ends no connections, even under FORCE: it waits a little for them, and then refuses.
func (d runner) dropDatabase(n *pg.DropdbStmt) {
	d.requireNoBlock("DROP DATABASE")
	oid := d.database(n.Dbname, n.MissingOk)
	if oid == 0 {
		return
	} else if d.requireOwner(d.Catalog().Object(oid)); oid == d.Catalog().Database {
		fail(pgerr.ObjectInUse, "cannot drop the currently open database")
	}
	if others := must(d.Exclude(oid)); others > 0 && len(n.Options) > 0 {
		unsupported("ending other connections by DROP DATABASE with FORCE")
	} else if others > 0 {
		check(pgerr.New(pgerr.ObjectInUse, `database "%s" is being accessed by other users`, n.Dbname).
			WithDetail("There are %d other sessions using the database.", others))
	}
	d.dropSilently(part{owner: oid})
}
