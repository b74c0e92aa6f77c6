// Package jsonpath reads, prints and evaluates SQL/JSON paths. It is internal to txdb.
package jsonpath

import (
	"regexp"
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/regex"
	"github.com/txdb/txdb/sql/types/json"
	"github.com/txdb/txdb/sql/types/numeric"
)

// Path is a parsed path. It may be used by one goroutine at a time.
type Path struct {
	strict bool
	root   *node
}

// node is an operator, as it is spelt, or one of the kinds below. An accessor's first argument is what it applies to.
type node struct {
	op    string
	args  []*node
	text  string // a key, a name, a pattern, or the levels of **
	flags string
	value *json.Node
	re    *regex.Regexp
}

const (
	literal  = "literal"
	variable = "variable"
	member   = ".key"
	method   = ".method"
	elements = "[]" // with pairs of bounds; a single subscript has no upper one
)

// maxNodes bounds a path's size, and so its depth.
const maxNodes = 5000

// precedence ranks the binary operators. Those below additive give predicates.
var precedence = map[string]int{
	"||": 1, "&&": 2, "==": 3, "!=": 3, "<": 3, "<=": 3, ">": 3, ">=": 3, "starts": 3, "like_regex": 3, "+": 4, "-": 4, "*": 5, "/": 5, "%": 5,
}

const comparing, additive, unary = 3, 4, 6

func (n *node) isPredicate() bool {
	return n.op == "!" || n.op == "exists" || n.op == "is unknown" || precedence[n.op] > 0 && precedence[n.op] < additive
}

var tokenPattern = regexp.MustCompile(`^(?s)(?:\s|/\*.*?\*/)*(\$?"(?:[^"\\]|\\.)*"|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?\w*|\$?[\w[:^ascii:]]+|\*\*|[=!<>]=|<>|&&|\|\||.|$)`)

// parser panics with its errors.
type parser struct {
	token, rest         string
	nodes               int
	filters, subscripts int
}

// Parse reads a path.
func Parse(text string) (path *Path, err error) {
	defer pgerr.Catch(&err)
	if strings.TrimSpace(text) == "" {
		return nil, pgerr.New(pgerr.InvalidTextRepresentation, `invalid input syntax for type jsonpath: "%s"`, text)
	}
	p := &parser{rest: text}
	p.advance()
	path = &Path{strict: !p.take("lax") && p.take("strict")}
	path.root = p.binary(1)
	p.expect("")
	return path, nil
}

func (p *parser) advance() (token string) {
	p.nodes++
	if p.nodes > maxNodes {
		pgerr.Raise(pgerr.New(pgerr.StatementTooComplex, "a jsonpath may have at most %d tokens", maxNodes))
	}
	m := tokenPattern.FindStringSubmatch(p.rest)
	token, p.token, p.rest = p.token, m[1], p.rest[len(m[0]):]
	if p.token == "<>" {
		p.token = "!="
	}
	return token
}

func (p *parser) take(token string) bool {
	found := strings.EqualFold(p.token, token)
	if found {
		p.advance()
	}
	return found
}

func (p *parser) require(ok bool) {
	if !ok && p.token == "" {
		pgerr.Raise(pgerr.New(pgerr.SyntaxError, "syntax error at end of jsonpath input"))
	} else if !ok {
		pgerr.Raise(pgerr.New(pgerr.SyntaxError, `syntax error at or near "%s" of jsonpath input`, p.token))
	}
}

func (p *parser) expect(token string) { p.require(p.take(token)) }

func (p *parser) operand(least int, predicate bool) *node {
	n := p.binary(least)
	p.require(n.isPredicate() == predicate)
	return n
}

func (p *parser) binary(least int) *node {
	left := p.prefixed()
	for {
		op := strings.ToLower(p.token)
		rank := precedence[op]
		if rank < least {
			return left
		}
		p.require(left.isPredicate() == (rank < comparing))
		p.advance()
		left = &node{op: op, args: []*node{left}}
		if op == "like_regex" {
			p.pattern(left)
			continue
		} else if op == "starts" {
			p.expect("with")
		}
		left.args = append(left.args, p.operand(rank+1, rank < comparing))
	}
}

func (p *parser) pattern(n *node) {
	n.text = p.quoted()
	if p.take("flag") {
		n.flags = p.quoted()
	}
	if strings.Trim(n.flags, "ismxq") != "" {
		pgerr.Raise(pgerr.New(pgerr.SyntaxError, "invalid input syntax for type jsonpath").WithDetail("Unrecognized flag character in LIKE_REGEX predicate."))
	} else if strings.Contains(n.flags, "x") && !strings.Contains(n.flags, "q") {
		pgerr.Raise(pgerr.Unsupported(`XQuery's "x" flag`))
	}
	n.compile(locale.C, nil) // only to check the syntax
}

func (n *node) compile(l locale.Locale, interrupted func() error) *regex.Regexp {
	has := func(flag string) bool { return strings.Contains(n.flags, flag) }
	flags := map[[2]bool]string{{false, false}: "p", {true, false}: "s", {false, true}: "n", {true, true}: "w"}[[2]bool{has("s"), has("m")}]
	re, err := regex.Compile(n.text, flags+strings.NewReplacer("s", "", "m", "").Replace(n.flags), l, interrupted)
	if err != nil {
		pgerr.Raise(pgerr.From(err))
	}
	return re
}

