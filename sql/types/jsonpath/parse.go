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

// maxNodes bounds a path's size, and so its depth.
const maxNodes = 5000

// tokenPattern skips white space and comments, and captures one token.
var tokenPattern = regexp.MustCompile(`^(?s)(?:\s|/\*.*?\*/)*(` + strings.Join([]string{
	`\$?"(?:[^"\\]|\\.)*"`,                    // a string, or a quoted variable
	`(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?\w*`, // a number, with any letters that touch it
	`\$?[\w[:^ascii:]]+`,                      // a word or a variable
	`\*\*|[=!<>]=|<>|&&|\|\|`,                 // an operator of two characters
	`.|$`,                                     // any other character, or the end
}, "|") + `)`)

// parser is a recursive-descent parser. It raises its errors, and Parse catches them.
type parser struct {
	token string // the next token, which is empty at the end
	rest  string // the text after token
	nodes int    // the tokens read so far
	// The filters and subscripts that are open. @ is valid only in a filter, and last only in a subscript.
	filters, subscripts int
}

// What an operand must be.
const wantPredicate, wantValue = true, false

// Parse reads a path.
func Parse(text string) (path *Path, err error) {
	defer pgerr.Catch(&err)
	if strings.TrimSpace(text) == "" {
		return nil, pgerr.New(pgerr.InvalidTextRepresentation, `invalid input syntax for type jsonpath: "%s"`, text)
	}
	p := &parser{rest: text}
	p.advance()
	path = &Path{}
	if !p.take("lax") {
		path.strict = p.take("strict")
	}
	path.root = p.binaryExpr(rankOr)
	p.expect("")
	return path, nil
}

// advance consumes the next token and returns it.
func (p *parser) advance() (token string) {
	p.nodes++
	if p.nodes > maxNodes {
		pgerr.Raise(pgerr.New(pgerr.StatementTooComplex, "a jsonpath may have at most %d tokens", maxNodes))
	}
	m := tokenPattern.FindStringSubmatch(p.rest)
	token = p.token
	p.token = m[1]
	p.rest = p.rest[len(m[0]):]
	if p.token == "<>" {
		p.token = "!="
	}
	return token
}

// take consumes the next token if it is the given one, in any case.
func (p *parser) take(token string) bool {
	found := strings.EqualFold(p.token, token)
	if found {
		p.advance()
	}
	return found
}

// require raises a syntax error at the next token unless ok is true.
func (p *parser) require(ok bool) {
	if !ok && p.token == "" {
		pgerr.Raise(pgerr.New(pgerr.SyntaxError, "syntax error at end of jsonpath input"))
	}
	if !ok {
		pgerr.Raise(pgerr.New(pgerr.SyntaxError, `syntax error at or near "%s" of jsonpath input`, p.token))
	}
}

func (p *parser) expect(token string) { p.require(p.take(token)) }

func (p *parser) operand(minRank int, predicate bool) *node {
	n := p.binaryExpr(minRank)
	p.require(n.isPredicate() == predicate)
	return n
}

// binaryExpr parses an expression whose operators have at least the given rank.
func (p *parser) binaryExpr(minRank int) *node {
	left := p.unaryExpr()
	for {
		op := strings.ToLower(p.token)
		rank := precedence[op]
		if rank < minRank {
			return left
		}
		p.require(left.isPredicate() == (rank < rankComparison))
		p.advance()
		left = &node{op: op, args: []*node{left}}
		if op == "like_regex" {
			p.pattern(left)
			continue
		}
		if op == "starts" {
			p.expect("with")
		}
		left.args = append(left.args, p.operand(rank+1, rank < rankComparison))
	}
}

// pattern parses what follows like_regex.
func (p *parser) pattern(n *node) {
	n.text = p.quoted()
	if p.take("flag") {
		n.flags = p.quoted()
	}
	if strings.Trim(n.flags, "ismxq") != "" {
		pgerr.Raise(pgerr.New(pgerr.SyntaxError, "invalid input syntax for type jsonpath").
			WithDetail("Unrecognized flag character in LIKE_REGEX predicate."))
	} else if strings.Contains(n.flags, "x") && !strings.Contains(n.flags, "q") {
		pgerr.Raise(pgerr.Unsupported(`XQuery's "x" flag`))
	}
	n.compile(locale.C, nil) // only to check the syntax
}

