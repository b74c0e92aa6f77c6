package jsonpath

import (
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/json"
	"github.com/txdb/txdb/sql/types/numeric"
)

// parser is a recursive-descent parser. It raises its errors, and Parse catches them.
type parser struct {
	lexer lexer
	token token // the next one
	// The filters and subscripts that are open. @ is valid only in a filter, and last only in a subscript.
	filters, subscripts int
}

// What an operand must be.
const wantPredicate, wantValue = true, false

// Parse reads a path.
func Parse(text string) (path *Path, err error) {
	defer pgerr.Catch(&err)
	p := &parser{lexer: lexer{rest: text}}
	p.advance()
	if p.token.kind == endToken {
		return nil, pgerr.New(pgerr.InvalidTextRepresentation, `invalid input syntax for type jsonpath: "%s"`, text)
	}
	path = &Path{}
	if !p.take("lax") {
		path.strict = p.take("strict")
	}
	path.root = p.binaryExpr(rankOr)
	p.require(p.token.kind == endToken)
	return path, nil
}

// advance consumes the next token and returns its text.
func (p *parser) advance() string {
	text := p.token.text
	p.token = p.lexer.next()
	return text
}

// keyword returns the next token in lower case, if it is a symbol or a word.
func (p *parser) keyword() string {
	if p.token.kind != symbolToken && p.token.kind != wordToken {
		return ""
	}
	return strings.ToLower(p.token.text)
}

// take consumes the next token if it is the given symbol or keyword.
func (p *parser) take(keyword string) bool {
	found := p.keyword() == keyword
	if found {
		p.advance()
	}
	return found
}

// require raises a syntax error at the next token unless ok is true.
func (p *parser) require(ok bool) {
	if !ok {
		failNear("syntax error", p.token.written)
	}
}

func (p *parser) expect(keyword string) { p.require(p.take(keyword)) }

// expectKind consumes a token of the given kind and returns its text.
func (p *parser) expectKind(kind tokenKind) string {
	p.require(p.token.kind == kind)
	return p.advance()
}

func (p *parser) operand(minRank int, predicate bool) *node {
	n := p.binaryExpr(minRank)
	p.require(n.isPredicate() == predicate)
	return n
}

func (p *parser) parenthesized(predicate bool) *node {
	p.expect("(")
	n := p.operand(rankOr, predicate)
	p.expect(")")
	return n
}

// binaryExpr parses an expression whose operators have at least the given rank.
func (p *parser) binaryExpr(minRank int) *node {
	left := p.unaryExpr()
	for {
		op := p.keyword()
		rank := precedence[op]
		if rank < minRank {
			return left
		}
		p.require(left.isPredicate() == (rank < rankComparison))
		p.advance()
		left = &node{op: op, args: []*node{left}}
		switch op {
		case "like_regex":
			p.pattern(left)
		case "starts":
			p.expect("with")
			p.require(p.token.kind == stringToken || p.token.kind == variableToken)
			left.args = append(left.args, p.primary())
		default:
			left.args = append(left.args, p.operand(rank+1, rank < rankComparison))
		}
	}
}

// pattern parses what follows like_regex.
func (p *parser) pattern(n *node) {
	n.text = p.expectKind(stringToken)
	if p.take("flag") {
		n.flags = canonicalFlags(p.expectKind(stringToken))
	}
	n.checkPattern()
}

func (p *parser) unaryExpr() *node {
	switch op := p.keyword(); op {
	case "!":
		p.advance()
		if p.keyword() == "exists" {
			return &node{op: op, args: []*node{p.unaryExpr()}}
		}
		return &node{op: op, args: []*node{p.parenthesized(wantPredicate)}}
	case "+", "-":
		p.advance()
		return signed(op, p.operand(rankUnary, wantValue))
	case "exists":
		p.advance()
		return &node{op: op, args: []*node{p.parenthesized(wantValue)}}
	}
	n := p.primary()
	for next := p.accessor(n); next != nil; next = p.accessor(n) {
		n = next
	}
	return n
}

// signed applies a sign to an operand. A number absorbs it.
func signed(sign string, n *node) *node {
	if !n.isNumber() {
		return &node{op: "sign" + sign, args: []*node{n}}
	}
	if sign == "-" {
		n.value = json.NewNumber(n.value.Number().Neg())
	}
	return n
}

