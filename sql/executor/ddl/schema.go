package ddl

import (
	"cmp"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
)

func requireSchemaName(name string) {
	if strings.HasPrefix(name, "pg_") {
		pgerr.Raise(pgerr.New(pgerr.ReservedName, `unacceptable schema name "%s"`, name).
			WithDetail(`The prefix "pg_" is reserved for system schemas.`))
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
	requireSchemaName(name)
	if d.Catalog().FindSchema(name) != 0 {
		d.raiseOrSkip(n.IfNotExists, alreadyExists(catalog.Name{Class: catalog.SchemaNames, Name: name}))
		return
	}
	d.put(&catalog.Schema{Header: catalog.Header{OID: d.newOID(), Parent: d.Catalog().Database, Name: name, Owner: owner.OID}})
}

func (d runner) requireNoBlock(command string) {
	if d.InTransactionBlock() {
		fail(pgerr.ActiveSQLTransaction, "%s cannot run inside a transaction block", command)
	}
}
