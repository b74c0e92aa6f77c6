package ddl

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func requireSchemaName(name string) {
	if strings.HasPrefix(name, "pg_") {
		pgerr.Raise(pgerr.New(pgerr.ReservedName, `unacceptable schema name "%s"`, name).
			WithDetail(`The prefix "pg_" is reserved for system schemas.`))
	}
}

func (d runner) createSchema(n *pg.CreateSchemaStmt) {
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
	if len(n.SchemaElts) > 0 {
		d.createInSchema(name, owner.OID, n.SchemaElts)
	}
}

// createInSchema runs the statements inside CREATE SCHEMA as the schema's owner, with the schema first in the search path.
func (d runner) createInSchema(schema string, owner catalog.OID, elements []*pg.Node) {
	searchPath := types.QuoteIdent(schema)
	for _, oid := range d.Catalog().Named {
		searchPath += ", " + types.QuoteIdent(d.Catalog().Schema(oid).Name)
	}
	defer pgerr.Must(d.ActAs(owner, searchPath))()
	var passes [6][]*pg.Node
	for _, element := range elements {
		element = proto.Clone(element).(*pg.Node)
		pass, name := schemaElement(element)
		passes[pass] = append(passes[pass], element)
		if name == nil {
			continue
		}
		if name.Schemaname != "" && name.Schemaname != schema {
			fail(pgerr.InvalidSchemaDefinition, "CREATE specifies a schema (%s) different from the one being created (%s)",
				name.Schemaname, schema)
		}
		name.Schemaname = schema
	}
	for _, element := range slices.Concat(passes[:]...) {
		_, create := Prepare(element)
		pgerr.Check(create(d.Conn))
	}
}

// schemaElement returns when a statement inside CREATE SCHEMA runs, and the relation that it makes or is about, if any.
func schemaElement(node *pg.Node) (pass int, _ *pg.RangeVar) {
	switch n := node.Node.(type) {
	case *pg.Node_CreateSeqStmt:
		return 0, n.CreateSeqStmt.Sequence
	case *pg.Node_CreateStmt:
		return 1, n.CreateStmt.Relation
	case *pg.Node_ViewStmt:
		return 2, n.ViewStmt.View
	case *pg.Node_IndexStmt:
		return 3, n.IndexStmt.Relation
	case *pg.Node_CreateTrigStmt:
		return 4, n.CreateTrigStmt.Relation
	}
	return 5, nil // GRANT
}

func (d runner) requireNoBlock(command string) {
	if d.InTransactionBlock() {
		fail(pgerr.ActiveSQLTransaction, "%s cannot run inside a transaction block", command)
	}
}
