package ddl

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func (d runner) createTable(n *pg.CreateStmt) {
	if n.OfTypename != nil {
		unsupported("a typed table")
	}
	r := d.newRelation(n.Relation, catalog.KindTable, false, n.IfNotExists)
	if r == nil {
		return
	}
	d.configure(r, n.Options, n.Oncommit, n.Tablespacename, n.AccessMethod)
	a := &alteration{runner: d, table: r, declared: map[int]declaration{}}
	for _, parent := range n.InhRelations {
		a.addParent(parent.GetRangeVar(), n.Partbound)
	}
	if n.Partspec != nil {
		a.later = append(a.later, func() { a.partitionBy(n.Partspec) })
	}
	a.later = append(a.later, a.inheritDefinitions)
	for _, element := range n.TableElts {
		switch e := element.Node.(type) {
		case *pg.Node_ColumnDef:
			a.addColumn(e.ColumnDef)
		case *pg.Node_Constraint:
			a.constraints = append(a.constraints, e.Constraint)
		case *pg.Node_TableLikeClause:
			a.like(e.TableLikeClause)
		}
	}
	a.finish()
	d.joined(r)
}

// configure applies the trailing clauses of CREATE TABLE, and gives the table its file node.
func (d runner) configure(r *catalog.Relation, options []*pg.Node, onCommit pg.OnCommitAction, tablespace, method string) {
	requireHeap(method)
	requireDefaultTablespace(tablespace)
	d.setOptions(r, options)
	r.FileNode = d.newOID()
	if onCommit > pg.OnCommitAction_ONCOMMIT_NOOP {
		if !r.Temporary {
			fail(pgerr.InvalidTableDefinition, "ON COMMIT can only be used on temporary tables")
		}
		d.Temporary().remember(r.OID, onCommit)
	}
}

// resultColumns makes columns for a query's outputs, the first few renamed.
func resultColumns(s *plan.Statement, aliases []*pg.Node, tooMany string) []catalog.Column {
	if len(aliases) > len(s.Names) {
		fail(pgerr.SyntaxError, "%s", tooMany)
	}
	r := &catalog.Relation{}
	for i, name := range append(bind.Strings(aliases), s.Names[len(aliases):]...) {
		info := s.Columns.Info[s.Output[i]]
		column := appendColumn(r, name, info.Type, info.Typmod)
		if !info.Collation.IsDetermined() {
			pgerr.Raise(pgerr.New(pgerr.IndeterminateCollation, `no collation was derived for column "%s" with collatable type %s`,
				name, info.Type).WithHint("Use the COLLATE clause to set the collation explicitly."))
		}
		column.Collation = catalog.CollationRef(info.Type, info.Collation)
	}
	return r.Columns
}

// maxColumns is PostgreSQL's limit for one table.
const maxColumns = 1600

func appendColumn(r *catalog.Relation, name string, t *types.Type, typmod int32) *catalog.Column {
	switch {
	case r.ColumnIndex(name) >= 0:
		fail(pgerr.DuplicateColumn, `column "%s" specified more than once`, name)
	case len(r.Columns) >= maxColumns:
		fail(pgerr.TooManyColumns, "tables can have at most %d columns", maxColumns)
	}
	requireNoSystemName(r, name)
	requireStorable(name, t)
	r.Columns = append(r.Columns, catalog.Column{Name: name, Type: t.OID, Typmod: typmod})
	return &r.Columns[len(r.Columns)-1]
}

func requireNoSystemName(r *catalog.Relation, column string) {
	if r.FileNode != 0 && bind.IsSystemColumn(column) {
		fail(pgerr.DuplicateColumn, `column name "%s" conflicts with a system column name`, column)
	}
}

func requireStorable(column string, t *types.Type) {
	if t.Category == types.RecordType.Category || t == types.Unknown {
		fail(pgerr.InvalidTableDefinition, `column "%s" has pseudo-type %s`, column, t)
	}
	requireLasting(t)
}

// CreateTableAs makes a table from a query. filled is false if it ran no query.
func CreateTableAs(
	conn Conn, n *pg.CreateTableAsStmt, paramTypes []*types.Type, params []types.Value,
) (rows int64, filled bool, err error) {
	err = run(conn, func(d runner) {
		var query *plan.Statement
		pgerr.Check(d.Bind(func(ctx bind.Context) (err error) {
			query, err = bind.Statement(ctx, n.Query, paramTypes)
			return err
		}))
		into := n.Into
		r := d.newRelation(into.Rel, catalog.KindTable, false, n.IfNotExists)
		if r == nil {
			return
		}
		d.configure(r, into.Options, into.OnCommit, into.TableSpaceName, into.AccessMethod)
		r.Columns = resultColumns(query, into.ColNames, "too many column names were specified")
		d.put(r)
		defer d.Occupy(r.OID, true)()
		if !into.SkipData {
			insert := pgerr.Must(bind.Into(d.Context(), query, r))
			rows = pgerr.Must(d.Execute(insert, params, false))
			filled = true
		}
	})
	return rows, filled, err
}
