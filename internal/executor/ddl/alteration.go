package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/internal/executor/constraint"
	"github.com/txdb/txdb/internal/executor/table"
	"github.com/txdb/txdb/internal/pgerr"
	"github.com/txdb/txdb/internal/planner/bind"
	"github.com/txdb/txdb/internal/planner/deparse"
	"github.com/txdb/txdb/internal/sql/acl"
	"github.com/txdb/txdb/internal/sql/catalog"
	"github.com/txdb/txdb/internal/sql/types"
	"github.com/txdb/txdb/internal/txn"
)

// alteration is a change to one table's descriptor. finish compares the result
// with the stored descriptor, and brings the rows into line with it.
type alteration struct {
	runner
	table    *catalog.Relation
	creating bool
	// constraints and later wait until all columns are known.
	constraints []*pg.Constraint
	later       []func()
	// sequences are stored once their owner is.
	sequences []*catalog.Relation
	rewrite   bool
	using     map[int]*pg.Node
}

func (d runner) alter(oid catalog.OID, change func(*alteration)) {
	a := &alteration{runner: d, table: d.edit(oid)}
	change(a)
	a.finish()
}

func (a *alteration) finish() {
	r := a.table
	if a.creating { // its expressions and foreign keys may name the table itself
		a.put(r)
	}
	for _, f := range a.later {
		f()
	}
	rank := func(c *pg.Constraint) int {
		return slices.Index([]pg.ConstrType{pg.ConstrType_CONSTR_CHECK, pg.ConstrType_CONSTR_PRIMARY, pg.ConstrType_CONSTR_UNIQUE, pg.ConstrType_CONSTR_FOREIGN}, c.Contype)
	}
	slices.SortStableFunc(a.constraints, func(x, y *pg.Constraint) int { return rank(x) - rank(y) })
	for _, c := range a.constraints {
		a.addConstraint(c)
	}
	old := a.Catalog().Relation(r.OID)
	if !a.creating && (a.rewrite || clusteredKey(old) != clusteredKey(r)) {
		a.lock(r.OID, txn.AccessExclusive)
		a.renewStores(r)
	}
	a.put(r)
	for _, sequence := range a.sequences {
		a.put(sequence)
	}
	if a.creating {
		return
	}
	if r = a.Catalog().Relation(r.OID); r.Store != old.Store {
		must(a.Execute(must(bind.Rewrite(a.Context(), old, r, a.using)), nil, true))
	} else {
		a.verify(old, r)
	}
	for i := range r.ForeignKeys {
		fk := &r.ForeignKeys[i]
		if !fk.NotValid && !slices.ContainsFunc(old.ForeignKeys, func(was catalog.ForeignKey) bool { return was.OID == fk.OID && !was.NotValid }) {
			check(constraint.Validate(a.Host, r, fk))
		}
	}
}

func clusteredKey(r *catalog.Relation) catalog.OID {
	if key := r.PrimaryKey(); key != nil && key.Clustered() {
		return key.OID
	}
	return 0
}

// verify checks new constraints against the rows that stay where they are, and fills new indexes.
func (d runner) verify(old, r *catalog.Relation) {
	cat := d.Catalog()
	schema := cat.Schema(r.Parent).Name
	anyRow := func(condition string) bool {
		sql := "SELECT FROM " + cat.Qualified(r.Parent, r.Name) + " WHERE " + condition + " LIMIT 1"
		return len(must(d.Ask(constraint.Query{SQL: sql, Newest: true}))) > 0
	}
	for _, i := range r.LiveColumns() {
		c := &r.Columns[i]
		settled := i < len(old.Columns) && old.Columns[i].NotNull || i >= len(old.Columns) && c.Missing != nil
		if c.NotNull && !settled && anyRow(types.QuoteIdent(c.Name)+" IS NULL") {
			check(table.NullsFound(schema, r, c.Name))
		}
	}
	for _, c := range r.Checks {
		settled := slices.ContainsFunc(old.Checks, func(was catalog.Check) bool { return was.OID == c.OID && !was.NotValid })
		if !c.NotValid && !settled && must(d.Execute(must(bind.Breaking(d.Context(), r, c.Expr)), nil, true)) > 0 {
			check(table.CheckFailed(schema, r, c.Name))
		}
	}
	for _, ix := range r.Indexes {
		if !ix.Clustered() && !slices.Contains(old.Stores(), ix.Store) {
			must(d.Execute(must(bind.Backfill(d.Context(), r, ix.OID)), nil, true))
		}
	}
}

func (a *alteration) define(node *pg.Node, purpose bind.Purpose, position int) *catalog.Source {
	source, _, err := bind.DefineExpr(a.Context(), a.table, node, purpose, position)
	check(err)
	return source
}

// reparse returns another table's stored expression in today's names, to define it again.
func (d runner) reparse(r *catalog.Relation, source *catalog.Source, position int) *pg.Node {
	return must((&catalog.Source{SQL: must(deparse.Stored(d.Context(), r, source, position))}).Expr())
}

// The bits of the parser's TableLikeClause.Options.
const (
	likeComments = 1 << iota
	_
	likeConstraints
	likeDefaults
	likeGenerated
	likeIdentity
	likeIndexes
)

func (a *alteration) like(n *pg.TableLikeClause) {
	from, ix := a.find(n.Relation, txn.AccessShare, txn.Wait, a.holdersOf(acl.Select))
	if from == nil {
		check(a.undefined(n.Relation).At(n.Relation.Location))
	} else if ix != nil || from.Kind == catalog.KindSequence {
		fail(pgerr.WrongObjectType, `relation "%s" is invalid in LIKE clause`, n.Relation.Relname)
	}
	wants := func(option uint32) bool { return n.Options&option != 0 }
	for _, i := range from.LiveColumns() {
		was, position := from.Columns[i], len(a.table.Columns)
		c := appendColumn(a.table, was.Name, a.Catalog().Type(was.Type), was.Typmod)
		c.Collation = was.Collation
		if c.NotNull = was.NotNull; wants(likeComments) {
			c.Comment = was.Comment
		}
		switch {
		case was.Identity != "" && wants(likeIdentity):
			a.addIdentity(position, &pg.Constraint{GeneratedWhen: string(was.Identity)})
		case was.Generated && wants(likeGenerated):
			a.setGenerated(position, a.reparse(from, was.Default, i))
		case was.Default != nil && was.Identity == "" && !was.Generated && wants(likeDefaults):
			c.Default = was.Default
		}
	}
	for _, c := range from.Checks {
		if wants(likeConstraints) {
			a.constraints = append(a.constraints, &pg.Constraint{Contype: pg.ConstrType_CONSTR_CHECK, Conname: c.Name, RawExpr: a.reparse(from, c.Expr, -1)})
		}
	}
	for i := range from.Indexes {
		if wants(likeIndexes) {
			a.later = append(a.later, func() { a.copyIndex(from, from.Indexes[i]) })
		}
	}
}
