package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

func (d runner) createView(n *pg.ViewStmt) {
	if n.View.Relpersistence == unloggedPersistence {
		fail(pgerr.SyntaxError, "views cannot be unlogged because they do not have storage")
	}
	var source *catalog.Source
	var query *plan.Statement
	pgerr.Check(d.Bind(func(ctx bind.Context) (err error) {
		source, query, err = bind.DefineView(ctx, n.Query)
		return err
	}))
	temporary := slices.ContainsFunc(query.Locks, func(l plan.RelationLock) bool { return l.Relation.Temporary })
	if temporary && n.View.Relpersistence != temporaryPersistence {
		d.notice(pgerr.SuccessfulCompletion, `view "%s" will be a temporary view`, n.View.Relname)
	}
	columns := resultColumns(query, n.Aliases, "CREATE VIEW specifies more column names than columns")
	name := &pg.RangeVar{Schemaname: d.creationSchema(n.View, temporary).Name, Relname: n.View.Relname}
	var view *catalog.Relation
	if n.Replace {
		if old, _ := d.find(name, txn.AccessExclusive, txn.Wait, d.ownerOnly); old != nil {
			view = d.edit(d.relation(name, catalog.KindView, txn.AccessExclusive, d.ownerOnly).OID)
			d.requireCompatibleColumns(view.Columns, columns)
		}
	}
	if view == nil {
		view = d.newRelation(n.View, catalog.KindView, temporary, false)
	}
	view.Query = source
	view.Columns = append(view.Columns, columns[len(view.Columns):]...)
	view.Options = viewOptions(n)
	d.put(view)
	if bind.CheckOption(view) != "" && bind.CheckUpdatable(d.Context(), view) != nil {
		fail(pgerr.FeatureNotSupported, "WITH CHECK OPTION is supported only on automatically updatable views")
	}
}

// viewOptions returns the options that a view can have: security_invoker and its check option.
func viewOptions(n *pg.ViewStmt) (options []string) {
	var option string
	switch n.WithCheckOption {
	case pg.ViewCheckOption_LOCAL_CHECK_OPTION:
		option = "local"
	case pg.ViewCheckOption_CASCADED_CHECK_OPTION:
		option = "cascaded"
	}
	for _, node := range n.Options {
		o := node.GetDefElem()
		switch o.Defname {
		case catalog.SecurityInvoker:
			pgerr.Must(types.Bool.Parse(types.DefaultStyle(), optionText(o)))
			options = append(withoutOption(options, o.Defname), o.Defname+"="+optionText(o))
		case "check_option":
			if option != "" {
				fail(pgerr.InvalidParameterValue, `parameter "check_option" specified more than once`)
			}
			option = optionText(o)
			if option != "local" && option != "cascaded" {
				fail(pgerr.InvalidParameterValue, `invalid value for enum option "check_option": %s`, option)
			}
		default:
			unsupported(`view option "%s"`, o.Defname)
		}
	}
	if option == "" {
		return options
	}
	return append(options, "check_option="+option)
}

func (d runner) requireCompatibleColumns(old, columns []catalog.Column) {
	if len(columns) < len(old) {
		fail(pgerr.InvalidTableDefinition, "cannot drop columns from view")
	}
	for i, was := range old {
		if c := columns[i]; c.Name != was.Name {
			pgerr.Raise(pgerr.New(pgerr.InvalidTableDefinition, `cannot change name of view column "%s" to "%s"`, was.Name, c.Name).
				WithHint("Use ALTER VIEW ... RENAME COLUMN ... to change name of view column instead."))
		} else if c.Type != was.Type || c.Typmod != was.Typmod {
			fail(pgerr.InvalidTableDefinition, `cannot change data type of view column "%s" from %s to %s`,
				was.Name, d.Catalog().Type(was.Type).Format(was.Typmod), d.Catalog().Type(c.Type).Format(c.Typmod))
		}
		had, has := d.Catalog().ColumnCollation(&was), d.Catalog().ColumnCollation(&columns[i])
		// The first release recorded no collations for a view.
		if !had.Same(has) && (was.Collation != "" || has.Collator().Ordering() != nil) {
			fail(pgerr.InvalidTableDefinition, `cannot change collation of view column "%s" from "%s" to "%s"`,
				was.Name, had.Name, has.Name)
		}
	}
}
