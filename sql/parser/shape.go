package parser

import (
	"math"
	"strings"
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
	Int   int64  // the value, for the integer kinds
	start int32  // its offset in the query
	minus int32  // the offset of a minus sign just before it, or -1
}

// Unquoted returns the value of a string literal.
func (l *Literal) Unquoted() string { return unquote(l.Text) }

// Shape is a query with its plain literals taken out. Queries with equal keys
// parse to the same tree but for those constants. The zero value is ready, and
// its buffers are reused.
type Shape struct {
	// Key is the query's text, with a NUL and a LiteralKind in place of each literal.
	Key      []byte
	Literals []Literal
}

// Scan fills s from sql, which must have passed CheckText. It reports false if
// sql has parameters, which the literals could be mistaken for.
func (s *Shape) Scan(sql string) bool {
	s.Key = s.Key[:0]
	s.Literals = s.Literals[:0]
	l := lexer{sql: sql}
	copied := 0 // how much of sql the key covers
	minus := -1 // the offset of a minus sign that ends the previous token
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
			literal.Text = l.text()
			literal.start = int32(l.start)
			s.Literals = append(s.Literals, literal)
			s.Key = append(s.Key, sql[copied:l.start]...)
			s.Key = append(s.Key, 0, byte(literal.Kind))
			copied = l.end
		}
	}
}

// classifyNumber returns the kind and the integer value of a number. The kind is zero for a number that
// must stay in the key: one in another notation, one that may overflow, and 2147483648, which is an
// int4 after a minus sign and otherwise an int8.
func classifyNumber(text string) (LiteralKind, int64) {
	const safeDigits = 18 // so many always fit an int64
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
	case len(text) > safeDigits || n == -math.MinInt32:
		return 0, 0
	case n > math.MaxInt32:
		return Int8Literal, n
	}
	return Int4Literal, n
}
