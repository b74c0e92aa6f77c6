package ddl

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

func (d runner) createTable(n *pg.CreateStmt) {
	switch {
	case n.Partspec != nil || n.Partbound != nil:
		unsupported("partitioning")
	case len(n.InhRelations) > 0:
		unsupported("table inheritance")
	case n.OfTypename != nil:
		unsupported("a typed table")
	}
	r := d.newRelation(n.Relation, catalog.KindTable, false, n.IfNotExists)
	if r == nil {
		return
	}
	d.configure(r, n.Options, n.Oncommit, n.Tablespacename, n.AccessMethod)
	a := &alteration{runner: d, table: r}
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
}

// configure applies the trailing clauses of CREATE TABLE, and gives the table its store.
func (d runner) configure(r *catalog.Relation, options []*pg.Node, onCommit pg.OnCommitAction, tablespace, method string) {
	if method != "" && method != "heap" {
		fail(pgerr.UndefinedObject, `access method "%s" does not exist`, method)
	}
	requireDefaultTablespace(tablespace)
	d.setOptions(r, options)
	r.Store = d.newOID()
	if onCommit > pg.OnCommitAction_ONCOMMIT_NOOP {
		if !r.Temporary {
			fail(pgerr.InvalidTableDefinition, "ON COMMIT can only be used on temporary tables")
		}
		d.Temporary().remember(r.OID, onCommit)
	}
}

func requireDefaultTablespace(name string) {
	if name != "" && name != "pg_default" {
		fail(pgerr.UndefinedObject, `tablespace "%s" does not exist`, name)
	}
}

func optionText(o *pg.DefElem) string {
	switch v := o.Arg.GetNode().(type) {
	case nil:
		return "true"
	case *pg.Node_Integer:
		return strconv.Itoa(int(v.Integer.Ival))
	case *pg.Node_Float:
		return v.Float.Fval
	case *pg.Node_Boolean:
		return strconv.FormatBool(v.Boolean.Boolval)
	case *pg.Node_TypeName:
		return strings.Join(bind.Strings(v.TypeName.Names), ".")
	}
	return o.Arg.GetString_().GetSval()
}

// tuningOptions start the names of PostgreSQL's storage parameters that change no result.
var tuningOptions = []string{"fillfactor", "autovacuum_", "parallel_workers", "toast_tuple_target", "vacuum_", "log_autovacuum_", "deduplicate_items"}

func requireTuning(o *pg.DefElem) {
	name, value := o.Defname, optionText(o)
	if name == "oids" {
		if on, err := types.Bool.Parse(types.DefaultStyle(), value); err != nil || on.Bool() {
			fail(pgerr.FeatureNotSupported, "tables declared WITH OIDS are not supported")
		}
		return
	}
	if n, err := strconv.Atoi(value); name == "fillfactor" && (err != nil || n < 10 || n > 100) {
		pgerr.Check(pgerr.New(pgerr.InvalidParameterValue, `value %s out of bounds for option "fillfactor"`, value).WithDetail(`Valid values are between "10" and "100".`))
	}
	if !slices.ContainsFunc(tuningOptions, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
		fail(pgerr.InvalidParameterValue, `unrecognized parameter "%s"`, name)
	}
}

func withoutOption(options []string, name string) []string {
	return slices.DeleteFunc(options, func(o string) bool { return strings.HasPrefix(o, name+"=") })
}

func (d runner) setOptions(r *catalog.Relation, options []*pg.Node) {
	for _, node := range options {
		name, value := node.GetDefElem().Defname, optionText(node.GetDefElem())
		if name == "shard" {
			shard, err := strconv.Atoi(value)
			if err != nil || shard < 0 || shard >= d.Shards() {
				pgerr.Check(pgerr.New(pgerr.InvalidParameterValue, `value %s out of bounds for option "shard"`, value).
					WithDetail(`Valid values are between "0" and "%d".`, d.Shards()-1))
			}
			r.Shard = &shard
		} else if requireTuning(node.GetDefElem()); name == "oids" {
			continue
		}
		r.Options = append(withoutOption(r.Options, name), name+"="+value)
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
		column.Collation = info.Collation.Name()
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
	case r.Kind == catalog.KindTable && bind.IsSystemColumn(name):
		fail(pgerr.DuplicateColumn, `column name "%s" conflicts with a system column name`, name)
	}
	requireStorable(name, t)
	r.Columns = append(r.Columns, catalog.Column{Name: name, Type: t.OID, Typmod: typmod})
	return &r.Columns[len(r.Columns)-1]
}

func requireStorable(column string, t *types.Type) {
	if t.Category == types.RecordType.Category || t == types.Unknown {
		fail(pgerr.InvalidTableDefinition, `column "%s" has pseudo-type %s`, column, t)
	}
}

// CreateTableAs makes a table from a query. filled is false if it ran no query.
func CreateTableAs(conn Conn, n *pg.CreateTableAsStmt, paramTypes []*types.Type, params []types.Value) (rows int64, filled bool, err error) {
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
		if !into.SkipData {
			rows, filled = pgerr.Must(d.Execute(pgerr.Must(bind.Into(d.Context(), query, r)), params, false)), true
		}
	})
	return rows, filled, err
}

func (d runner) truncate(n *pg.TruncateStmt) {
	var tables []catalog.OID
	for _, name := range n.Relations {
		if oid := d.relation(name.GetRangeVar(), catalog.KindTable, txn.AccessExclusive, d.holdersOf(acl.Truncate)).OID; !slices.Contains(tables, oid) {
			tables = append(tables, oid)
		}
	}
	for i := 0; i < len(tables); i++ {
		for _, reference := range d.Catalog().ReferencesTo(tables[i]) {
			child := reference.Child
			if slices.Contains(tables, child.OID) {
				continue
			} else if n.Behavior != pg.DropBehavior_DROP_CASCADE {
				pgerr.Check(pgerr.New(pgerr.FeatureNotSupported, "cannot truncate a table referenced in a foreign key constraint").
					WithDetail(`Table "%s" references "%s".`, child.Name, d.Catalog().Relation(tables[i]).Name).
					WithHint(`Truncate table "%s" at the same time, or use TRUNCATE ... CASCADE.`, child.Name))
			}
			d.require(acl.Truncate, child.OID)
			d.lock(child.OID, txn.AccessExclusive)
			d.notice(pgerr.SuccessfulCompletion, `truncate cascades to table "%s"`, child.Name)
			tables = append(tables, child.OID)
		}
	}
	for _, oid := range tables {
		d.empty(oid)
		if !n.RestartSeqs {
			continue
		}
		for _, owned := range d.ownedSequences(catalog.Use{OID: oid}) {
			d.requireOwner(owned)
			d.lock(owned.OID, txn.AccessExclusive)
			r := d.edit(owned.OID)
			r.Sequence.Counter = d.newOID()
			d.put(r)
		}
	}
}

func (d runner) empty(table catalog.OID) {
	r := d.edit(table)
	d.renewStores(r)
	d.put(r)
}
