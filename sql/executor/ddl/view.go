package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/parser"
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
	view.Options = nil
	setViewOptions(view, append(slices.Clip(n.Options), checkOptionOf(n)...))
	d.putView(view)
}

func (d runner) putView(view *catalog.Relation) {
	d.put(view)
	if bind.CheckOption(view) != "" && bind.CheckUpdatable(d.Context(), view) != nil {
		fail(pgerr.FeatureNotSupported, "WITH CHECK OPTION is supported only on automatically updatable views")
	}
}

// checkOptionOf returns WITH CHECK OPTION, if it is given, as an option.
func checkOptionOf(n *pg.ViewStmt) []*pg.Node {
	switch n.WithCheckOption {
	case pg.ViewCheckOption_LOCAL_CHECK_OPTION:
		return []*pg.Node{pg.MakeSimpleDefElemNode("check_option", pg.MakeStrNode("local"), -1)}
	case pg.ViewCheckOption_CASCADED_CHECK_OPTION:
		return []*pg.Node{pg.MakeSimpleDefElemNode("check_option", pg.MakeStrNode("cascaded"), -1)}
	}
	return nil
}

func setViewOptions(view *catalog.Relation, options []*pg.Node) {
	given := map[string]bool{}
	for _, node := range options {
		name, value := node.GetDefElem().Defname, optionText(node.GetDefElem())
		switch name {
		case catalog.SecurityInvoker, catalog.SecurityBarrier:
			if _, ok := types.ParseBool(value); !ok {
				fail(pgerr.InvalidParameterValue, `invalid value for boolean option "%s": %s`, name, value)
			}
		case "check_option":
			if value != "local" && value != "cascaded" {
				fail(pgerr.InvalidParameterValue, `invalid value for enum option "check_option": %s`, value)
			}
		default:
			fail(pgerr.InvalidParameterValue, `unrecognized parameter "%s"`, name)
		}
		if given[name] {
			fail(pgerr.InvalidParameterValue, `parameter "%s" specified more than once`, name)
		}
		given[name] = true
		view.Options = append(withoutOption(view.Options, name), name+"="+value)
	}
}

// alterView takes a copy of a view through the subcommands of ALTER VIEW, apart from OWNER TO.
func (d runner) alterView(view *catalog.Relation, commands []*pg.Node) {
	d.lock(view.OID, txn.AccessExclusive)
	for _, node := range commands {
		switch n := node.GetAlterTableCmd(); n.Subtype {
		case pg.AlterTableType_AT_ChangeOwner:
		case pg.AlterTableType_AT_SetRelOptions:
			setViewOptions(view, n.Def.GetList().Items)
		case pg.AlterTableType_AT_ResetRelOptions:
			for _, option := range n.Def.GetList().Items {
				view.Options = withoutOption(view.Options, option.GetDefElem().Defname)
			}
		case pg.AlterTableType_AT_ColumnDefault:
			(&alteration{runner: d, table: view}).setDefault(column(view, n.Name), n.Def)
		default:
			pgerr.Raise(errActionOn(view, n))
		}
	}
	d.putView(view)
}

func errActionOn(r *catalog.Relation, n *pg.AlterTableCmd) *pgerr.Error {
	return pgerr.New(pgerr.WrongObjectType, `ALTER action %s cannot be performed on relation "%s"`, parser.ActionName(n), r.Name).
		WithDetail("This operation is not supported for %ss.", r.Kind.Noun())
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