// compile compiles the pattern of like_regex.
func (n *node) compile(l locale.Locale, interrupted func() error) *regex.Regexp {
	// XQuery's flags s and m together choose one of PostgreSQL's four ways to treat a newline.
	dotMatchesNewline := strings.Contains(n.flags, "s")
	multiline := strings.Contains(n.flags, "m")
	newlineMode := "p"
	switch {
	case dotMatchesNewline && multiline:
		newlineMode = "w"
	case dotMatchesNewline:
		newlineMode = "s"
	case multiline:
		newlineMode = "n"
	}
	otherFlags := strings.NewReplacer("s", "", "m", "").Replace(n.flags)
	return pgerr.Must(regex.Compile(n.text, newlineMode+otherFlags, l, interrupted))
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

func (p *parser) unaryExpr() *node {
	switch {
	case p.take("!"):
		n := p.unaryExpr()
		p.require(n.isPredicate())
		return &node{op: "!", args: []*node{n}}
	case p.token == "+" || p.token == "-":
		op := p.advance()
		n := p.operand(rankUnary, wantValue)
		if n.op != opLiteral || n.value.Kind != json.Number {
			return &node{op: "sign" + op, args: []*node{n}}
		}
		if op == "-" {
			n.value = numberNode(n.value.Number().Neg())
		}
		return n
	case p.take("exists"):
		p.expect("(")
		n := &node{op: "exists", args: []*node{p.operand(rankOr, wantValue)}}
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
		n := p.binaryExpr(rankOr)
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
		return &node{op: opVariable, text: p.quoted()}
	case strings.HasPrefix(token, "$"):
		return &node{op: opVariable, text: p.advance()[1:]}
	case strings.HasPrefix(token, `"`):
		return &node{op: opLiteral, value: stringNode(p.quoted())}
	case token == "true" || token == "false" || token == "null":
		value, _ := json.Read(p.advance()) // it has no depth
		return &node{op: opLiteral, value: value}
	}
	x, err := numeric.Parse(p.token)
	p.require(err == nil && x.Form == numeric.Finite)
	p.advance()
	return &node{op: opLiteral, value: numberNode(x)}
}

var (
	methods            = strings.Fields("type size abs floor ceiling double keyvalue string boolean bigint integer number")
	unsupportedMethods = strings.Fields("datetime date time time_tz timestamp timestamp_tz decimal")
	levelRange         = regexp.MustCompile(`^(\d+|last)(to(\d+|last))?$`)
)

// accessor parses an accessor that applies to of. It returns nil if none follows.
func (p *parser) accessor(of *node) *node {
	n := &node{args: []*node{of}}
	switch {
	case p.take("?"):
		p.expect("(")
		p.filters++
		n.op = "?"
		n.args = append(n.args, p.operand(rankOr, wantPredicate))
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
		n.op = ".**"
		n.text = "0 to last"
		if p.take("{") {
			n.text = ""
			for !p.take("}") {
				p.require(p.token != "")
				n.text += strings.ToLower(p.advance())
			}
			p.require(levelRange.MatchString(n.text))
			n.text = strings.Replace(n.text, "to", " to ", 1)
		}
	case strings.HasPrefix(p.token, `"`):
		n.op = opMember
		n.text = p.quoted()
	default:
		p.require(p.token != "" && startsWord(p.token[0]))
		n.op = opMember
		n.text = p.advance()
		if p.take("(") {
			n.op = opMethod
			n.text = strings.ToLower(n.text)
			if slices.Contains(unsupportedMethods, n.text) {
				pgerr.Raise(pgerr.Unsupported("the jsonpath method .%s()", n.text))
			}
			p.require(slices.Contains(methods, n.text))
			p.expect(")")
		}
	}
	return n
}

func startsWord(c byte) bool {
	return c == '_' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c > '~'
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
