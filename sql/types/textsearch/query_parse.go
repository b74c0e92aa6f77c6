package textsearch

import (
	"strings"
	"unicode/utf8"

	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
)

// Normalizer returns the query that an operand's text stands for, or nil if it has only stop words.
type Normalizer func(text string, prefix bool, weights Weights) (*Query, error)

// padded is a query that has lost its stop words. They took some places before and after it, which count in a phrase.
// If nothing is left, before and after are both the width of what was lost.
type padded struct {
	*Query
	before, after int
}

func joinPadded(op Op, distance int, left, right padded) padded {
	switch {
	case left.Query == nil && right.Query == nil && op != Phrase:
		width := max(left.before, right.before)
		return padded{nil, width, width}
	case left.Query == nil && right.Query == nil:
		width := left.before + distance + right.before
		return padded{nil, width, width}
	case left.Query == nil && op != Phrase:
		return right
	case right.Query == nil && op != Phrase:
		return left
	case left.Query == nil:
		return padded{right.Query, left.before + distance + right.before, right.after}
	case right.Query == nil:
		return padded{left.Query, left.before, left.after + distance + right.after}
	case op == Phrase:
		return padded{Join(op, left.after+distance+right.before, left.Query, right.Query), left.before, right.after}
	}
	return padded{Query: Join(op, 0, left.Query, right.Query)}
}

type queryParser struct {
	scanner
	normalize Normalizer
	// web selects the syntax of websearch_to_tsquery, in which nothing is an error.
	web   bool
	depth int
}

// ParseQuery reads the text form of a tsquery. With a Normalizer, it is to_tsquery.
func ParseQuery(text string, normalize Normalizer) (*Query, error) {
	if normalize == nil {
		normalize = func(lexeme string, prefix bool, weights Weights) (*Query, error) {
			if len(lexeme) > MaxLexeme {
				return nil, pgerr.New(pgerr.ProgramLimitExceeded, `word is too long in tsquery: "%s"`, text)
			}
			return NewOperand(lexeme, prefix, weights), nil
		}
	}
	return (&queryParser{normalize: normalize}).parse(text)
}

// ParseWebSearch reads words, "quoted phrases", or and -.
func ParseWebSearch(text string, normalize Normalizer) (*Query, error) {
	return (&queryParser{normalize: normalize, web: true}).parse(text)
}

func (p *queryParser) parse(text string) (*Query, error) {
	p.scanner = scanner{typeName: "tsquery", text: text, rest: text}
	if !p.more() {
		return nil, nil
	}
	q, err := p.expression(precedence[Or])
	if err == nil && !p.web && p.more() {
		err = p.errSyntax()
	}
	return q.Query, err
}

// expression reads operands for as long as the operators between them have at least some precedence.
func (p *queryParser) expression(least int) (padded, error) {
	left, err := p.unary()
	for err == nil {
		before := p.rest
		op, distance := p.operator()
		if distance > MaxDistance {
			return padded{}, ErrDistance()
		}
		if op == Operand || precedence[op] < least {
			p.rest = before
			break
		}
		var right padded
		right, err = p.expression(precedence[op] + 1)
		left = joinPadded(op, distance, left, right)
		if err == nil {
			err = left.Check()
		}
	}
	return left, err
}

// ErrDistance is the error of a phrase whose distance is out of range.
func ErrDistance() error {
	return pgerr.New(pgerr.InvalidParameterValue,
		"distance in phrase operator must be an integer value between zero and %d inclusive", MaxDistance)
}

// operator returns Operand if no binary operator follows.
func (p *queryParser) operator() (op Op, distance int) {
	if p.web {
		return p.webOperator(), 0
	}
	p.more()
	switch {
	case p.take("&"):
		return And, 0
	case p.take("|"):
		return Or, 0
	case p.rest != "<->" && p.take("<->"):
		return Phrase, 1
	case p.take("<") && p.sees(digits):
		distance = p.number()
		if p.take(">") && p.rest != "" {
			return Phrase, distance
		}
	}
	return Operand, 0
}

func (p *queryParser) unary() (q padded, err error) {
	p.depth++
	defer func() { p.depth-- }()
	if p.depth > maxDepth {
		return q, errTooDeep()
	}
	negation := "!"
	if p.web {
		negation = "-"
		p.skipWebPunctuation()
	}
	p.more()
	switch {
	case p.take(negation):
		q, err = p.unary()
		q.Query = Negate(q.Query)
	case p.web:
		q.Query, err = p.normalize(p.webOperand(), false, 0)
	case p.rest == "":
		err = pgerr.New(pgerr.SyntaxError, `no operand in tsquery: "%s"`, p.text)
	case p.take("("):
		q, err = p.expression(precedence[Or])
		p.more()
		if err == nil && !p.take(")") {
			err = p.errSyntax()
		}
	case p.sees(operators + ":"):
		err = p.errSyntax()
	default:
		q.Query, err = p.operand()
	}
	return q, err
}

func (p *queryParser) operand() (*Query, error) {
	text, err := p.lexeme(spaces + operators + ":")
	if err != nil {
		return nil, err
	}
	var weights Weights
	prefix := false
	if p.take(":") {
		for p.sees("*abcdABCD") {
			if w, ok := ParseWeight(p.next()); ok {
				weights = weights.With(w)
			} else {
				prefix = true
			}
		}
	}
	return p.normalize(text, prefix, weights)
}

func (p *queryParser) skipWebPunctuation() { p.rest = strings.TrimLeft(p.rest, spaces+operators) }

func (p *queryParser) webOperator() Op {
	rest := strings.TrimLeft(p.rest, spaces+operators)
	if rest == "" {
		return Operand
	}
	p.rest = rest
	if len(rest) < 3 || !strings.EqualFold(rest[:2], "or") {
		return And
	}
	after, size := utf8.DecodeRuneInString(rest[2:])
	if after == '-' || after == '_' || locale.Unicode.Is(after, locale.Alnum) || strings.TrimLeft(rest[2+size:], spaces) == "" {
		return And
	}
	p.rest = rest[2:]
	return Or
}

func (p *queryParser) webOperand() (text string) {
	if p.take(`"`) {
		text, p.rest, _ = strings.Cut(p.rest, `"`)
		return text
	}
	start := p.rest
	for p.rest != "" && (len(p.rest) == len(start) || !p.sees(spaces+operators+`:"`)) {
		p.next()
	}
	return start[:len(start)-len(p.rest)]
}
