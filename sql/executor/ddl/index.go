package ddl

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// maxIndexColumns is PostgreSQL's limit for one index.
const maxIndexColumns = 32

func (d runner) requireIndexable(t *types.Type) {
	d.lockTypesIn(t, map[catalog.OID]bool{})
	if !t.Ordered() {
		pgerr.Raise(pgerr.New(pgerr.UndefinedObject, `data type %s has no default operator class for access method "btree"`, t).
			WithHint("You must specify an operator class for the index or define a default operator class for the data type."))
	}
}

// requireOpclassFits checks an operator class, if one is named.
func requireOpclassFits(cat *catalog.Path, opclass string, t *types.Type) {
	base := cat.Registry.TypeByName(strings.TrimSuffix(strings.TrimSuffix(opclass, "_ops"), "_pattern"))
	switch {
	case opclass == "" || requireMemberOpclassFits(cat, opclass, t):
	case opclass == "range_ops" && t.Underlying().IsRange(), opclass == "multirange_ops" && t.Underlying().IsMultirange():
	case base == nil:
		fail(pgerr.UndefinedObject, `operator class "%s" does not exist for access method "btree"`, opclass)
	case base != t.Underlying() && (base.Category != types.CategoryString || t.Category != types.CategoryString):
		fail(pgerr.DatatypeMismatch, `operator class "%s" does not accept data type %s`, opclass, t)
	case t.Underlying() == types.Citext: // the class would heed case
		unsupported(`operator class "%s" for type %s`, opclass, t)
	}
}

// indexOptions are recorded only, for pg_dump.
func indexOptions(nodes []*pg.Node) (options []string) {
	for _, node := range nodes {
		option := node.GetDefElem()
		requireStorageParameter(option)
		options = append(options, option.Defname+"="+optionText(option))
	}
	return options
}

func (d runner) createIndex(n *pg.IndexStmt) {
	if n.Concurrent {
		unsupported("CREATE INDEX CONCURRENTLY")
	}
	if n.AccessMethod != "btree" {
		unsupported(`index access method "%s"`, n.AccessMethod)
	}
	requireDefaultTablespace(n.TableSpace)
	r := d.indexable(n.Relation, txn.Share)
	d.requireCreate(r.Parent)
	d.heedOnly(r, n.Relation)
	if n.Idxname != "" && !d.nameIsFree(r.Parent, n.Idxname, n.IfNotExists) {
		return
	}
	d.alter(r.OID, func(a *alteration) {
		ix := catalog.Index{Name: n.Idxname, Unique: n.Unique, NullsNotDistinct: n.NullsNotDistinct, Options: indexOptions(n.Options)}
		var names []string
		for _, node := range n.IndexParams {
			key, name := a.indexKey(node.GetIndexElem(), "")
			ix.Keys = append(ix.Keys, key)
			names = append(names, name)
		}
		for _, node := range n.IndexIncludingParams {
			element := node.GetIndexElem()
			if element.Expr != nil {
				fail(pgerr.FeatureNotSupported, "expressions are not supported in included columns")
			}
			ix.Include = append(ix.Include, a.indexedColumn(element.Name))
			names = append(names, element.Name)
		}
		if n.WhereClause != nil {
			ix.Predicate = a.define(n.WhereClause, bind.ForPredicate, -1)
		}
		a.addIndex(ix, names)
	})
}

func (a *alteration) indexedColumn(name string) int {
	return positions(a.table, []*pg.Node{pg.MakeStrNode(name)}, `column "%s" does not exist`)[0]
}

// indexKey defines a key. collation refers to the one that it has unless n names another, or is empty.
func (a *alteration) indexKey(n *pg.IndexElem, collation string) (key catalog.IndexKey, name string) {
	for clause := n.Expr.GetCollateClause(); clause != nil; clause = n.Expr.GetCollateClause() { // (a COLLATE c) is the column a
		n = &pg.IndexElem{
			Expr: clause.Arg, Collation: n.Collation, Opclass: n.Opclass, Ordering: n.Ordering, NullsOrdering: n.NullsOrdering,
		}
		if len(n.Collation) == 0 {
			n.Collation = clause.Collname
		}
	}
	order := bind.KeyOrder(n.Ordering == pg.SortByDir_SORTBY_DESC, n.NullsOrdering)
	key.Desc = order.Desc
	key.NullsFirst = order.NullsFirst
	if len(n.Opclass) > 0 {
		key.Opclass = a.rangeVar(n.Opclass).Relname
	}
	var t *types.Type
	var derived *locale.Collation
	if fields := n.Expr.GetColumnRef().GetFields(); n.Expr == nil || len(fields) == 1 {
		name = n.Name
		if n.Expr != nil {
			name = fields[0].GetString_().GetSval()
		}
		key.Column = a.indexedColumn(name)
		t = a.Catalog().Type(a.table.Columns[key.Column].Type)
		derived = a.Catalog().ColumnCollation(&a.table.Columns[key.Column])
	} else {
		var err error
		key.Expr, t, err = bind.DefineExpr(a.Context(), a.table, n.Expr, bind.ForIndexKey, -1)
		pgerr.Check(err)
		e, _, err := bind.Stored(a.Context(), a.table, key.Expr, -1)
		pgerr.Check(err)
		derived = e.Collation()
		name = bind.OutputName(n.Expr)
		if name == "?column?" {
			name = "expr"
		}
	}
	a.requireIndexable(t)
	requireOpclassFits(a.Catalog(), key.Opclass, t)
	key.Collation = collation
	if c := pgerr.Must(bind.Collation(a.Context(), t, n.Collation)); c != nil && !c.Same(derived.Implicit()) {
		key.Collation = c.Ref
	}
	a.requireKeyCollation(key, derived)
	return key, name
}

