package mysql

import (
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

// cursor is the tokens that remain to be read. It parses the statements and clauses that the TiDB parser lacks.
type cursor []token

// take consumes a phrase of keywords and symbols, separated by spaces, if all of it comes next.
func (c *cursor) take(phrase string) bool {
	rest := *c
	for keyword := range strings.FieldsSeq(phrase) {
		if len(rest) == 0 || !strings.EqualFold(rest[0].text, keyword) {
			return false
		}
		rest = rest[1:]
	}
	*c = rest
	return true
}

// next consumes one token. It raises a syntax error if there is none.
func (c *cursor) next() token {
	if len(*c) == 0 {
		c.fail()
	}
	t := (*c)[0]
	*c = (*c)[1:]
	return t
}

// syntaxError returns a syntax error at the next token.
func (c *cursor) syntaxError() error {
	if len(*c) == 0 {
		return pgerr.New(pgerr.SyntaxError, "syntax error at end of input")
	}
	t := (*c)[0]
	return pgerr.New(pgerr.SyntaxError, `syntax error at or near "%s"`, t.text).At(int32(t.start))
}

func (c *cursor) fail() { pgerr.Raise(c.syntaxError()) }

func (c *cursor) expectEnd() {
	if len(*c) > 0 {
		c.fail()
	}
}

// unquoteString returns the value of a string token, by MySQL's rules for backslashes.
func unquoteString(text string) string {
	quote := text[:1]
	escapes := strings.NewReplacer(
		quote+quote, quote,
		`\0`, "\x00", `\b`, "\b", `\n`, "\n", `\r`, "\r", `\t`, "\t", `\Z`, "\x1a", `\\`, `\`,
		`\%`, `\%`, `\_`, `\_`, // these keep their backslash, for LIKE
		`\`, "",
	)
	return escapes.Replace(text[1 : len(text)-1])
}

// name reads a name, with or without backquotes, and folds it to lower case.
func (c *cursor) name() string {
	if len(*c) == 0 || (*c)[0].kind != word && (*c)[0].kind != quotedName {
		c.fail()
	}
	t := c.next()
	if t.kind == quotedName {
		t.text = strings.ReplaceAll(t.text[1:len(t.text)-1], "``", "`")
	}
	return strings.ToLower(t.text)
}
