package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/deparse"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// The functions here make a table a child: in CREATE TABLE, and by ALTER TABLE ... INHERIT.

// declaration is what CREATE TABLE itself says of a column that the table also inherits.
type declaration struct{ named, hasDefault bool }

// addParent makes a table that is being created inherit from one more, or be its partition, and gives it the columns.
func (a *alteration) addParent(name *pg.RangeVar, bound *pg.PartitionBoundSpec) {
	mode := txn.ShareUpdateExclusive
	if bound != nil {
		mode = txn.AccessExclusive
	}
	parent := a.relation(name, catalog.KindTable, mode, a.ownerOnly)
	if bound == nil {
		a.requireInheritable(parent)
	} else {
		a.requirePartitionOf(parent, "create")
		a.table.Bound = a.defineBound(parent, bound)
	}
	a.join(parent)
	for _, i := range parent.LiveColumns() {
		a.inheritColumn(&parent.Columns[i])
	}
}

// join lists a parent, which must be locked against other tables that join it.
func (a *alteration) join(parent *catalog.Relation) {
	a.table.Inherits = append(a.table.Inherits, parent.OID)
	a.table.Joined = a.newOID()
}

func (a *alteration) requireInheritable(parent *catalog.Relation) {
	switch r := a.table; {
	case parent.IsPartitioned():
		fail(pgerr.WrongObjectType, `cannot inherit from partitioned table "%s"`, parent.Name)
	case parent.IsPartition():
		fail(pgerr.WrongObjectType, `cannot inherit from partition "%s"`, parent.Name)
	case parent.System != nil:
		fail(pgerr.InsufficientPrivilege, `permission denied: "%s" is a system catalog`, parent.Name)
	case parent.Temporary && (!r.Temporary || r.Parent != parent.Parent):
		fail(pgerr.WrongObjectType, `cannot inherit from temporary relation "%s"`, parent.Name)
	case slices.Contains(r.Inherits, parent.OID):
		fail(pgerr.DuplicateTable, `relation "%s" would be inherited from more than once`, parent.Name)
	}
}

// inheritColumn adds a parent's column without its default, or merges it into one of the same name.
func (a *alteration) inheritColumn(from *catalog.Column) {
	r := a.table
	position := r.ColumnIndex(from.Name)
	if position < 0 {
		c := appendColumn(r, from.Name, a.Catalog().Type(from.Type), from.Typmod)
		c.Collation = from.Collation
		c.Generated = from.Generated
		c.OnlyInherited = true
		position = len(r.Columns) - 1
	} else {
		a.notice(pgerr.SuccessfulCompletion, `merging multiple inherited definitions of column "%s"`, from.Name)
		a.requireSameColumn(&r.Columns[position], from)
		if r.Columns[position].Generated != from.Generated {
			fail(pgerr.DatatypeMismatch, `inherited column "%s" has a generation conflict`, from.Name)
		}
	}
	inheritNotNull(&r.Columns[position], from)
	if r.IsPartition() { // pg_dump could not restore any other child that lacked the option
		inheritReservable(&r.Columns[position], from)
	}
}

func inheritNotNull(c, from *catalog.Column) {
	if from.NotNull && !c.NotNull {
		c.NotNull = true
		c.NotNullInherited = true
	}
}

func (a *alteration) requireSameColumn(c, inherited *catalog.Column) {
	cat := a.Catalog()
	if c.Type != inherited.Type || c.Typmod != inherited.Typmod {
		pgerr.Raise(pgerr.New(pgerr.DatatypeMismatch, `child table "%s" has different type for column "%s"`, a.table.Name, c.Name).
			WithDetail("%s versus %s", cat.TypeName(cat.Type(inherited.Type), inherited.Typmod), cat.TypeName(cat.Type(c.Type), c.Typmod)))
	}
	if c.Collation != inherited.Collation {
		fail(pgerr.CollationMismatch, `child table "%s" has different collation for column "%s"`, a.table.Name, c.Name)
	}
}

// declareColumn adds a column that a statement defines, or merges it into one that the new table inherits. It returns the position.
func (a *alteration) declareColumn(name string, t *types.Type, typmod int32, collation string) int {
	r := a.table
	position := r.ColumnIndex(name)
	if position < 0 || !r.Columns[position].OnlyInherited {
		appendColumn(r, name, t, typmod).Collation = collation
		return len(r.Columns) - 1
	}
	a.notice(pgerr.SuccessfulCompletion, `merging column "%s" with inherited definition`, name)
	a.requireSameColumn(&catalog.Column{Name: name, Type: t.OID, Typmod: typmod, Collation: collation}, &r.Columns[position])
	r.Columns[position].OnlyInherited = false
	return position
}

