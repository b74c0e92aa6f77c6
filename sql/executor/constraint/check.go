package constraint

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// side is a table and the columns that a constraint involves.
type side struct {
	catalog *catalog.Path
	*catalog.Relation
	columns []int
}

// name returns the table for a FROM clause. A constraint covers partitions, but not tables that inherit.
func (s side) name() string {
	if s.IsPartitioned() {
		return s.catalog.Qualified(s.Parent, s.Name)
	}
	return "ONLY " + s.catalog.Qualified(s.Parent, s.Name)
}

func (s side) schema() string { return s.catalog.Schema(s.Parent).Name }

func (s side) types() []*types.Type {
	ts := make([]*types.Type, len(s.columns))
	for i, position := range s.columns {
		ts[i] = s.catalog.Type(s.Columns[position].Type).Underlying()
	}
	return ts
}

// each joins what term makes of each quoted column name and its number, from 1.
func (s side) each(separator string, term func(column string, n int) string) string {
	terms := s.ColumnNames(s.columns)
	for i, name := range terms {
		terms[i] = term(types.QuoteIdent(name), i+1)
	}
	return strings.Join(terms, separator)
}

// check is an event with its constraint looked up.
type check struct {
	table.Event
	conn          Conn
	constraint    *catalog.Constraint
	index         *catalog.Index
	key           *catalog.ForeignKey
	child, parent side
	building      bool
	batch         *batch // of a firing that is not deferred
	foundParent   bool   // set by run
	probes        *probeCache
}

func newForeignKeyCheck(conn Conn, child *catalog.Relation, fk *catalog.ForeignKey) *check {
	cat := conn.Catalog()
	return &check{
		conn: conn, constraint: &fk.Constraint, key: fk, child: side{cat, child, fk.Columns},
		parent: side{cat, cat.Relation(fk.Parent), fk.ParentColumns},
	}
}

func (c *check) action() catalog.Action {
	switch c.Kind {
	case table.ParentDeleted:
		return c.key.OnDelete
	case table.ParentUpdated:
		return c.key.OnUpdate
	}
	return catalog.NoAction
}

// isDeferrable reports whether the event only checks; an action is never deferred.
func (c *check) isDeferrable() bool { return c.action() == catalog.NoAction }

// matching is the condition that the columns of in hold the event's key, which is $1 and up and has the types of from.
func (c *check) matching(in, from *side) string {
	return in.each(" AND ", func(column string, n int) string {
		value := "$" + strconv.Itoa(n)
		switch {
		case c.Values[n-1].IsNull():
			return column + " IS NULL"
		case in == from:
		case in == &c.child:
			column += c.conversion(n - 1)
		default:
			value += c.conversion(n - 1)
		}
		return column + c.equals(n-1) + value
	})
}

func (c *check) keyText(s side) string {
	return table.KeyText(c.conn.Style(), s.ColumnNames(s.columns), s.types(), c.Values[:len(s.columns)])
}

// keyPhrase names the key, with its value only if the user may read that.
func (c *check) keyPhrase(s side) string {
	if s.catalog.User.MayBeShown(s.Relation, s.columns...) {
		return "Key " + c.keyText(s)
	}
	return "Key"
}

func (c *check) violation(code pgerr.Code, format string, args ...any) *pgerr.Error {
	return table.Violation(code, c.child.schema(), c.child.Relation, c.constraint.Name, format, args...)
}

func (c *check) run() error {
	switch c.Kind {
	case table.CheckUnique:
		return c.requireUnique()
	case table.CheckExclusion:
		return c.requireNoConflict()
	case table.CheckParent:
		return c.requireParent()
	case table.RowTrigger, table.AfterStatement:
		return c.fire()
	}
	switch action := c.action(); action {
	case catalog.NoAction, catalog.Restrict:
		return c.requireNoChildren(action)
	default:
		if _, err := c.conn.Query(c.actionQuery(action)); err != nil {
			return err
		}
		// The default may be the key that was removed, and a snapshot may have hidden some children.
		if action != catalog.SetDefault && !c.conn.Txn().UsesSnapshot() {
			return nil
		}
		err := c.requireNoChildren(catalog.NoAction)
		if action != catalog.SetDefault && pgerr.Is(err, pgerr.ForeignKeyViolation) {
			return pgerr.New(pgerr.SerializationFailure, "could not serialize access due to concurrent update")
		}
		return err
	}
}

