package executor

import (
	"slices"
	"strings"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// operatorsNamed returns the compiled-in operators that a name may stand for.
func operatorsNamed(cat *catalog.Path, schema, name string) (found []catalog.Procedure) {
	for _, p := range cat.Registry.NumberedOperators() {
		if p.Name == name {
			found = append(found, p)
		}
	}
	return cat.Reachable(schema, found)
}

// operatorName prints a value of t, which is regoper or regoperator.
func operatorName(cat *catalog.Path, t *types.Type, oid catalog.OID) (string, bool) {
	all := cat.Registry.NumberedOperators()
	i := slices.IndexFunc(all, func(p catalog.Procedure) bool { return p.OID == oid && cat.SchemaOf(p.Extension) != 0 })
	if i < 0 {
		return "", false
	}
	p := all[i]
	name := p.Name
	if !cat.Sees(p.Extension) || t == types.Regoper && len(operatorsNamed(cat, "", name)) > 1 {
		name = types.QuoteIdent(cat.Schema(cat.SchemaOf(p.Extension)).Name) + "." + name
	}
	if t == types.Regoper {
		return name, true
	}
	args := typeList(cat, p.Func.Args)
	if len(p.Func.Args) == 1 {
		args = "(NONE," + args[1:]
	}
	return name + args, true
}

// operatorOID reads a value of t, which is regoper or regoperator.
func (n names) operatorOID(t *types.Type, text string) (catalog.OID, error) {
	written := text
	var args []*types.Type
	if t == types.Regoperator {
		var err error
		args, err = n.operandTypes(text)
		if err != nil {
			return 0, err
		}
		written, _, _ = strings.Cut(text, "(")
	}
	parts, err := bind.SplitName(written)
	if err != nil {
		return 0, err
	}
	schema, name, err := bind.Qualify(n.Catalog(), parts)
	if err != nil {
		return 0, err
	}
	for _, o := range n.Catalog().Operators(schema, name) {
		hasOID := func(t *types.Type, oid catalog.OID) bool { return t.OID == oid }
		if args == nil && len(operatorsNamed(n.Catalog(), schema, name)) == 0 || slices.EqualFunc(args, o.Operands, hasOID) {
			return o.OID, nil
		}
	}
	found := slices.DeleteFunc(operatorsNamed(n.Catalog(), schema, name), func(p catalog.Procedure) bool {
		return args != nil && !slices.Equal(p.Func.Args, args)
	})
	if len(found) == 0 {
		return 0, pgerr.New(pgerr.UndefinedFunction, "operator does not exist: %s", text)
	}
	if len(found) > 1 {
		return 0, pgerr.New(pgerr.AmbiguousFunction, "more than one operator named %s", text)
	}
	return found[0].OID, nil
}

// operandTypes returns the types in the text of a regoperator, without a NONE.
func (n names) operandTypes(text string) (args []*types.Type, _ error) {
	_, list, _ := strings.Cut(text, "(")
	statements, err := parser.Parse("DROP OPERATOR + (" + list)
	if err != nil || len(statements) != 1 || !strings.HasSuffix(strings.TrimSpace(text), ")") {
		return nil, pgerr.New(pgerr.InvalidTextRepresentation, "expected an operator's name and its two operands in parentheses")
	}
	for _, arg := range statements[0].Stmt.GetDropStmt().Objects[0].GetObjectWithArgs().Objargs {
		if arg.GetTypeName() == nil {
			continue
		}
		t, err := n.ResolveType(arg.GetTypeName())
		if err != nil {
			return nil, withoutPosition(err)
		}
		args = append(args, t)
	}
	return args, nil
}
