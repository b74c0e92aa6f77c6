package parser

import (
	"math"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// LiteralKind tells which type PostgreSQL gives a literal.
type LiteralKind byte

// The kinds of literal that Shape takes out. A string's type depends on where
// it stands.
const (
	Int4Literal LiteralKind = iota + 1
	Int8Literal
	NumericLiteral
	StringLiteral
)

// Literal is a constant in the text of a query.
type Literal struct {
	Kind  LiteralKind
	Text  string // as written, with any quotes
	Int   int64  // of the integer kinds
	start int32
	minus int32 // the offset of a minus sign just before it, or -1
}

// Unquoted returns the value of a string literal.
func (l *Literal) Unquoted() string { return unquote(l.Text) }

// Shape is a query with its plain literals taken out. Queries with equal keys
// parse to the same tree but for those constants. The zero value is ready, and
// its buffers are reused.
type Shape struct {
	Key      []byte
	Literals []Literal
}

// Scan fills s from sql, which must have passed CheckText. It reports false if
// sql has parameters, which the literals could be mistaken for.
func (s *Shape) Scan(sql string) bool {
	s.Key = s.Key[:0]
	s.Literals = s.Literals[:0]
	l := lexer{sql: sql}
	copied, minus := 0, -1
	for {
		literal := Literal{minus: int32(minus)}
		minus = -1
		switch l.next() {
		case tokenEnd:
			s.Key = append(s.Key, sql[copied:]...)
			return true
		case tokenParam:
			return false
		case tokenOperator:
			if sql[l.end-1] == '-' {
				minus = l.end - 1
			}
		case tokenNumber:
			literal.Kind, literal.Int = classifyNumber(l.text())
		case tokenString:
			literal.Kind = StringLiteral
		}
		if literal.Kind != 0 {
			literal.Text, literal.start = l.text(), int32(l.start)
			s.Literals = append(s.Literals, literal)
			s.Key = append(append(s.Key, sql[copied:l.start]...), 0, byte(literal.Kind))
			copied = l.end
		}
	}
}

// classifyNumber returns kind zero for numbers that are best left to the
// grammar: those in other notations, and those whose type depends on a sign.
func classifyNumber(text string) (LiteralKind, int64) {
	var n int64
	for i := range len(text) {
		if classes[text[i]] != classDigit && text[i] != '.' {
			return 0, 0
		}
		n = n*10 + int64(text[i]-'0')
	}
	switch {
	case strings.IndexByte(text, '.') >= 0:
		return NumericLiteral, 0
	case len(text) > 18 || n == -math.MinInt32:
		return 0, 0
	case n > math.MaxInt32:
		return Int8Literal, n
	}
	return Int4Literal, n
}

// Slot ties a parameter to the literal that it stands for.
type Slot struct {
	Literal int  // an index into Shape.Literals
	Negated bool // the grammar folded a minus sign into the constant
}

// Parameterize replaces by parameters those constants of stmt that are mere
// values, and returns one slot for each. s must be the shape of stmt's text.
//
// It enters only WHERE, SET and VALUES, and there only operands that are
// combined with something other than a constant. Elsewhere a literal may be an
// ordinal or a type modifier, have to match another expression, or raise an
// error when it is folded.
func (s *Shape) Parameterize(stmt *pg.Node) []Slot {
	p := parameterizer{byLocation: make(map[int32]Slot, len(s.Literals))}
	for i, literal := range s.Literals {
		p.byLocation[literal.start] = Slot{Literal: i}
		if literal.minus >= 0 && literal.Kind != StringLiteral {
			p.byLocation[literal.minus] = Slot{Literal: i, Negated: true}
		}
	}
	switch n := stmt.Node.(type) {
	case *pg.Node_SelectStmt:
		p.expression(n.SelectStmt.WhereClause)
	case *pg.Node_DeleteStmt:
		p.expression(n.DeleteStmt.WhereClause)
	case *pg.Node_UpdateStmt:
		p.assignments(n.UpdateStmt.TargetList)
		p.expression(n.UpdateStmt.WhereClause)
	case *pg.Node_InsertStmt:
		// With these clauses, VALUES finds its types by itself and not from the columns.
		if v := n.InsertStmt.SelectStmt.GetSelectStmt(); v != nil && v.SortClause == nil && v.LimitCount == nil && v.LimitOffset == nil && v.WithClause == nil {
			for _, row := range v.ValuesLists {
				p.operands(row.GetList().Items...)
			}
		}
		p.assignments(n.InsertStmt.OnConflictClause.GetTargetList())
	}
	return p.slots
}

type parameterizer struct {
	byLocation map[int32]Slot
	slots      []Slot
}

func (p *parameterizer) assignments(targets []*pg.Node) {
	for _, target := range targets {
		p.operands(target.GetResTarget().Val)
	}
}

func (p *parameterizer) operands(nodes ...*pg.Node) {
	for _, node := range nodes {
		constant := node.GetAConst()
		if constant == nil {
			p.expression(node)
		} else if slot, ok := p.byLocation[constant.Location]; ok {
			p.slots = append(p.slots, slot)
			node.Node = pg.MakeParamRefNode(int32(len(p.slots)), constant.Location).Node
		}
	}
}

func (p *parameterizer) expression(node *pg.Node) {
	switch n := node.GetNode().(type) {
	case *pg.Node_BoolExpr:
		for _, arg := range n.BoolExpr.Args {
			p.expression(arg)
		}
	case *pg.Node_List:
		p.operands(n.List.Items...)
	case *pg.Node_AExpr:
		if readsColumn(n.AExpr.Lexpr) || readsColumn(n.AExpr.Rexpr) {
			p.operands(n.AExpr.Lexpr, n.AExpr.Rexpr)
		}
	}
}

func readsColumn(node *pg.Node) bool {
	if e := node.GetAExpr(); e != nil {
		return readsColumn(e.Lexpr) || readsColumn(e.Rexpr)
	}
	return node.GetColumnRef() != nil
}
