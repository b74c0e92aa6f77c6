package ddl

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/indexam"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func (a *alteration) addExclusion(c catalog.Constraint, n *pg.Constraint) {
	requireDefaultTablespace(n.Indexspace)
	method := a.indexMethod(cmp.Or(n.AccessMethod, indexam.Btree))
	definition := &pg.IndexStmt{Idxname: c.Name, Options: n.Options, WhereClause: n.WhereClause}
	for _, node := range n.Exclusions {
		definition.IndexParams = append(definition.IndexParams, node.GetList().Items[0])
	}
	for _, name := range bind.Strings(n.Including) {
		element := &pg.Node_IndexElem{IndexElem: &pg.IndexElem{Name: name}}
		definition.IndexIncludingParams = append(definition.IndexIncludingParams, &pg.Node{Node: element})
	}
	if !method.Exclusion {
		lacks(method, "exclusion constraints")
	}
	for _, node := range definition.IndexParams {
		if name := node.GetIndexElem().Name; name != "" && a.table.ColumnIndex(name) < 0 && !bind.IsSystemColumn(name) {
			fail(pgerr.UndefinedColumn, `column "%s" named in key does not exist`, name)
		}
	}
	ix, names := a.defineIndex(method, definition)
	for i, node := range n.Exclusions {
		ix.Exclusion = append(ix.Exclusion, a.exclusionOperator(&ix, i, node.GetList().Items[1].GetList().Items))
	}
	ix.Constraint = &c
	repeats := func(other catalog.Index) bool {
		return other.Exclusion != nil && a.sameIndex(a.table, &ix, a.table, &other)
	}
	if a.creating() && c.Name == "" && slices.ContainsFunc(a.table.Indexes, repeats) {
		return
	}
	a.addIndex(ix, names)
}

// symmetric lists the operators that are their own commutators.
var symmetric = []string{"=", "<>", "&&", "-|-", "%", "~="}

// exclusionOperator resolves the operator that is to compare key i.
func (a *alteration) exclusionOperator(ix *catalog.Index, i int, name []*pg.Node) catalog.ExclusionOperator {
	cat, t := a.Catalog(), a.keyType(a.table, ix.Keys[i])
	f := pgerr.Must(bind.Operator(a.Context(), name, t))
	operand := t.Underlying()
	if len(f.Args) > 0 && f.Args[0] != types.Any {
		operand = f.Args[0]
	}
	signature := f.Name + "(" + cat.TypeName(operand, -1) + "," + cat.TypeName(operand, -1) + ")"
	if !slices.Contains(symmetric, f.Name) && f.Operator == 0 {
		pgerr.Raise(pgerr.New(pgerr.WrongObjectType, "operator %s is not commutative", signature).
			WithDetail("Only commutative operators can be used in exclusion constraints."))
	}
	class := indexam.Resolve(ix.AccessMethod(), ix.Keys[i].Opclass, t)
	switch {
	case class == nil || class.Scheme == indexam.Trigrams || t.Underlying() == types.Citext && f.Extension == "":
		unsupported("operator %s in an exclusion constraint on type %s", signature, t)
	case f.Operator != 0 || !class.Excludes(f.Name) || f.Extension != "" && f.Extension != class.Extension:
		pgerr.Raise(pgerr.New(pgerr.WrongObjectType, `operator %s is not a member of operator family "%s"`, signature, class.Name).
			WithDetail("The exclusion operator must be related to the index operator class for the constraint."))
	}
	return catalog.ExclusionOperator{Name: f.Name, Extension: f.Extension}
}

// refitExclusion resolves an exclusion constraint's operators again, for keys whose types may have changed.
func (a *alteration) refitExclusion(ix *catalog.Index) {
	cat := a.Catalog()
	ix.Exclusion = slices.Clone(ix.Exclusion)
	for i, op := range ix.Exclusion {
		extension := a.keyType(a.table, ix.Keys[i]).Underlying().Extension
		schema := cat.Schema(cat.SchemaOf(extension)).Name
		ix.Exclusion[i] = a.exclusionOperator(ix, i, []*pg.Node{pg.MakeStrNode(schema), pg.MakeStrNode(op.Name)})
	}
}