var otherEscape = regexp.MustCompile(`(?s)\\x[[:xdigit:]]{2}|\\.|[\x01-\x1f]`)

// quoted reads a string, whose escapes are JSON's and a few more.
func (p *parser) quoted() string {
	p.require(len(p.token) > 1 && strings.HasSuffix(p.token, `"`))
	text := otherEscape.ReplaceAllStringFunc(strings.TrimPrefix(p.token, "$"), func(escape string) string {
		switch {
		case len(escape) == 4 && escape[1] == 'x':
			return `\u00` + escape[2:]
		case escape == `\v`:
			return `\u000b`
		case len(escape) > 1 && strings.Contains(`"\/bfnrtu`, escape[1:]):
			return escape
		}
		return strings.Trim(json.Quote(strings.TrimPrefix(escape, `\`)), `"`)
	})
	n, err := json.Parse(text)
	p.require(err == nil && json.CheckEscapes(text) == nil)
	p.advance()
	return n.Text()
}

func (p *parser) prefixed() *node {
	switch {
	case p.take("!"):
		n := p.prefixed()
		p.require(n.isPredicate())
		return &node{op: "!", args: []*node{n}}
	case p.token == "+" || p.token == "-":
		op, n := p.advance(), p.operand(unary, false)
		if n.op != literal || n.value.Kind != json.Number {
			return &node{op: "sign" + op, args: []*node{n}}
		} else if op == "-" {
			n.value = numberNode(n.value.Number().Neg())
		}
		return n
	case p.take("exists"):
		p.expect("(")
		n := &node{op: "exists", args: []*node{p.operand(1, false)}}
		p.expect(")")
		return n
	}
	n := p.primary()
	for next := p.accessor(n); next != nil; next = p.accessor(n) {
		n = next
	}
	return n
}

func (p *parser) primary() *node {
	switch token := p.token; {
	case p.take("("):
		n := p.binary(1)
		p.expect(")")
		if n.isPredicate() && p.take("is") {
			p.expect("unknown")
			return &node{op: "is unknown", args: []*node{n}}
		}
		return n
	case token == "@" && p.filters == 0:
		pgerr.Raise(pgerr.New(pgerr.SyntaxError, "@ is not allowed in root expressions"))
	case token == "$" || token == "@" || strings.EqualFold(token, "last") && p.subscripts > 0:
		return &node{op: strings.ToLower(p.advance())}
	case strings.HasPrefix(token, `$"`):
		return &node{op: variable, text: p.quoted()}
	case strings.HasPrefix(token, "$"):
		return &node{op: variable, text: p.advance()[1:]}
	case strings.HasPrefix(token, `"`):
		return &node{op: literal, value: stringNode(p.quoted())}
	case token == "true" || token == "false" || token == "null":
		value, _ := json.Read(p.advance()) // it has no depth
		return &node{op: literal, value: value}
	}
	x, err := numeric.Parse(p.token)
	p.require(err == nil && x.Form == numeric.Finite)
	p.advance()
	return &node{op: literal, value: numberNode(x)}
}

var (
	methods        = strings.Fields("type size abs floor ceiling double keyvalue string boolean bigint integer number")
	unbuiltMethods = strings.Fields("datetime date time time_tz timestamp timestamp_tz decimal")
	levels         = regexp.MustCompile(`^(\d+|last)(to(\d+|last))?$`)
)

// accessor returns nil if none follows.
func (p *parser) accessor(of *node) *node {
	n := &node{args: []*node{of}}
	switch {
	case p.take("?"):
		p.expect("(")
		p.filters++
		n.op, n.args = "?", append(n.args, p.operand(1, true))
		p.filters--
		p.expect(")")
	case p.take("["):
		p.subscriptList(n)
		p.expect("]")
	case !p.take("."):
		return nil
	case p.take("*"):
		n.op = ".*"
	case p.take("**"):
		n.op, n.text = ".**", "0 to last"
		if p.take("{") {
			for n.text = ""; !p.take("}"); n.text += strings.ToLower(p.advance()) {
				p.require(p.token != "")
			}
			p.require(levels.MatchString(n.text))
			n.text = strings.Replace(n.text, "to", " to ", 1)
		}
	case strings.HasPrefix(p.token, `"`):
		n.op, n.text = member, p.quoted()
	default:
		p.require(p.token != "" && (p.token[0] == '_' || (p.token[0]|' ')-'a' < 26 || p.token[0] > '~'))
		n.op, n.text = member, p.advance()
		if p.take("(") {
			n.op, n.text = method, strings.ToLower(n.text)
			if slices.Contains(unbuiltMethods, n.text) {
				pgerr.Raise(pgerr.Unsupported("the jsonpath method .%s()", n.text))
			}
			p.require(slices.Contains(methods, n.text))
			p.expect(")")
		}
	}
	return n
}

func (p *parser) subscriptList(n *node) {
	n.op = elements
	if p.take("*") {
		n.op = "[*]"
		return
	}
	p.subscripts++
	for more := true; more; more = p.take(",") {
		n.args = append(n.args, p.operand(1, false), nil)
		if p.take("to") {
			n.args[len(n.args)-1] = p.operand(1, false)
		}
	}
	p.subscripts--
}