// partitionColumn returns the position of a column that CREATE TABLE ... PARTITION OF gives options for.
func (a *alteration) partitionColumn(n *pg.ColumnDef) int {
	position := a.indexedColumn(n.Colname)
	if a.declared[position].named {
		fail(pgerr.DuplicateColumn, `column "%s" specified more than once`, n.Colname)
	}
	return position
}

// noteDeclared records that CREATE TABLE defines a column, and checks a default of a kind, if any, against the parents.
func (a *alteration) noteDeclared(position int, defaultKind pg.ConstrType) {
	r, name := a.table, a.table.Columns[position].Name
	if !a.creating() || a.Catalog().ParentsWithColumn(r, name) == 0 {
		return
	}
	hasDefault := defaultKind != pg.ConstrType_CONSTR_TYPE_UNDEFINED
	a.declared[position] = declaration{true, hasDefault}
	inheritsGenerated := slices.ContainsFunc(a.Catalog().Parents(r), func(parent *catalog.Relation) bool {
		return parent.ColumnIndex(name) >= 0 && parent.Columns[parent.ColumnIndex(name)].Generated
	})
	switch isGenerated := defaultKind == pg.ConstrType_CONSTR_GENERATED; {
	case defaultKind == pg.ConstrType_CONSTR_IDENTITY && r.IsPartition():
		fail(pgerr.FeatureNotSupported, "identity columns are not supported on partitions")
	case inheritsGenerated && hasDefault && !isGenerated:
		fail(pgerr.InvalidColumnDefinition, `column "%s" inherits from generated column but specifies default`, name)
	case !inheritsGenerated && isGenerated:
		pgerr.Raise(pgerr.New(pgerr.InvalidColumnDefinition, `child column "%s" specifies generation expression`, name).
			WithHint("A child table column cannot be generated unless its parent column is."))
	}
}

// inheritDefinitions gives a new table the rest of what it inherits, once its columns are known.
func (a *alteration) inheritDefinitions() {
	r, texts := a.table, map[int]string{}
	for _, parent := range a.Catalog().Parents(r) {
		for _, i := range parent.LiveColumns() {
			from, position := &parent.Columns[i], r.ColumnIndex(parent.Columns[i].Name)
			if from.Default == nil || from.Identity != "" || a.declared[position].hasDefault {
				continue
			}
			text := pgerr.Must(deparse.Stored(a.Context(), parent, from.Default, i))
			if earlier, ok := texts[position]; ok && earlier != text {
				pgerr.Raise(pgerr.New(pgerr.InvalidColumnDefinition, `column "%s" inherits conflicting default values`, from.Name).
					WithHint("To resolve the conflict, specify a default explicitly."))
			}
			texts[position] = text
			a.inheritDefault(parent, i)
		}
		a.follow(everythingOf(parent))
	}
}

// inherit runs ALTER TABLE ... INHERIT.
func (a *alteration) inherit(name *pg.RangeVar) {
	r := a.table
	requireNoPartitioning(r)
	parent := a.relation(name, catalog.KindTable, txn.ShareUpdateExclusive, a.ownerOnly)
	a.requireInheritable(parent)
	a.requireFit(parent)
	a.join(parent)
	a.touch(parent.OID)
}

func requireNoPartitioning(r *catalog.Relation) {
	if r.IsPartition() {
		fail(pgerr.WrongObjectType, "cannot change inheritance of a partition")
	}
	if r.IsPartitioned() {
		fail(pgerr.WrongObjectType, "cannot change inheritance of partitioned table")
	}
}

