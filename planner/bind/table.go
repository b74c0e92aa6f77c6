package bind

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/types"
)

// newTable makes the columns for one use of a relation.
func (b *binder) newTable(r *catalog.Relation, alias string) *plan.Table {
	t := &plan.Table{Relation: r, Alias: alias, Types: make([]*types.Type, len(r.Columns))}
	if r.FileNode != 0 {
		b.addSystemColumns(t)
	}
	t.Ref = b.addColumn(plan.ColInfo{Name: "row", Qualifier: alias, Type: types.Bytea, Typmod: -1, Table: t, Position: -1})
	t.First = t.Ref + 1
	for i, c := range r.Columns {
		t.Types[i] = types.Unknown
		if !c.Dropped {
			t.Types[i] = b.Catalog.Type(c.Type)
		}
		b.addColumn(plan.ColInfo{
			Name: c.Name, Qualifier: alias, Type: t.Types[i], Typmod: c.Typmod, Collation: b.columnCollation(r, &r.Columns[i]),
			Table: t, Position: i,
		})
	}
	return t
}

// indexedTable is newTable with the indexes bound too.
func (b *binder) indexedTable(r *catalog.Relation, alias string) *plan.Table {
	t := b.newTable(r, alias)
	b.forStorage = true
	for i := range r.Indexes {
		if r.Indexes[i].State == catalog.IndexDead {
			continue
		}
		ix := &plan.Index{Index: &r.Indexes[i], Exprs: make([]*plan.Expr, len(r.Indexes[i].Keys))}
		for k, key := range ix.Keys {
			if key.Expr != nil {
				ix.Exprs[k] = b.resolveUnknown(b.storedExpr(t, key.Expr))
			} else {
				ix.Exprs[k] = b.columns.Ref(t.Col(key.Column))
			}
			if c := b.Catalog.Collation(key.Collation); c != nil {
				ix.Exprs[k] = ix.Exprs[k].WithCollation(c)
			}
			ix.Collators = append(ix.Collators, b.Catalog.KeyCollator(r, key, ix.Exprs[k].Collation()))
		}
		if ix.Predicate != nil {
			ix.Where = b.coerce(b.storedExpr(t, ix.Predicate), types.Bool)
		}
		ix.Terms = termKeys(ix)
		ix.RunsCode = b.Catalog.RunsStoredCode(ix.Index)
		ix.Outdated = isOutdated(ix)
		t.Indexed = append(t.Indexed, ix)
	}
	b.forStorage = false
	return t
}

// tableItem makes a FROM entry of a table's live columns.
func (b *binder) tableItem(t *plan.Table, name string) *fromItem {
	it := &fromItem{name: name, relation: t.Relation, table: t}
	for i, name := range b.columnNames(t.Relation) {
		if name != "" && !t.Columns[i].Dropped {
			it.columns = append(it.columns, column{name, t.Col(i), catalog.Use{OID: t.OID, Attnum: i + 1}})
		}
	}
	return it
}

// storedExpr binds one of a table's stored expressions to its columns.
func (b *binder) storedExpr(t *plan.Table, source *catalog.Source) *plan.Expr {
	return b.inTableDefinition(source, func(tree *pg.Node) *plan.Expr {
		return b.expr(&scope{items: []*fromItem{b.tableItem(t, source.Table)}}, tree)
	})
}

// inTableDefinition calls bind on the tree of a table's stored expression, under its recorded names and needing no privileges.
func (b *binder) inTableDefinition(source *catalog.Source, bind func(tree *pg.Node) *plan.Expr) *plan.Expr {
	tree, err := source.Expr()
	check(noLocation, err)
	defer b.enterDefinition(source)()
	wasExempt := b.exempt
	b.exempt = true
	e := bind(tree)
	b.exempt = wasExempt
	return e
}

// storedValue binds a column's default or generation expression, or returns nil if it has none.
func (b *binder) storedValue(t *plan.Table, position int) *plan.Expr {
	c := &t.Columns[position]
	if c.Default == nil || c.Dropped {
		return nil
	}
	e := b.storedExpr(t, c.Default)
	if c.Identity != "" { // its sequence needs no privilege
		e.Func = e.Func.Unchecked
	}
	defer b.enterDefinition(c.Default)() // a literal may name a relation
	return b.assign(e, c.Name, t.Types[position], c.Typmod, "default expression")
}

// defaultValue returns what DEFAULT stands for. A generated column is computed later, by the Target.
func (b *binder) defaultValue(t *plan.Table, position int) *plan.Expr {
	if t.Columns[position].Generated {
		return plan.Constant(t.Types[position], types.Null)
	}
	if e := b.storedValue(t, position); e != nil {
		return e
	}
	return b.typeDefault(t.Columns[position].Name, t.Types[position])
}

// target makes the columns of a table that is written, and binds its indexes, generated columns and checks to them.
func (b *binder) target(r *catalog.Relation, alias string) *plan.Target {
	t := &plan.Target{
		Table:      b.indexedTable(r, alias),
		Schema:     b.Catalog.Schema(r.Parent).Name,
		References: b.Catalog.ReferencesToRows(r),
	}
	for i, c := range r.Columns {
		if c.Generated && !c.Dropped {
			t.Generated = append(t.Generated, plan.Assignment{Col: t.Col(i), Expr: b.storedValue(t.Table, i)})
		}
	}
	for _, c := range r.Checks {
		t.Conditions = append(t.Conditions, b.coerce(b.storedExpr(t.Table, c.Expr), types.Bool))
	}
	return t
}
