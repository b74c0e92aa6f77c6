package ddl

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/planner/deparse"
	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

// alteration is a change to one table's descriptor.
type alteration struct {
	runner
	table *catalog.Relation
	// rows is nil for a table that is being created.
	rows *rowChanges
	// constraints and later wait until all columns are known.
	constraints []*pg.Constraint
	later       []func()
	// sequences are stored once their owner is.
	sequences []*catalog.Relation
	// declared, for a table that is being created, holds the inherited columns that its statement mentions.
	declared map[int]declaration
}

func (a *alteration) creating() bool { return a.rows == nil }

// alter changes a table's descriptor, those of its descendants, and then, unless ALTER TABLE has postponed that, their rows.
func (d runner) alter(oid catalog.OID, change func(*alteration)) {
	a := &alteration{runner: d, table: d.edit(oid), rows: d.postponed.of(oid)}
	before := d.Catalog().Relation(oid)
	isPostponed := a.rows != nil
	if !isPostponed {
		a.rows = newRowChanges(before)
	}
	change(a)
	a.finish()
	withRows := d
	withRows.postponed = a.rows
	withRows.propagate(before)
	if !isPostponed {
		d.changeRows(a.rows)
	}
}

// finish stores the descriptor.
func (a *alteration) finish() {
	if a.creating() { // its expressions and foreign keys may name the table itself
		a.put(a.table)
	}
	for _, f := range a.later {
		f()
	}
	a.addConstraints()
	if a.table.IsPartitioned() {
		a.checkPartitioned()
	}
	a.put(a.table)
	for _, sequence := range a.sequences {
		a.put(sequence)
	}
}

func (a *alteration) define(node *pg.Node, purpose bind.Purpose, position int) *catalog.Source {
	source, _, err := bind.DefineExpr(a.Context(), a.table, node, purpose, position)
	pgerr.Check(err)
	return source
}

// reparse returns a stored expression with the present names and with its literals' types, to define it again.
func (d runner) reparse(r *catalog.Relation, source *catalog.Source, position int) *pg.Node {
	return pgerr.Must((&catalog.Source{SQL: pgerr.Must(deparse.Stored(d.Context(), r, source, position))}).Expr())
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
		pgerr.Raise(a.undefined(n.Relation).At(n.Relation.Location))
	}
	if ix != nil || from.Kind == catalog.KindSequence {
		fail(pgerr.WrongObjectType, `relation "%s" is invalid in LIKE clause`, n.Relation.Relname)
	}
	wants := func(option uint32) bool { return n.Options&option != 0 }
	for _, i := range from.LiveColumns() {
		was := from.Columns[i]
		position := a.declareColumn(was.Name, a.Catalog().Type(was.Type), was.Typmod, was.Collation)
		c := &a.table.Columns[position]
		c.NotNull = c.NotNull || was.NotNull
		if wants(likeComments) {
			c.Comment = was.Comment
		}
		switch {
		case was.Identity != "" && wants(likeIdentity):
			a.noteDeclared(position, pg.ConstrType_CONSTR_IDENTITY)
			a.addIdentity(position, &pg.Constraint{GeneratedWhen: string(was.Identity)})
		case was.Generated && wants(likeGenerated):
			a.noteDeclared(position, pg.ConstrType_CONSTR_GENERATED)
			a.setGenerated(position, a.reparse(from, was.Default, i))
		case was.Default != nil && was.Identity == "" && !was.Generated && wants(likeDefaults):
			a.noteDeclared(position, pg.ConstrType_CONSTR_DEFAULT)
			c.Default = was.Default
		}
	}
	for _, c := range from.Checks {
		if wants(likeConstraints) {
			a.constraints = append(a.constraints, &pg.Constraint{
				Contype: pg.ConstrType_CONSTR_CHECK, Conname: c.Name, RawExpr: a.reparse(from, c.Expr, -1), IsNoInherit: c.NoInherit,
			})
		}
	}
	for i := range from.Indexes {
		if wants(likeIndexes) {
			a.later = append(a.later, func() { a.copyIndex(from, from.Indexes[i]) })
		}
	}
}