// DistinctNames numbers the repeats among the names of an index's columns.
func DistinctNames(names []string) (distinct []string) {
	for _, name := range names {
		candidate := name
		for n := 1; slices.Contains(distinct, candidate); n++ {
			candidate = name + strconv.Itoa(n)
		}
		distinct = append(distinct, candidate)
	}
	return distinct
}

// addIndex gives an index its OID, its file node and, from its columns' names, a name if it has none.
func (a *alteration) addIndex(ix catalog.Index, columns []string) {
	r := a.table
	if len(columns) > maxIndexColumns {
		fail(pgerr.TooManyColumns, "cannot use more than %d columns in an index", maxIndexColumns)
	}
	switch {
	case ix.Name == r.Name || slices.ContainsFunc(r.Indexes, func(other catalog.Index) bool { return other.Name == ix.Name }):
		pgerr.Raise(alreadyExists(catalog.Name{Name: ix.Name}))
	case ix.Name != "":
	case ix.Primary:
		ix.Name = a.chooseName(r, nil, "pkey")
	case ix.Constraint != nil:
		ix.Name = a.chooseName(r, columns, "key")
	default:
		ix.Name = a.chooseName(r, DistinctNames(columns), "idx")
	}
	if ix.OID == 0 {
		ix.OID = a.newOID()
	}
	ix.FileNode = 0
	if !ix.Primary || ix.Deferrable() {
		ix.FileNode = a.newOID()
	}
	if ix.Constraint != nil {
		ix.Constraint.Name = ix.Name
	}
	for _, position := range ix.KeyColumns() {
		r.Columns[position].NotNull = r.Columns[position].NotNull || ix.Primary
	}
	r.Indexes = append(r.Indexes, ix)
}

// copyIndex adds an index like one of another table.
func (a *alteration) copyIndex(from *catalog.Relation, ix catalog.Index) {
	ix.OID = 0
	ix.AttachedTo = 0
	ix.Name = ""
	ix.Keys = slices.Clone(ix.Keys)
	ix.Include = slices.Clone(ix.Include)
	var names []string
	for i, key := range ix.Keys {
		element := &pg.IndexElem{}
		if key.Expr != nil {
			element.Expr = a.reparse(from, key.Expr, -1)
		} else {
			element.Name = from.Columns[key.Column].Name
		}
		copied, name := a.indexKey(element, key.Collation)
		ix.Keys[i].Column = copied.Column
		ix.Keys[i].Expr = copied.Expr
		names = append(names, name)
	}
	for i, position := range ix.Include {
		ix.Include[i] = a.indexedColumn(from.Columns[position].Name)
	}
	if ix.Predicate != nil {
		ix.Predicate = a.define(a.reparse(from, ix.Predicate, -1), bind.ForPredicate, -1)
	}
	if ix.Constraint != nil {
		ix.Constraint = new(*ix.Constraint)
		ix.Constraint.OID = a.newOID()
	}
	a.addIndex(ix, names)
}

// reindex builds secondary indexes anew. The primary key is the table itself, which is rewritten only if that key is outdated.
func (d runner) reindex(n *pg.ReindexStmt) {
	if n.Relation == nil || len(n.Params) > 0 {
		unsupported("REINDEX with options, or of more than one table")
	}
	kind := pg.ObjectType_OBJECT_TABLE
	if n.Kind == pg.ReindexObjectType_REINDEX_OBJECT_INDEX {
		kind = pg.ObjectType_OBJECT_INDEX
	}
	r, only := d.targetFor(n.Relation, kind, txn.AccessExclusive, false, d.holdersOf(acl.Maintain))
	d.alter(r.OID, func(a *alteration) {
		for i, ix := range a.table.Indexes {
			if !ix.Clustered() && (only == nil || only.OID == ix.OID) {
				a.table.Indexes[i].FileNode = d.newOID()
			}
		}
		if only == nil {
			a.regenerate()
		}
		if key := a.table.PrimaryKey(); key != nil && key.Clustered() && (only == nil || only.OID == key.OID) {
			a.rows.rewrite = a.rows.rewrite || a.isOutdated(a.rows.before, key)
		}
	})
}
