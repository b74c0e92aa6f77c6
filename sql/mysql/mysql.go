// Package mysql reads MySQL's dialect and lowers it to PostgreSQL's parse trees,
// so that both dialects share one binder. It is internal to txdb.
//
// The TiDB parser reads a statement, Lower writes it out in PostgreSQL's syntax,
// and PostgreSQL's grammar makes the tree. Lowering depends on the catalog and on
// user variables, so it is done anew for each execution. Whatever it does not
// know is refused with 0A000. docs/mysql.md describes the result.
package mysql

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	tidb "github.com/pingcap/tidb/pkg/parser"
	"github.com/pingcap/tidb/pkg/parser/ast"
	_ "github.com/pingcap/tidb/pkg/parser/test_driver" // the parser's only stand-alone literals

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
	// Footprint estimates the memory that it takes.
	Footprint int64
	// Source is the text that Parse was given.
	Source string

	control *Lowered
	node    ast.StmtNode
	markers []int // the offsets of its question marks

	// Clauses that the TiDB parser lacks.
	into     []string // SELECT ... INTO @a, @b
	rowAlias string   // INSERT ... AS new ON DUPLICATE KEY UPDATE
}

// Parse reads the first statement of sql, and returns the text after it. The
// statement is nil if there is none. Error offsets point into sql.
func Parse(sql string) (stmt *Statement, rest string, err error) {
	defer pgerr.Catch(&err)
	var s scanned
	for rest = sql; len(s.tokens) == 0; {
		if rest == "" {
			return nil, "", nil
		}
		skipped := len(sql) - len(rest)
		s, rest, err = scan(rest)
		if err == nil && len(s.tokens) > 0 {
			stmt, err = parseScanned(s)
		}
		if err != nil {
			e := pgerr.From(err)
			if e.Offset > 0 {
				e.Offset += skipped
			}
			return nil, "", e
		}
	}
	stmt.Source = sql
	return stmt, rest, nil
}

// IsBlank reports whether sql holds only spaces, comments and semicolons.
func IsBlank(sql string) bool {
	for executable := false; sql != ""; {
		n := blankLength(sql, &executable)
		if n <= 0 && sql[0] != ';' {
			return false
		}
		sql = sql[max(n, 1):]
	}
	return true
}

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
	text, p := string(s.text), parsers.Get().(*tidb.Parser)
	nodes, warnings, err := p.ParseSQL(text)
	switch {
	case err != nil:
		return nil, syntaxError(s, err)
	case len(warnings) > 0: // it has dropped something
		return nil, pgerr.Unsupported("a clause of this statement").WithDetail("%s", warnings[0])
	case len(nodes) != 1:
		return nil, pgerr.New(pgerr.SyntaxError, "syntax error")
	}
	stmt.node = nodes[0]
	parsers.Put(p)
	return stmt, nil
}

// takeExtensions notes and blanks the clauses that the parser would refuse.
func (stmt *Statement) takeExtensions(s *scanned) {
	if c := cursor(s.tokens); c.take("set txdb .") && len(c) > 1 && oneOf(c[1].text, "to") {
		copy(s.text[c[1].start:], "= ")
	}
	selects := false
	for i, t := range s.tokens {
		if t.text == "?" {
			stmt.markers = append(stmt.markers, t.start)
		}
		switch c := cursor(s.tokens[i:]); {
		case t.brackets > 0 || t.kind != word:
		case c.take("select"):
			selects = true
		case selects && c.take("into"):
			for len(c) > 0 && c[0].text[0] == '@' {
				stmt.into = append(stmt.into, strings.ToLower(c[0].text[1:]))
				s.blank(t.start, c[0].end())
				c = c[1:]
				if !c.take(",") {
					break
				}
			}
		case !selects && c.take("as") && len(c) > 0:
			if alias, after := c[0], c[1:]; after.take("on duplicate") {
				stmt.rowAlias = strings.ToLower(strings.Trim(alias.text, "`"))
				s.blank(t.start, alias.end())
			}
		}
	}
}

// The parser's message quotes the text from the bad token on, or its start and length.
var nearText = regexp.MustCompile(`(?s)^line \d+ column \d+ near "(.*)"[^"]*?(?:\(total length (\d+)\))?\s*$`)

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
	c.fail()
	return nil
}

func fail(code pgerr.Code, format string, args ...any) { pgerr.Raise(pgerr.New(code, format, args...)) }

func unsupported(format string, args ...any) { pgerr.Raise(pgerr.Unsupported(format, args...)) }

// refuse fails if a feature is used.
func refuse(used bool, feature string) {
	if used {
		unsupported("%s", feature)
	}
}
