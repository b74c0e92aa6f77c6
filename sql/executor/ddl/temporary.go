package ddl

import (
	"maps"
	"slices"
	"strconv"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

// Temporary is what a connection knows of its temporary objects.
type Temporary struct {
	// Schema names their schema, once one has been needed.
	Schema   string
	onCommit map[catalog.OID]pg.OnCommitAction
}

func (t *Temporary) remember(table catalog.OID, action pg.OnCommitAction) {
	if t.onCommit == nil {
		t.onCommit = map[catalog.OID]pg.OnCommitAction{}
	}
	t.onCommit[table] = action
}

func (d runner) temporarySchema() *catalog.Schema {
	if d.Restricted() { // it could hide a table from whoever started the operation
		fail(pgerr.InsufficientPrivilege, "cannot create temporary table within security-restricted operation")
	}
	if database := d.Catalog().Object(d.Catalog().Database); !d.user().May(acl.Temporary, database) {
		fail(pgerr.InsufficientPrivilege, `permission denied to create temporary tables in database "%s"`, database.Head().Name)
	}
	if d.Catalog().Temporary == 0 {
		header := catalog.Header{OID: d.newOID(), Parent: d.Catalog().Database, Owner: catalog.Superuser}
		header.Name = "pg_temp_" + strconv.FormatUint(uint64(header.OID), 10)
		d.Temporary().Schema = header.Name
		d.put(&catalog.Schema{Header: header, Temporary: true})
	}
	return d.Catalog().Schema(d.Catalog().Temporary)
}

// OnCommit empties or drops the temporary tables that asked for it.
func OnCommit(conn Conn) error {
	return run(conn, func(d runner) {
		actions := d.Temporary().onCommit
		for _, oid := range slices.Sorted(maps.Keys(actions)) {
			switch {
			case d.Catalog().Relation(oid) == nil:
				delete(actions, oid)
			case actions[oid] == pg.OnCommitAction_ONCOMMIT_DROP:
				d.dropSilently(part{owner: oid})
			case actions[oid] == pg.OnCommitAction_ONCOMMIT_DELETE_ROWS:
				d.requireEmptiedTogether(oid)
				d.lock(oid, txn.AccessExclusive)
				d.empty(oid)
			}
		}
	})
}

// requireEmptiedTogether refuses to empty a table at commit while one that refers to it keeps its rows.
func (d runner) requireEmptiedTogether(table catalog.OID) {
	for _, ref := range d.Catalog().ReferencesTo(table) {
		if action := d.Temporary().onCommit[ref.Child.OID]; action < pg.OnCommitAction_ONCOMMIT_DELETE_ROWS {
			pgerr.Raise(pgerr.New(pgerr.FeatureNotSupported, "unsupported ON COMMIT and foreign key combination").
				WithDetail(`Table "%s" references "%s", but they do not have the same ON COMMIT setting.`,
					ref.Child.Name, d.Catalog().Relation(table).Name))
		}
	}
}

// DropTemporary drops the connection's temporary objects. With schema, their schema goes too.
func DropTemporary(conn Conn, schema bool) error {
	return run(conn, func(d runner) {
		oid := d.Catalog().Temporary
		if oid != 0 && schema {
			d.dropSilently(part{owner: oid})
		} else if oid != 0 {
			d.dropSilently(d.children(oid)...)
		}
	})
}

// DropAbandoned drops the temporary schemas that a crash left behind. No other connection may exist.
func DropAbandoned(conn Conn) error {
	return run(conn, func(d runner) {
		for _, schema := range d.Catalog().Schemas() {
			if schema.Temporary {
				d.dropSilently(part{owner: schema.OID})
			}
		}
	})
}
