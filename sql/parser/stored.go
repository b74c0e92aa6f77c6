package parser

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/txdb/txdb/sql/pgerr"
)

// Deparse returns the text to store for a statement or an expression. It fails
// unless ParseStored gives the same tree back.
//
// pg_query's deparser is not used: it drops brackets, quotes and whole calls,
// and it recurses in C without checking its stack.
func Deparse(node *pg.Node) (string, error) {
	var d deparser
	isStatement := d.statement(node)
	if !isStatement {
		d.expr(node)
	}
	if d.err != nil {
		return "", d.err
	}
	sql := d.text.String()
	again, err := ParseStored(sql, isStatement)
	if pgerr.Is(err, pgerr.StatementTooComplex) || pgerr.Is(err, pgerr.OutOfMemory) {
		return "", err
	}
	if err != nil || !SameTree(node, again) {
		return "", pgerr.Unsupported("storing this definition").WithDetail("Its stored form would not mean the same: %s", sql)
	}
	return sql, nil
}

// ParseStored parses what Deparse returned. Its locations do not refer to sql.
func ParseStored(sql string, isQuery bool) (*pg.Node, error) {
	if !isQuery {
		return parseExpr(sql, maxStoredDepth+2*bracketDepth) // the expression is put in SELECT ()
	}
	stmts, err := parse(sql, maxStoredDepth)
	if err != nil {
		e := pgerr.From(err)
		e.Offset = 0
		return nil, e
	}
	return stmts[0].Stmt, nil
}

// SameTree reports whether two trees differ at most in their locations.
func SameTree(a, b *pg.Node) bool { return sameMessage(a.ProtoReflect(), b.ProtoReflect()) }

func sameMessage(a, b protoreflect.Message) bool {
	for field := range b.Range {
		if !isLocation(field) && !a.Has(field) {
			return false
		}
	}
	for field, value := range a.Range {
		if !isLocation(field) && (!b.Has(field) || !sameValue(field, value, b.Get(field))) {
			return false
		}
	}
	return true
}

func isLocation(field protoreflect.FieldDescriptor) bool {
	return strings.HasSuffix(string(field.Name()), "location")
}

func sameValue(field protoreflect.FieldDescriptor, a, b protoreflect.Value) bool {
	switch {
	case field.Message() == nil:
		return a.Equal(b)
	case !field.IsList():
		return sameMessage(a.Message(), b.Message())
	case a.List().Len() != b.List().Len():
		return false
	}
	for i := range a.List().Len() {
		if !sameMessage(a.List().Get(i).Message(), b.List().Get(i).Message()) {
			return false
		}
	}
	return true
}
