package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/constraint"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// rowChanges is what must be done to a table's rows, beyond what a comparison of its descriptors shows.
type rowChanges struct {
	// before describes the rows as they are stored.
	before  *catalog.Relation
	rewrite bool
	// using has the columns whose type was altered, each with its USING or nil.
	using map[int]*pg.Node
	// added has each new column as it was added. A default that is set afterwards is not for existing rows.
	added map[int]catalog.Column
	// generate marks the generated columns to compute. The others keep their values.
	generate map[int]bool
	// family is shared with the changes of the table's descendants.
	family *familyChanges
}

// familyChanges holds the rowChanges of a table and its descendants, in the order in which they were begun.
type familyChanges struct {
	ordered []*rowChanges
	byTable map[catalog.OID]*rowChanges
}

func newRowChanges(before *catalog.Relation) *rowChanges {
	return (&familyChanges{byTable: map[catalog.OID]*rowChanges{}}).add(before)
}

func (f *familyChanges) add(before *catalog.Relation) *rowChanges {
	c := &rowChanges{before: before, using: map[int]*pg.Node{}, added: map[int]catalog.Column{}, generate: map[int]bool{}, family: f}
	f.ordered = append(f.ordered, c)
	f.byTable[before.OID] = c
	return c
}

// of returns the changes of a table in the same family, or nil. c may be nil.
func (c *rowChanges) of(table catalog.OID) *rowChanges {
	if c == nil {
		return nil
	}
	return c.family.byTable[table]
}

// including is of for a table that joins the family if it is not yet in it.
func (c *rowChanges) including(r *catalog.Relation) *rowChanges {
	if known := c.of(r.OID); known != nil {
		return known
	}
	return c.family.add(r)
}

func (c *rowChanges) retyped(position int) bool {
	_, ok := c.using[position]
	return ok
}

// recomputed reports whether a column's values may have changed.
func (c *rowChanges) recomputed(position int) bool {
	return c.generate[position] || c.retyped(position)
}

// changeRows brings the rows of a table and its descendants into line with their present descriptors, and checks their new constraints.
func (d runner) changeRows(top *rowChanges) {
	for _, changes := range top.family.ordered {
		before := changes.before
		if r := d.Catalog().Relation(before.OID); changes.rewrite || clusteredKey(before) != clusteredKey(r) {
			d.rewrite(changes)
		} else {
			d.verify(before, r)
		}
	}
	for _, changes := range top.family.ordered { // last, as a foreign key may read any of the tables
		d.validateForeignKeys(changes)
	}
}

func (d runner) validateForeignKeys(changes *rowChanges) {
	before := changes.before
	r := d.Catalog().Relation(before.OID)
	references := d.foreignKeysOn(r.OID, changes.recomputed)
	for i := range r.ForeignKeys {
		fk := &r.ForeignKeys[i]
		alreadyChecked := slices.ContainsFunc(before.ForeignKeys, func(was catalog.ForeignKey) bool {
			return was.OID == fk.OID && !was.NotValid
		})
		listed := slices.ContainsFunc(references, func(ref catalog.Reference) bool { return ref.Key.OID == fk.OID })
		if !alreadyChecked && !listed {
			references = append(references, catalog.Reference{Child: r, Key: fk})
		}
	}
	for _, ref := range references {
		if !ref.Key.NotValid && !ref.Child.IsPartitioned() { // each partition has its part of the key
			pgerr.Check(constraint.Validate(d.Conn, ref.Child, ref.Key))
		}
	}
}

// runOnNewest runs a statement just bound over the newest committed rows, and returns its row count.
func (d runner) runOnNewest(s *plan.Statement, bindErr error) int64 {
	pgerr.Check(bindErr)
	return pgerr.Must(d.Execute(s, nil, true))
}

// clusteredKey returns the index that a table's rows are stored by, or zero.
func clusteredKey(r *catalog.Relation) catalog.OID {
	if key := r.PrimaryKey(); key != nil && key.Clustered() {
		return key.OID
	}
	return 0
}

// rewrite copies the rows to new file nodes, which checks them.
func (d runner) rewrite(changes *rowChanges) {
	defer d.Occupy(changes.before.OID, false)()
	d.lock(changes.before.OID, txn.AccessExclusive)
	r := d.edit(changes.before.OID)
	outdated := d.hasOutdatedColumns(r) // the new file node is recorded as filled by the present rules
	d.renewFileNodes(r)
	d.put(r)
	target := d.Catalog().Relation(r.OID).Clone()
	for i := range target.Columns {
		c := &target.Columns[i]
		changes.generate[i] = changes.generate[i] || c.Generated && outdated
		c.Generated = changes.generate[i]
		if added, ok := changes.added[i]; ok && !c.Generated {
			c.Default = added.Default
			c.Identity = added.Identity
		}
	}
	statement := pgerr.Must(bind.Rewrite(d.Context(), changes.before, target, changes.using))
	defer d.asOwner(r, d.presentSearchPath())()
	d.runOnNewest(statement, nil)
}

// verify fills new indexes, and checks new constraints against the rows that stay where they are.
func (d runner) verify(old, r *catalog.Relation) {
	for _, ix := range r.Indexes { // first, since the searches below may use them
		if !ix.Clustered() && ix.Valid() && !slices.Contains(old.FileNodes(), ix.FileNode) {
			d.backfill(r, &ix)
		}
	}
	if r.IsPartitioned() {
		return
	}
	defer d.Occupy(r.OID, true)()
	cat := d.Catalog()
	schema := cat.Schema(r.Parent).Name
	for _, i := range r.LiveColumns() {
		c := &r.Columns[i]
		alreadyChecked := i < len(old.Columns) && old.Columns[i].NotNull || i >= len(old.Columns) && c.Missing != nil
		if !c.NotNull || alreadyChecked {
			continue
		}
		sql := "SELECT FROM ONLY " + cat.Qualified(r.Parent, r.Name) + " WHERE " + types.QuoteIdent(c.Name) + " IS NULL LIMIT 1"
		if len(pgerr.Must(d.Query(constraint.Query{SQL: sql, Newest: true}))) > 0 {
			pgerr.Raise(table.NullsFound(schema, r, c.Name))
		}
	}
	for _, c := range r.Checks {
		alreadyChecked := slices.ContainsFunc(old.Checks, func(was catalog.Check) bool {
			return was.OID == c.OID && !was.NotValid && was.Expr.SQL == c.Expr.SQL
		})
		if !c.NotValid && !alreadyChecked && d.runOnNewest(bind.Breaking(d.Context(), r, c.Expr)) > 0 {
			pgerr.Raise(table.CheckFailed(schema, r, c.Name))
		}
	}
}