func (c *check) requireUnique() error {
	if !c.RowIsIn(c.index.FileNode) { // every row was checked when the index was rebuilt
		return nil
	}
	view := c.conn.Txn().Newest()
	defer view.Close()
	duplicate, err := c.FindDuplicate(view, c.child.Relation)
	if err != nil || !duplicate {
		return err
	}
	return table.Duplicate(c.child.catalog, c.child.Relation, c.index, c.keyText(c.child), c.building)
}

func (c *check) requireNoConflict() error {
	if !c.RowIsIn(c.index.FileNode) { // as for a unique key
		return nil
	}
	return c.conn.CheckExclusion(&c.Event, c.child.Relation, c.index.OID)
}

// requireParent does nothing if the referencing row has since gone or changed.
// If the event does not name the row, any row with the key counts.
func (c *check) requireParent() error {
	knowsRow := c.RowIsIn(c.child.FileNode)
	if knowsRow {
		view := c.conn.Txn().Newest()
		holds, err := c.RowHolds(view, c.child.columns)
		view.Close()
		if err != nil || !holds {
			return err
		}
	}
	if !slices.ContainsFunc(c.Values, types.Value.IsNull) {
		var err error
		c.foundParent, err = c.exists(&c.parent, &c.child, false)
		if err != nil || c.foundParent {
			return err
		}
	}
	if !knowsRow {
		referenced, err := c.exists(&c.child, &c.child, true)
		if err != nil || !referenced {
			return err
		}
	}
	return c.errNoParent()
}

func (c *check) errNoParent() error {
	err := c.violation(pgerr.ForeignKeyViolation, `insert or update on table "%s" violates foreign key constraint "%s"`,
		c.child.Name, c.constraint.Name)
	if slices.ContainsFunc(c.Values, types.Value.IsNull) {
		return err.WithDetail("MATCH FULL does not allow mixing of null and nonnull key values.")
	}
	return err.WithDetail(`%s is not present in table "%s".`, c.keyPhrase(c.child), c.parent.Name)
}

func (c *check) requireNoChildren(action catalog.Action) error {
	if action == catalog.NoAction { // another row may have taken the key
		if taken, err := c.exists(&c.parent, &c.parent, true); taken || err != nil {
			return err
		}
	}
	if referenced, err := c.exists(&c.child, &c.parent, true); !referenced {
		return err
	}
	c.nameForPartition()
	if action == catalog.Restrict {
		return c.violation(pgerr.RestrictViolation,
			`update or delete on table "%s" violates RESTRICT setting of foreign key constraint "%s" on table "%s"`,
			c.parent.Name, c.constraint.Name, c.child.Name).
			WithDetail(`%s is referenced from table "%s".`, c.keyPhrase(c.parent), c.child.Name)
	}
	return c.violation(pgerr.ForeignKeyViolation, `update or delete on table "%s" violates foreign key constraint "%s" on table "%s"`,
		c.parent.Name, c.constraint.Name, c.child.Name).
		WithDetail(`%s is still referenced from table "%s".`, c.keyPhrase(c.parent), c.child.Name)
}

