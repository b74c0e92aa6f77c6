package bind

import (
	"math"
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func (b *binder) untracedExpr(s *scope, node *pg.Node) *plan.Expr {
	switch n := node.Node.(type) {
	case *pg.Node_AConst:
		e := b.constant(n.AConst)
		e.Location = n.AConst.Location
		return e
	case *pg.Node_ColumnRef:
		return b.columnRef(s, n.ColumnRef)
	case *pg.Node_ParamRef:
		return b.param(n.ParamRef)
	case *pg.Node_AExpr:
		return b.operatorExpr(s, n.AExpr)
	case *pg.Node_BoolExpr:
		return b.boolExpr(s, n.BoolExpr)
	case *pg.Node_FuncCall:
		return b.funcCall(s, n.FuncCall)
	case *pg.Node_TypeCast:
		return b.typeCast(s, n.TypeCast)
	case *pg.Node_SubLink:
		return b.subLink(s, n.SubLink)
	case *pg.Node_CaseExpr:
		return b.caseExpr(s, n.CaseExpr)
	case *pg.Node_NullTest:
		return b.nullTest(s, n.NullTest)
	case *pg.Node_BooleanTest:
		return b.booleanTest(s, n.BooleanTest)
	case *pg.Node_CoalesceExpr:
		defer s.refuseSetsIn("COALESCE")()
		args := b.exprs(s, n.CoalesceExpr.Args)
		return combine(plan.Coalesce, b.unify("COALESCE", args), n.CoalesceExpr.Location, args)
	case *pg.Node_MinMaxExpr:
		return b.minMax(s, n.MinMaxExpr)
	case *pg.Node_AArrayExpr:
		return b.arrayExpr(s, n.AArrayExpr, nil)
	case *pg.Node_RowExpr:
		return b.rowExpr(s, n.RowExpr)
	case *pg.Node_AIndirection:
		return b.indirection(s, b.expr(s, n.AIndirection.Arg), n.AIndirection.Indirection)
	case *pg.Node_CollateClause:
		return b.collate(s, n.CollateClause)
	case *pg.Node_SqlvalueFunction:
		return b.keyword(n.SqlvalueFunction)
	case *pg.Node_GroupingFunc:
		return b.groupingFunc(s, n.GroupingFunc)
	case *pg.Node_MergeSupportFunc:
		for level := s; level != nil; level = level.parent {
			if level.mergeAction != 0 {
				return b.columns.Ref(level.mergeAction)
			}
		}
		fail(n.MergeSupportFunc.Location, pgerr.SyntaxError, "MERGE_ACTION() can only be used in the RETURNING list of a MERGE command")
	case *pg.Node_SetToDefault:
		fail(n.SetToDefault.Location, pgerr.SyntaxError, "DEFAULT is not allowed in this context")
	}
	e := b.sqlJSON(s, node)
	if e == nil {
		unsupported(-1, "%s", parser.FeatureName(node))
	}
	return e
}

func (b *binder) exprs(s *scope, nodes []*pg.Node) []*plan.Expr {
	exprs := make([]*plan.Expr, len(nodes))
	for i, n := range nodes {
		exprs[i] = b.expr(s, n)
	}
	return exprs
}

// expandedExprs binds a list in which t.* stands for t's columns.
func (b *binder) expandedExprs(s *scope, nodes []*pg.Node) []*plan.Expr {
	exprs := make([]*plan.Expr, 0, len(nodes))
	for _, n := range nodes {
		if _, values, ok := b.expandStar(s, n); ok {
			exprs = append(exprs, values...)
		} else {
			exprs = append(exprs, b.expr(s, n))
		}
	}
	return exprs
}

// condition binds a boolean clause, which may be absent.
func (b *binder) condition(s *scope, node *pg.Node, name string, allowed allow) *plan.Expr {
	if node == nil {
		return nil
	}
	defer s.enter(name, allowed|allowSubqueries)()
	if name == joinClause {
		name = "JOIN/ON"
	}
	return b.argumentOf(name, b.expr(s, node), types.Bool)
}

func (b *binder) constant(n *pg.A_Const) *plan.Expr {
	switch v := n.Val.(type) {
	case *pg.A_Const_Ival:
		return integer(int64(v.Ival.Ival))
	case *pg.A_Const_Fval:
		// The lexer calls a float whatever does not fit an int4.
		text, base := strings.ReplaceAll(v.Fval.Fval, "_", ""), 10
		if strings.ContainsAny(text, "xXoObB") {
			base = 0
		}
		if i, err := strconv.ParseInt(text, base, 64); err == nil {
			return integer(i)
		}
		value, err := types.Numeric.Parse(b.Env.Style(), text)
		check(n.Location, err)
		return plan.Constant(types.Numeric, value)
	case *pg.A_Const_Boolval:
		return plan.Boolean(v.Boolval.Boolval)
	case *pg.A_Const_Sval:
		return plan.Constant(types.Unknown, types.NewString(v.Sval.Sval))
	case *pg.A_Const_Bsval:
		unsupported(n.Location, "a bit string")
	}
	return plan.Constant(types.Unknown, types.Null)
}

func integer(i int64) *plan.Expr {
	if i < math.MinInt32 || i > math.MaxInt32 {
		return plan.Constant(types.Int8, types.NewInt(i))
	}
	return plan.Constant(types.Int4, types.NewInt(i))
}

func (b *binder) param(n *pg.ParamRef) *plan.Expr {
	if b.noParams || n.Number < 1 || n.Number > maxParams {
		fail(n.Location, pgerr.UndefinedParameter, "there is no parameter $%d", n.Number)
	}
	params, i := &b.statement.Params, int(n.Number-1)
	for len(*params) <= i {
		*params = append(*params, nil)
	}
	if (*params)[i] == nil {
		(*params)[i] = types.Unknown
	}
	return &plan.Expr{Op: plan.Param, Index: i, Type: (*params)[i], Typmod: -1, Location: n.Location}
}

func not(e *plan.Expr) *plan.Expr { return at(e.Location, plan.New(plan.Not, types.Bool, e)) }

// at sets the location of an expression just made.
func at(location int32, e *plan.Expr) *plan.Expr {
	e.Location = location
	return e
}

func (b *binder) boolExpr(s *scope, n *pg.BoolExpr) *plan.Expr {
	op, name := plan.And, "AND"
	switch n.Boolop {
	case pg.BoolExprType_OR_EXPR:
		op, name = plan.Or, "OR"
	case pg.BoolExprType_NOT_EXPR:
		op, name = plan.Not, "NOT"
	}
	args := make([]*plan.Expr, len(n.Args))
	for i, arg := range n.Args {
		args[i] = b.argumentOf(name, b.expr(s, arg), types.Bool)
	}
	return at(n.Location, plan.New(op, types.Bool, args...))
}

func (b *binder) nullTest(s *scope, n *pg.NullTest) *plan.Expr {
	op := plan.IsNull
	if n.Nulltesttype == pg.NullTestType_IS_NOT_NULL {
		op = plan.IsNotNull
	}
	return at(n.Location, plan.New(op, types.Bool, b.expr(s, n.Arg)))
}

func (b *binder) booleanTest(s *scope, n *pg.BooleanTest) *plan.Expr {
	name := strings.ReplaceAll(n.Booltesttype.String(), "_", " ")
	op := plan.IsNull
	if strings.HasSuffix(name, "TRUE") {
		op = plan.IsTrue
	} else if strings.HasSuffix(name, "FALSE") {
		op = plan.IsFalse
	}
	e := at(n.Location, plan.New(op, types.Bool, b.argumentOf(name, b.expr(s, n.Arg), types.Bool)))
	if strings.Contains(name, "NOT") {
		return not(e)
	}
	return e
}

// once gives body an expression that it may use many times, while value is computed once.
func (b *binder) once(value *plan.Expr, body func(*plan.Expr) *plan.Expr) *plan.Expr {
	if value.Op == plan.Const || value.Op == plan.Param || value.Op == plan.Column {
		return body(value)
	}
	col := b.columnFor("", value)
	result := body(at(value.Location, b.columns.Ref(col)))
	let := plan.New(plan.Let, result.Type, value, result)
	let.Col, let.Typmod, let.Fields, let.Location = col, result.Typmod, result.Fields, result.Location
	return let
}

func (b *binder) caseExpr(s *scope, n *pg.CaseExpr) *plan.Expr {
	defer s.refuseSetsIn("CASE")()
	arms := func(subject *plan.Expr) *plan.Expr {
		// ELSE comes first, as it has the most say in the result's type.
		conditions, results := []*plan.Expr{}, []*plan.Expr{plan.Constant(types.Unknown, types.Null)}
		for _, arm := range n.Args {
			when := arm.GetCaseWhen()
			condition := b.expr(s, when.Expr)
			if subject != nil {
				condition = b.operator("=", subject, condition, when.Location)
			}
			conditions = append(conditions, b.argumentOf("CASE/WHEN", condition, types.Bool))
			results = append(results, b.expr(s, when.Result))
		}
		if n.Defresult != nil {
			results[0] = b.expr(s, n.Defresult)
		}
		info := b.unify("CASE", results)
		var args []*plan.Expr
		for i, condition := range conditions {
			args = append(args, condition, results[i+1])
		}
		return combine(plan.Case, info, n.Location, append(args, results[0]))
	}
	if n.Arg == nil {
		return arms(nil)
	}
	return b.once(b.known(b.expr(s, n.Arg)), arms)
}

func (b *binder) minMax(s *scope, n *pg.MinMaxExpr) *plan.Expr {
	op, name := plan.Greatest, "GREATEST"
	if n.Op == pg.MinMaxOp_IS_LEAST {
		op, name = plan.Least, "LEAST"
	}
	args := b.exprs(s, n.Args)
	info := b.unify(name, args)
	if !info.Type.Ordered() {
		fail(-1, pgerr.UndefinedFunction, "could not identify a comparison function for type %s", info.Type)
	}
	return combine(op, info, n.Location, args)
}

func (b *binder) typeCast(s *scope, n *pg.TypeCast) *plan.Expr {
	if fields := b.rowType(n.TypeName); fields != nil {
		return b.ofRelation(b.castToRow(s, n, fields))
	}
	to, typmod := b.typeOf(n.TypeName)
	if array := n.Arg.GetAArrayExpr(); array != nil && to.Elem != nil && to.Elem.Array == to {
		return fitTypmod(b.arrayExpr(s, array, to), typmod, plan.AsExplicitCast)
	}
	return b.cast(b.expr(s, n.Arg), to, typmod, n.Location)
}

func isArray(t *types.Type) bool { return t.Elem != nil }

// arrayExpr binds ARRAY[...]. arrayType is the type that it is cast to, if any.
func (b *binder) arrayExpr(s *scope, n *pg.A_ArrayExpr, arrayType *types.Type) *plan.Expr {
	elements := make([]*plan.Expr, len(n.Elements))
	for i, node := range n.Elements {
		if inner := node.GetAArrayExpr(); inner != nil {
			elements[i] = b.arrayExpr(s, inner, arrayType)
		} else {
			elements[i] = b.expr(s, node)
		}
	}
	nested := slices.ContainsFunc(typesOf(elements), isArray)
	switch {
	case arrayType != nil:
		to := arrayType.Elem
		if nested {
			to = arrayType
		}
		for i, e := range elements {
			elements[i] = b.cast(e, to, -1, e.Location)
		}
	case len(elements) == 0:
		pgerr.Raise(pgerr.New(pgerr.IndeterminateDatatype, "cannot determine type of empty array").
			WithHint("Explicitly cast to the desired type, for example ARRAY[]::integer[].").At(n.Location))
	default:
		arrayType = b.unify("ARRAY", elements).Type
		if !nested {
			arrayType = arrayOf(n.Location, arrayType)
		}
	}
	array := at(n.Location, plan.New(plan.Array, arrayType, elements...))
	if len(elements) > 0 {
		array.Fields = elements[0].Fields
	}
	return array
}

func (b *binder) rowExpr(s *scope, n *pg.RowExpr) *plan.Expr {
	values := b.expandedExprs(s, n.Args)
	names := make([]string, len(values))
	for i := range values {
		values[i], names[i] = b.known(values[i]), "f"+strconv.Itoa(i+1)
	}
	return at(n.Location, rowOf(names, values))
}

func fieldOf(record *plan.Expr, i int) *plan.Expr {
	if record.Op == plan.Row {
		return record.Args[i]
	}
	e := at(record.Location, plan.New(plan.Field, record.Fields[i].Type, record))
	e.Index, e.Collated = i, record.Fields[i].Collation
	return e
}

func (b *binder) indirection(s *scope, e *plan.Expr, steps []*pg.Node) *plan.Expr {
	for len(steps) > 0 {
		count := slices.IndexFunc(steps, func(n *pg.Node) bool { return n.GetAIndices() == nil })
		if count < 0 {
			count = len(steps)
		}
		if count > 0 {
			e, steps = b.subscript(s, e, steps[:count]), steps[count:]
			continue
		}
		if steps[0].GetAStar() != nil {
			fail(e.Location, pgerr.FeatureNotSupported, `row expansion via "*" is not supported here`)
		}
		name := steps[0].GetString_().Sval
		field := b.fieldOrCall(e, name)
		if field == nil && e.Type != types.RecordType {
			fail(e.Location, pgerr.WrongObjectType, "column notation .%s applied to type %s, which is not a composite type", name, e.Type)
		} else if field == nil {
			fail(e.Location, pgerr.UndefinedColumn, `could not identify column "%s" in record data type`, name)
		}
		e, steps = field, steps[1:]
	}
	return e
}

func (b *binder) subscript(s *scope, e *plan.Expr, steps []*pg.Node) *plan.Expr {
	if e.Type == types.JSONB {
		for _, step := range steps {
			e = b.jsonbElement(e, b.jsonbStep(s, step))
		}
		return e
	}
	if index := steps[0].GetAIndices(); e.Type == types.Name && len(steps) == 1 && !index.IsSlice {
		// A name is an array of "char" that starts at zero.
		position := b.operator("+", b.expr(s, index.Uidx), integer(1), e.Location)
		return b.cast(b.call("substr", e.Location, e, position, integer(1)), types.Char, -1, e.Location)
	}
	bounds, slice := b.subscripts(s, e, steps)
	result := at(e.Location, plan.New(plan.Slice, e.Type, append([]*plan.Expr{e}, bounds...)...))
	result.Typmod, result.Fields = e.Typmod, e.Fields
	if !slice {
		result.Op, result.Type = plan.Element, e.Type.Elem
	}
	return result
}

// jsonbElement binds one subscript. It is a step of a path, so a number can name a key and a string a position.
func (b *binder) jsonbElement(e, step *plan.Expr) *plan.Expr {
	onlyKey := step.Op == plan.Const && step.Type == types.Text && !step.Value.IsNull() && !strings.ContainsAny(step.Value.Str(), "0123456789")
	// An index or a generated column from before definitions were verified holds the values of ->.
	computedByArrow := b.frozen != nil && !b.frozen.Verified && b.frozen.Table != ""
	if onlyKey || computedByArrow {
		return b.operator("->", e, step, e.Location)
	}
	path := plan.New(plan.Array, types.Text.Array, b.tryCoerce(step, types.Text, function.Assignment))
	return b.operator("#>", e, path, e.Location)
}

func (b *binder) jsonbStep(s *scope, step *pg.Node) *plan.Expr {
	if step.GetAIndices().IsSlice {
		fail(-1, pgerr.DatatypeMismatch, "jsonb subscript does not support slices")
	}
	e := b.known(b.expr(s, step.GetAIndices().Uidx))
	for _, t := range []*types.Type{types.Int4, types.Text} {
		if converted := b.tryCoerce(e, t, function.Implicit); converted != nil {
			return converted
		}
	}
	pgerr.Raise(pgerr.New(pgerr.DatatypeMismatch, "subscript type %s is not supported", e.Type).
		WithHint("jsonb subscript must be coercible to either integer or text.").At(e.Location))
	return nil
}

// maxDimensions is PostgreSQL's limit for arrays.
const maxDimensions = 6

// subscripts binds [i][j], or pairs of bounds if any subscript is a slice.
func (b *binder) subscripts(s *scope, array *plan.Expr, steps []*pg.Node) (bounds []*plan.Expr, slice bool) {
	if !isArray(array.Type) {
		fail(array.Location, pgerr.DatatypeMismatch, "cannot subscript type %s because it does not support subscripting", array.Type)
	}
	if len(steps) > maxDimensions {
		fail(-1, pgerr.ProgramLimitExceeded, "number of array dimensions (%d) exceeds the maximum allowed (%d)", len(steps), maxDimensions)
	}
	bound := func(n *pg.Node) *plan.Expr {
		if n == nil {
			return plan.Constant(types.Void, types.Null)
		}
		e := b.expr(s, n)
		converted := b.tryCoerce(e, types.Int4, function.Assignment)
		if converted == nil {
			fail(e.Location, pgerr.DatatypeMismatch, "array subscript must have type integer")
		}
		return converted
	}
	slice = slices.ContainsFunc(steps, func(n *pg.Node) bool { return n.GetAIndices().IsSlice })
	for _, step := range steps {
		n := step.GetAIndices()
		if n.IsSlice {
			bounds = append(bounds, bound(n.Lidx))
		} else if slice {
			bounds = append(bounds, integer(1))
		}
		bounds = append(bounds, bound(n.Uidx))
	}
	return bounds, slice
}

// keyword binds CURRENT_DATE, CURRENT_USER and their relatives.
func (b *binder) keyword(n *pg.SQLValueFunction) *plan.Expr {
	name := keywordName(n)
	var e *plan.Expr
	clock := map[string]*types.Type{
		"current_date": types.Date, "current_timestamp": types.Timestamptz, "current_time": types.Timetz,
		"localtime": types.Time, "localtimestamp": types.Timestamp,
	}
	switch name {
	case "current_role", "user":
		e = b.call("current_user", n.Location)
	case "current_catalog":
		e = b.call("current_database", n.Location)
	case "current_user", "session_user", "current_schema":
		e = b.call(name, n.Location)
	default:
		e = b.cast(b.call("now", n.Location), clock[name], min(n.Typmod, 6), n.Location)
	}
	e.Syntax, e.Name = plan.AsKeyword, strings.ToUpper(name)
	if n.Typmod >= 0 {
		e.Name += "(" + strconv.Itoa(int(n.Typmod)) + ")"
	}
	return e
}
