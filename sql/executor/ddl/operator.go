package ddl

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// plannerHints are the attributes of an operator that only help PostgreSQL's planner. They are not kept.
const plannerHints = "commutator negator restrict join hashes merges sort1 sort2 ltcmp gtcmp"

func (d runner) createOperator(n *pg.DefineStmt) {
	given := d.readAttributes("operator", n.Definition, "leftarg rightarg function procedure "+plannerHints, "")
	name := d.rangeVar(n.Defnames)
	o := &catalog.Operator{Header: d.header(d.creationSchema(name, false).OID, name.Relname)}
	implementation := cmp.Or(given.name("function"), given.name("procedure"))
	switch {
	case implementation == nil:
		invalidRoutine("operator function must be specified")
	case given["rightarg"] == nil:
		invalidRoutine("operator right argument type must be specified")
	}
	var operands []*types.Type
	for _, side := range []*pg.TypeName{given.name("leftarg"), given.name("rightarg")} {
		if side.GetSetof() {
			invalidRoutine("SETOF type not allowed for operator argument")
		}
		if side != nil {
			t := d.signatureType(side)
			operands = append(operands, t)
			o.Operands = append(o.Operands, t.OID)
		}
	}
	f := d.executableFunc(implementation.Names, operands, true)
	o.Func = d.Catalog().RefTo(f)
	o.Result = f.Result.OID
	d.put(o)
}

// findOperator returns the operator that a statement names, or the error that IF EXISTS may skip.
func (d runner) findOperator(n *pg.ObjectWithArgs) (_ *catalog.Operator, missing *pgerr.Error) {
	name := d.rangeVar(n.Objname)
	var operands []catalog.OID
	var spelled []string
	for _, arg := range n.Objargs {
		if arg.GetTypeName() == nil { // NONE
			continue
		}
		t, missing := d.typeIfExists(arg.GetTypeName())
		if missing != nil {
			return nil, missing
		}
		operands = append(operands, t.OID)
		spelled = append(spelled, t.String())
	}
	pgerr.Check(d.Catalog().CheckUsage(name.Schemaname))
	for _, o := range d.Catalog().Operators(name.Schemaname, name.Relname) {
		if slices.Equal(o.Operands, operands) {
			return o, nil
		}
	}
	hasOID := func(t *types.Type, oid catalog.OID) bool { return t.OID == oid }
	isNamed := func(f *function.Func) bool { return slices.EqualFunc(f.Args, operands, hasOID) }
	if name.Schemaname == "" && slices.ContainsFunc(d.Catalog().Registry.OperatorsNamed(name.Relname), isNamed) {
		unsupported("changing a built-in operator")
	}
	written := slices.Insert(spelled, max(len(spelled)-1, 0), strings.Join(bind.Strings(n.Objname), "."))
	return nil, pgerr.New(pgerr.UndefinedFunction, "operator does not exist: %s", strings.Join(written, " "))
}

// alterOperator checks the statement, which can set only plannerHints.
func (d runner) alterOperator(n *pg.AlterOperatorStmt) {
	d.named(pg.ObjectType_OBJECT_OPERATOR, &pg.Node{Node: &pg.Node_ObjectWithArgs{ObjectWithArgs: n.Opername}})
	for _, node := range n.Options {
		if name := node.GetDefElem().Defname; !slices.Contains(strings.Fields(plannerHints), name) {
			fail(pgerr.SyntaxError, `operator attribute "%s" cannot be changed`, name)
		}
	}
}
