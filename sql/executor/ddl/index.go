package ddl

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/indexam"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// maxIndexColumns is PostgreSQL's limit for one index.
const maxIndexColumns = 32

func (d runner) requireIndexable(t *types.Type) { d.requireOpclass(indexam.Btree, "", t) }

// indexOptions checks the storage parameters of a btree. They are recorded only, for pg_dump.
func indexOptions(nodes []*pg.Node) []string {
	return parameters(indexam.MethodNamed(indexam.Btree).Parameters, nodes)
}

func (d runner) createIndex(n *pg.IndexStmt) {
	if n.Concurrent {
		d.requireNoBlock("CREATE INDEX CONCURRENTLY")
	}
	requireDefaultTablespace(n.TableSpace)
	r := d.indexable(n.Relation, d.indexLock(n.Relation, n.Concurrent, txn.Share))
	if n.Concurrent && r.IsPartitioned() {
		fail(pgerr.FeatureNotSupported, `cannot create index on partitioned table "%s" concurrently`, r.Name)
	}
	d.requireCreate(r.Parent)
	d.heedOnly(r, n.Relation)
	method := d.indexMethod(n.AccessMethod)
	if n.Idxname != "" && !d.nameIsFree(r.Parent, n.Idxname, n.IfNotExists) {
		return
	}
	concurrently := n.Concurrent && !r.Temporary
	d.alter(r.OID, func(a *alteration) {
		ix, names := a.defineIndex(method, n)
		if concurrently {
			ix.State = catalog.IndexDeleteOnly
		}
		a.addIndex(ix, names)
	})
	if concurrently {
		d.createConcurrently(r, d.Catalog().Relation(r.OID))
	}
}

// defineIndex returns an index that is yet to be added, and the names of its columns.
func (a *alteration) defineIndex(method *indexam.Method, n *pg.IndexStmt) (ix catalog.Index, names []string) {
	switch {
	case n.Unique && method.Name != indexam.Btree:
		lacks(method, "unique indexes")
	case len(n.IndexIncludingParams) > 0 && !method.Include:
		lacks(method, "included columns")
	case len(n.IndexParams) > 1 && !method.MultiColumn:
		lacks(method, "multicolumn indexes")
	}
	ix = catalog.Index{
		Name: n.Idxname, Unique: n.Unique, NullsNotDistinct: n.NullsNotDistinct, Options: parameters(method.Parameters, n.Options),
	}
	if method.Name != indexam.Btree {
		ix.Method = method.Name
	}
	for _, node := range n.IndexParams {
		key, name := a.indexKey(method, node.GetIndexElem())
		ix.Keys = append(ix.Keys, key)
		names = append(names, name)
	}
	for _, node := range n.IndexIncludingParams {
		element := node.GetIndexElem()
		requirePlainInclusion(element)
		ix.Include = append(ix.Include, a.indexedColumn(element.Name))
		names = append(names, element.Name)
	}
	if n.WhereClause != nil {
		ix.Predicate = a.define(n.WhereClause, bind.ForPredicate, -1)
		a.tryConstantPredicate(ix.Predicate)
	}
	return ix, names
}

func requirePlainInclusion(n *pg.IndexElem) {
	switch {
	case n.Expr != nil:
		fail(pgerr.FeatureNotSupported, "expressions are not supported in included columns")
	case len(n.Collation) > 0:
		fail(pgerr.InvalidObjectDefinition, "including column does not support a collation")
	case len(n.Opclass) > 0:
		fail(pgerr.InvalidObjectDefinition, "including column does not support an operator class")
	case n.Ordering > pg.SortByDir_SORTBY_DEFAULT:
		fail(pgerr.InvalidObjectDefinition, "including column does not support ASC/DESC options")
	case n.NullsOrdering > pg.SortByNulls_SORTBY_NULLS_DEFAULT:
		fail(pgerr.InvalidObjectDefinition, "including column does not support NULLS FIRST/LAST options")
	}
}

func (a *alteration) indexedColumn(name string) int {
	if bind.IsSystemColumn(name) && a.table.ColumnIndex(name) < 0 {
		fail(pgerr.FeatureNotSupported, "index creation on system columns is not supported")
	}
	return positions(a.table, []*pg.Node{pg.MakeStrNode(name)}, `column "%s" does not exist`)[0]
}

// indexKey defines a key, and returns it with the name of its column.
func (a *alteration) indexKey(method *indexam.Method, n *pg.IndexElem) (key catalog.IndexKey, name string) {
	order := bind.KeyOrder(n.Ordering == pg.SortByDir_SORTBY_DESC, n.NullsOrdering)
	key.Desc = order.Desc
	key.NullsFirst = order.NullsFirst
	if len(n.Opclass) > 0 {
		key.Opclass = a.opclassName(method.Name, n.Opclass)
	}
	name, class := a.setKeyValue(method.Name, &key, n)
	switch {
	case method.Name != indexam.Btree && n.Ordering > pg.SortByDir_SORTBY_DEFAULT:
		lacks(method, "ASC/DESC options")
	case method.Name != indexam.Btree && n.NullsOrdering > pg.SortByNulls_SORTBY_NULLS_DEFAULT:
		lacks(method, "NULLS FIRST/LAST options")
	case len(n.Opclassopts) > 0 && len(class.Options) == 0:
		fail(pgerr.InvalidParameterValue, "operator class %s has no options", class.Name)
	case len(n.Opclassopts) > 0:
		key.Options = strings.Join(parameters(class.Options, n.Opclassopts), ",")
	}
	return key, name
}

// setKeyValue gives a key the column or the expression of n, and any collation that n names.
func (a *alteration) setKeyValue(method string, key *catalog.IndexKey, n *pg.IndexElem) (name string, _ *indexam.Opclass) {
	for clause := n.Expr.GetCollateClause(); clause != nil; clause = n.Expr.GetCollateClause() { // (a COLLATE c) is the column a
		n = &pg.IndexElem{Expr: clause.Arg, Collation: n.Collation}
		if len(n.Collation) == 0 {
			n.Collation = clause.Collname
		}
	}
	key.Column, key.Expr = 0, nil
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
	class := a.fitKey(method, key, t)
	if c := pgerr.Must(bind.Collation(a.Context(), t, n.Collation)); c != nil && !c.Same(derived.Implicit()) {
		key.Collation = c.Ref
	}
	a.requireKeyCollation(*key, derived)
	return name, class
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
	case ix.Exclusion != nil:
		ix.Name = a.chooseName(r, DistinctNames(columns), "excl")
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
	ix.State = catalog.IndexValid
	ix.TwinOf = 0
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
		name, _ := a.setKeyValue(ix.AccessMethod(), &ix.Keys[i], element)
		names = append(names, name)
	}
	for i, position := range ix.Include {
		ix.Include[i] = a.indexedColumn(from.Columns[position].Name)
		names = append(names, from.Columns[position].Name)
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