// requireFit checks that an existing table has all that it would inherit from a parent.
func (a *alteration) requireFit(parent *catalog.Relation) {
	r := a.table
	if parent.OID == r.OID || a.Catalog().Descends(parent.OID, r.OID) {
		pgerr.Raise(pgerr.New(pgerr.DuplicateTable, "circular inheritance not allowed").
			WithDetail(`"%s" is already a child of "%s".`, parent.Name, r.Name))
	}
	for _, t := range r.Triggers {
		if t.ForEachRow && t.HasTransitionTables() {
			pgerr.Raise(pgerr.New(pgerr.FeatureNotSupported, `trigger "%s" prevents table "%s" from becoming a child`, t.Name, r.Name).
				WithDetail("ROW triggers with transition tables are not supported on partitions and inheritance children."))
		}
	}
	for _, i := range parent.LiveColumns() {
		from := &parent.Columns[i]
		position := r.ColumnIndex(from.Name)
		if position < 0 {
			fail(pgerr.DatatypeMismatch, `child table is missing column "%s"`, from.Name)
		}
		a.requireMatchingColumn(&r.Columns[position], from)
		if from.NotNull && !r.Columns[position].NotNull {
			fail(pgerr.DatatypeMismatch, `column "%s" in child table "%s" must be marked NOT NULL`, from.Name, r.Name)
		}
	}
	for i := range parent.Checks {
		from := &parent.Checks[i]
		switch c := r.CheckNamed(from.Name); {
		case from.NoInherit:
		case c == nil:
			fail(pgerr.DatatypeMismatch, `child table is missing constraint "%s"`, from.Name)
		case a.text(r, c.Expr) != a.text(parent, from.Expr):
			fail(pgerr.DatatypeMismatch, `child table "%s" has different definition for check constraint "%s"`, r.Name, c.Name)
		default:
			requireMergeable(r, c, from)
		}
	}
}

func (a *alteration) requireMatchingColumn(c, inherited *catalog.Column) {
	a.requireSameColumn(c, inherited)
	if inherited.Generated && !c.Generated {
		fail(pgerr.DatatypeMismatch, `column "%s" in child table must be a generated column`, c.Name)
	}
	if c.Generated && !inherited.Generated {
		fail(pgerr.DatatypeMismatch, `column "%s" in child table must not be a generated column`, c.Name)
	}
}

// requireMergeable checks that a child's check can stand for a parent's with the same name and condition.
func requireMergeable(r *catalog.Relation, c, inherited *catalog.Check) {
	if c.NoInherit {
		fail(pgerr.InvalidObjectDefinition, `constraint "%s" conflicts with non-inherited constraint on relation "%s"`, c.Name, r.Name)
	}
	if c.NotValid && !inherited.NotValid {
		fail(pgerr.InvalidObjectDefinition, `constraint "%s" conflicts with NOT VALID constraint on relation "%s"`, c.Name, r.Name)
	}
}

// text prints one of a table's expressions, which may be nil. Related tables have equal expressions if these print alike.
func (d runner) text(r *catalog.Relation, source *catalog.Source) string {
	if source == nil {
		return ""
	}
	return pgerr.Must(deparse.Stored(d.Context(), r, source, -1))
}

// disinherit runs ALTER TABLE ... NO INHERIT.
func (a *alteration) disinherit(name *pg.RangeVar) {
	requireNoPartitioning(a.table)
	parent := a.relation(name, catalog.KindTable, txn.AccessShare, anyone)
	if !slices.Contains(a.table.Inherits, parent.OID) {
		fail(pgerr.UndefinedTable, `relation "%s" is not a parent of relation "%s"`, parent.Name, a.table.Name)
	}
	a.leave(parent.OID)
}

// leave takes a table from under a parent. What it no longer inherits becomes its own.
func (a *alteration) leave(parent catalog.OID) {
	r := a.table
	r.Inherits = slices.DeleteFunc(r.Inherits, func(oid catalog.OID) bool { return oid == parent })
	a.keepOrphans()
	a.touch(parent)
}

// keepOrphans makes the columns and constraints that no parent has any longer the table's own.
func (a *alteration) keepOrphans() {
	r, cat := a.table, a.Catalog()
	for _, i := range r.LiveColumns() {
		c := &r.Columns[i]
		c.OnlyInherited = c.OnlyInherited && cat.ParentsWithColumn(r, c.Name) > 0
		c.NotNullInherited = c.NotNullInherited && a.inheritsNotNull(r, c.Name)
	}
	for i := range r.Checks {
		c := &r.Checks[i]
		c.OnlyInherited = c.OnlyInherited && cat.ParentsWithCheck(r, c.Name) > 0
	}
}

func (d runner) inheritsNotNull(r *catalog.Relation, name string) bool {
	return slices.ContainsFunc(d.Catalog().Parents(r), func(parent *catalog.Relation) bool {
		return parent.ColumnIndex(name) >= 0 && parent.Columns[parent.ColumnIndex(name)].NotNull
	})
}
