package parser

import (
	"crypto/rand"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Deparse returns SQL that Parse turns into stmt.
//
// pg_query leaves out some brackets that precedence needs. So each operand that
// is itself an operation goes into a call of a made-up function, whose name is
// then removed from the text.
func Deparse(stmt *pg.Node) (string, error) {
	marker := "x" + strings.ToLower(rand.Text())
	stmt = proto.Clone(stmt).(*pg.Node)
	bracketOperands(stmt.ProtoReflect(), marker)
	sql, err := pg.Deparse(&pg.ParseResult{Version: treeVersion, Stmts: []*pg.RawStmt{{Stmt: stmt}}})
	return strings.ReplaceAll(sql, marker, ""), err
}

func bracketOperands(message protoreflect.Message, marker string) {
	for field, value := range message.Range {
		if field.Message() != nil && field.IsList() {
			for i := range value.List().Len() {
				bracketOperands(value.List().Get(i).Message(), marker)
			}
		} else if field.Message() != nil {
			bracketOperands(value.Message(), marker)
		}
	}
	node, _ := message.Interface().(*pg.Node)
	for _, operand := range operands(node) {
		negative := operand.GetAConst().GetIval().GetIval() < 0 || strings.HasPrefix(operand.GetAConst().GetFval().GetFval(), "-")
		if negative || operand.GetTypeCast() == nil && len(operands(operand)) > 0 {
			call := &pg.FuncCall{Funcname: []*pg.Node{pg.MakeStrNode(marker)}, Args: []*pg.Node{{Node: operand.Node}}, Funcformat: pg.CoercionForm_COERCE_EXPLICIT_CALL}
			operand.Node = &pg.Node_FuncCall{FuncCall: call}
		}
	}
}

// operands returns what a node, if it is written with an operator or keywords, applies them to.
func operands(node *pg.Node) []*pg.Node {
	switch n := node.GetNode().(type) {
	case *pg.Node_AExpr:
		return append([]*pg.Node{n.AExpr.Lexpr, n.AExpr.Rexpr}, n.AExpr.Rexpr.GetList().GetItems()...)
	case *pg.Node_BoolExpr:
		return n.BoolExpr.Args
	case *pg.Node_NullTest:
		return []*pg.Node{n.NullTest.Arg}
	case *pg.Node_BooleanTest:
		return []*pg.Node{n.BooleanTest.Arg}
	case *pg.Node_CollateClause:
		return []*pg.Node{n.CollateClause.Arg}
	case *pg.Node_TypeCast:
		return []*pg.Node{n.TypeCast.Arg}
	case *pg.Node_SubLink:
		if n.SubLink.Testexpr != nil {
			return []*pg.Node{n.SubLink.Testexpr}
		}
	case *pg.Node_FuncCall:
		if n.FuncCall.Funcformat == pg.CoercionForm_COERCE_SQL_SYNTAX {
			return n.FuncCall.Args
		}
	}
	return nil
}

// DeparseExpr returns SQL that ParseExpr turns into expr.
func DeparseExpr(expr *pg.Node) (string, error) {
	sql, err := Deparse(&pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: &pg.SelectStmt{
		TargetList:  []*pg.Node{pg.MakeResTargetNodeWithVal(expr, -1)},
		Op:          pg.SetOperation_SETOP_NONE,
		LimitOption: pg.LimitOption_LIMIT_OPTION_DEFAULT,
	}}})
	return strings.TrimPrefix(sql, "SELECT "), err
}