// nameForPartition makes errors name the partition that held the parent row, if any. PostgreSQL has a
// constraint for each referenced partition, which it numbers in the order in which they came under the key.
func (c *check) nameForPartition() {
	cat := c.parent.catalog
	fileNode, _, _ := table.FileNodeOf(c.Row.Key)
	partitions := cat.PartitionTree(c.parent.Relation)
	slices.SortStableFunc(partitions, func(a, b *catalog.Relation) int {
		return cmp.Compare(max(a.Joined, c.key.OID), max(b.Joined, c.key.OID))
	})
	i := slices.IndexFunc(partitions, func(r *catalog.Relation) bool { return r.FileNode == fileNode })
	if i < 0 {
		return
	}
	c.parent = side{cat, partitions[i], partitions[i].PositionsOf(c.parent.Relation, c.parent.columns)}
	c.constraint = &catalog.Constraint{Name: fmt.Sprintf("%s_%d", c.key.Name, i+1)}
}

func (c *check) actionQuery(action catalog.Action) Query {
	width, set := len(c.child.columns), c.child
	q := Query{Types: c.parent.types(), Values: c.Values[:width], Role: c.child.Owner}
	where := " WHERE " + c.matching(&c.child, &c.parent)
	switch {
	case action == catalog.Cascade && c.Kind == table.ParentDeleted:
		q.SQL = "DELETE FROM " + c.child.name() + where
		return q
	case action == catalog.Cascade:
		q.Types = slices.Concat(q.Types, q.Types)
		q.Values = c.Values
	case c.Kind == table.ParentDeleted && len(c.key.SetOnDelete) > 0:
		set.columns = c.key.SetOnDelete
	}
	q.SQL = "UPDATE " + c.child.name() + " SET " + set.each(", ", func(column string, n int) string {
		switch action {
		case catalog.SetNull:
			return column + " = NULL"
		case catalog.SetDefault:
			return column + " = DEFAULT"
		}
		return fmt.Sprintf("%s = $%d", column, width+n)
	}) + where
	return q
}

// Validate checks a foreign key against the rows that its table already has.
func Validate(conn Conn, child *catalog.Relation, fk *catalog.ForeignKey) error {
	c := newForeignKeyCheck(conn, child, fk)
	given := " AND "
	if fk.MatchFull {
		given = " OR "
	}
	hasKey := c.child.each(given, func(column string, _ int) string { return column + " IS NOT NULL" })
	sql := c.searchChildren("(" + hasKey + ") AND NOT")
	rows, err := conn.Query(Query{SQL: sql, Newest: true})
	if len(rows) == 0 {
		return err
	}
	c.Values = rows[0]
	return c.errNoParent()
}

// searchChildren returns a query for the key of one referencing row, chosen by what stands before "EXISTS (its parent)".
func (c *check) searchChildren(condition string) string {
	parentColumns := c.parent.ColumnNames(c.parent.columns)
	columns := c.child.each(", ", func(column string, _ int) string { return column })
	matches := c.child.each(" AND ", func(column string, n int) string {
		return "p." + types.QuoteIdent(parentColumns[n-1]) + c.equals(n-1) + "c." + column + c.conversion(n-1)
	})
	return fmt.Sprintf("SELECT %s FROM %s c WHERE %s EXISTS (SELECT FROM %s p WHERE %s) LIMIT 1",
		columns, c.child.name(), condition, c.parent.name(), matches)
}

// RequireUnreferenced refuses to take a partition from under a foreign key that refers to some row of it.
// The reference's ParentColumns are positions in the partition.
func RequireUnreferenced(conn Conn, partition *catalog.Relation, reference catalog.Reference) error {
	c := newForeignKeyCheck(conn, reference.Child, reference.Key)
	c.parent.Relation = partition
	rows, err := conn.Query(Query{SQL: c.searchChildren(""), Newest: true})
	if len(rows) == 0 {
		return err
	}
	c.Values = rows[0]
	return c.violation(pgerr.ForeignKeyViolation, `removing partition "%s" violates foreign key constraint "%s"`,
		partition.Name, c.constraint.Name).WithDetail(`%s is still referenced from table "%s".`, c.keyPhrase(c.child), c.child.Name)
}