var wordLiterals = map[string]json.Binary{"true": json.True, "false": json.False, "null": json.NullValue}

func literal(value json.Binary) *node { return &node{op: opLiteral, value: value} }

func (p *parser) primary() *node {
	switch p.token.kind {
	case stringToken:
		return literal(json.NewString(p.advance()))
	case variableToken:
		return &node{op: opVariable, text: p.advance()}
	case integerToken, decimalToken:
		return literal(json.NewNumber(pgerr.Must(numeric.Parse(p.advance()))))
	}
	switch op := p.keyword(); {
	case p.take("("):
		n := p.binaryExpr(rankOr)
		p.expect(")")
		if n.isPredicate() && p.take("is") {
			p.expect("unknown")
			return &node{op: "is unknown", args: []*node{n}}
		}
		return n
	case op == "@" && p.filters == 0:
		pgerr.Raise(pgerr.New(pgerr.SyntaxError, "@ is not allowed in root expressions"))
	case op == "last" && p.subscripts == 0:
		pgerr.Raise(pgerr.New(pgerr.SyntaxError, "LAST is allowed only in array subscripts"))
	case op == "$" || op == "@" || op == "last":
		p.advance()
		return &node{op: op}
	}
	p.require(wordLiterals[p.token.text] != "")
	return literal(wordLiterals[p.advance()])
}

// accessor parses an accessor that applies to of. It returns nil if none follows.
func (p *parser) accessor(of *node) *node {
	n := &node{args: []*node{of}}
	switch {
	case p.take("?"):
		n.op = "?"
		p.filters++
		n.args = append(n.args, p.parenthesized(wantPredicate))
		p.filters--
	case p.take("["):
		p.subscriptList(n)
		p.expect("]")
	case !p.take("."):
		return nil
	case p.take("*"):
		n.op = ".*"
	case p.take("**"):
		n.op = ".**"
		n.from, n.to = p.levels()
	case p.token.kind == stringToken:
		n.op = opMember
		n.text = p.advance()
	default:
		n.op = opMember
		n.text = p.expectKind(wordToken)
		if p.keyword() == "(" {
			p.method(n)
		}
	}
	return n
}

// levels parses the range that may follow .**.
func (p *parser) levels() (from, to int) {
	if !p.take("{") {
		return 0, lastLevel
	}
	from = p.level()
	to = from
	if p.take("to") {
		to = p.level()
	}
	p.expect("}")
	return from, to
}

func (p *parser) level() int {
	if p.take("last") {
		return lastLevel
	}
	text := p.expectKind(integerToken)
	level, ok := toInt32(pgerr.Must(numeric.Parse(text)))
	if !ok {
		pgerr.Raise(pgerr.New(pgerr.NumericValueOutOfRange, `value "%s" is out of range for type integer`, text))
	}
	return level
}

var plainMethods = strings.Fields("type size abs floor ceiling double keyvalue string boolean bigint integer number date")

// method parses the arguments of the method that n names.
func (p *parser) method(n *node) {
	n.op = opMethod
	n.text = strings.ToLower(n.text)
	_, takesPrecision := timeMethods[n.text]
	p.require(takesPrecision || n.text == "decimal" || n.text == "datetime" || slices.Contains(plainMethods, n.text))
	p.expect("(")
	switch {
	case p.keyword() == ")" || slices.Contains(plainMethods, n.text):
	case n.text == "datetime":
		p.require(p.token.kind == stringToken)
		n.args = append(n.args, p.primary())
	case n.text == "decimal":
		n.args = append(n.args, p.signedInteger())
		if p.take(",") {
			n.args = append(n.args, p.signedInteger())
		}
	default:
		p.require(p.token.kind == integerToken)
		n.args = append(n.args, p.primary())
	}
	p.expect(")")
}

func (p *parser) signedInteger() *node {
	sign := "+"
	if !p.take("+") && p.take("-") {
		sign = "-"
	}
	p.require(p.token.kind == integerToken)
	return signed(sign, p.primary())
}

func (p *parser) subscriptList(n *node) {
	n.op = opSubscripts
	if p.take("*") {
		n.op = "[*]"
		return
	}
	p.subscripts++
	for more := true; more; more = p.take(",") {
		n.args = append(n.args, p.operand(rankOr, wantValue), nil)
		if p.take("to") {
			n.args[len(n.args)-1] = p.operand(rankOr, wantValue)
		}
	}
	p.subscripts--
}
