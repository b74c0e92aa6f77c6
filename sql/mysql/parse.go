package mysql

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	tidb "github.com/pingcap/tidb/pkg/parser"
	"github.com/pingcap/tidb/pkg/parser/ast"
	_ "github.com/pingcap/tidb/pkg/parser/test_driver" // registers the nodes for literals, which the parser needs

	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
)

// decimal is the text of a decimal literal.
type decimal string

// keepDecimalsAsText replaces the driver's own decimals, which panic on long literals.
var keepDecimalsAsText = sync.OnceFunc(func() {
	ast.NewDecimal = func(text string) (any, error) { return decimal(text), nil }
})

// Statement is one parsed statement. Either control or node is set.
type Statement struct {
	// Footprint estimates the bytes of memory that the statement takes.
	Footprint int64
	// Source is the text that Parse was given.
	Source string

	control      *Lowered     // the result of parseControl, which needs no further lowering
	node         ast.StmtNode // the TiDB parser's tree
	paramOffsets []int        // where the question marks are, in order

	// Clauses that the TiDB parser lacks.
	intoVariables []string // SELECT ... INTO @a, @b
	rowAlias      string   // INSERT ... AS new ON DUPLICATE KEY UPDATE
}

// Parse reads the first statement of sql, and returns the text after it. The
// statement is nil if there is none. Error offsets point into sql.
func Parse(sql string) (stmt *Statement, rest string, err error) {
	defer pgerr.Catch(&err)
	for remaining := sql; remaining != ""; {
		start := len(sql) - len(remaining)
		s, after, err := scan(remaining)
		if err != nil {
			return nil, "", shiftOffset(err, start)
		}
		if len(s.tokens) == 0 { // an empty statement
			remaining = after
			continue
		}
		parsed, err := parseScanned(s)
		if err != nil {
			return nil, "", shiftOffset(err, start)
		}
		parsed.Source = sql
		return parsed, after, nil
	}
	return nil, "", nil
}

// shiftOffset moves the position of an error, if it has one, to the right.
func shiftOffset(err error, bytes int) error {
	e := pgerr.From(err)
	if e.Offset > 0 {
		e.Offset += bytes
	}
	return e
}

// IsBlank reports whether sql holds only spaces, comments and semicolons.
func IsBlank(sql string) bool {
	inExecutableComment := false
	for sql != "" {
		n := blankLength(sql, &inExecutableComment)
		if n <= 0 && sql[0] != ';' {
			return false
		}
		sql = sql[max(n, 1):]
	}
	return true
}

// parsers keeps idle TiDB parsers, each of which serves one goroutine at a time.
var parsers = sync.Pool{New: func() any {
	keepDecimalsAsText()
	return tidb.New()
}}

func parseScanned(s scanned) (stmt *Statement, err error) {
	defer pgerr.Catch(&err)
	pgerr.Check(parser.CheckText(string(s.text)))
	if control := parseControl(s.tokens); control != nil {
		return &Statement{control: control}, nil
	}
	stmt = &Statement{Footprint: parser.Footprint(string(s.text))}
	stmt.takeExtensions(&s)
	p := parsers.Get().(*tidb.Parser)
	nodes, warnings, err := p.ParseSQL(string(s.text))
	switch {
	case err != nil:
		return nil, syntaxError(s, err)
	case len(warnings) > 0: // the parser warns when it accepts a clause and leaves it out of the tree
		return nil, pgerr.Unsupported("a clause of this statement").WithDetail("%s", warnings[0])
	case len(nodes) != 1:
		return nil, pgerr.New(pgerr.SyntaxError, "syntax error")
	}
	stmt.node = nodes[0]
	parsers.Put(p)
	return stmt, nil
}

// takeExtensions records the clauses that the TiDB parser would refuse, and blanks them in s.text.
func (stmt *Statement) takeExtensions(s *scanned) {
	replaceSetTo(s)
	afterSelect := false
	for i, t := range s.tokens {
		if t.text == "?" {
			stmt.paramOffsets = append(stmt.paramOffsets, t.start)
		}
		if t.brackets > 0 || t.kind != word {
			continue
		}
		c := cursor(s.tokens[i:])
		switch {
		case c.take("select"):
			afterSelect = true
		case afterSelect && c.take("into"):
			stmt.takeIntoVariables(s, t, c)
		case !afterSelect && c.take("as"):
			stmt.takeRowAlias(s, t, c)
		case c.take("with check option"), c.take("with cascaded check option"), c.take("with local check option"):
			// The parser lacks the first form, and its tree does not tell the second from no option at all.
			unsupported("WITH CHECK OPTION")
		}
	}
}

// replaceSetTo turns SET txdb.name TO value, which is PostgreSQL's spelling, into SET txdb.name = value.
func replaceSetTo(s *scanned) {
	c := cursor(s.tokens)
	if !c.take("set txdb .") || len(c) < 2 {
		return
	}
	if to := c[1]; oneOf(to.text, "to") {
		copy(s.text[to.start:], "= ")
	}
}

// takeIntoVariables reads the list of variables at c, which follows the keyword INTO.
func (stmt *Statement) takeIntoVariables(s *scanned, keyword token, c cursor) {
	for len(c) > 0 && c[0].text[0] == '@' {
		variable := c.next()
		stmt.intoVariables = append(stmt.intoVariables, strings.ToLower(variable.text[1:]))
		s.blank(keyword.start, variable.end())
		if !c.take(",") {
			return
		}
	}
}

// takeRowAlias reads the alias at c, which follows the keyword AS, if ON DUPLICATE comes after it.
func (stmt *Statement) takeRowAlias(s *scanned, keyword token, c cursor) {
	if len(c) == 0 {
		return
	}
	alias := c.next()
	if c.take("on duplicate") {
		stmt.rowAlias = strings.ToLower(strings.Trim(alias.text, "`"))
		s.blank(keyword.start, alias.end())
	}
}

// nearText matches a syntax error of the TiDB parser, which quotes the text from the bad token on.
// If that text is long, the message has only its start, followed by its total length.
var nearText = regexp.MustCompile(`(?s)^line \d+ column \d+ near "(.*)"[^"]*?(?:\(total length (\d+)\))?\s*$`)

// syntaxError words an error of the TiDB parser as PostgreSQL does, with the bad token and its position.
func syntaxError(s scanned, err error) error {
	match := nearText.FindStringSubmatch(err.Error())
	if match == nil {
		return pgerr.New(pgerr.SyntaxError, "%s", err)
	}
	remaining := len(match[1])
	if match[2] != "" {
		_, _ = fmt.Sscan(match[2], &remaining) // the pattern admits only digits
	}
	c := cursor(s.tokens)
	for len(c) > 0 && c[0].end() <= len(s.text)-remaining {
		c = c[1:]
	}
	return c.syntaxError()
}
