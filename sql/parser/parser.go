// Package parser turns SQL text into PostgreSQL's parse trees. It is internal
// to txdb.
//
// The grammar is PostgreSQL's own, in C. A small lexer runs before it, to
// find how much stack the C code needs, to mask txdb's additions to the syntax,
// and to take the literals out of a query for the plan cache.
//
// The package also turns the trees of stored definitions back into text.
package parser

import (
	"errors"
	"strings"
	"unicode/utf8"

	pg "github.com/pganalyze/pg_query_go/v6"
	grammar "github.com/pganalyze/pg_query_go/v6/parser"

	"github.com/txdb/txdb/sql/pgerr"
)

// Parse returns the statements of sql. Errors are of type *pgerr.Error.
func Parse(sql string) ([]*pg.RawStmt, error) { return parse(sql, maxDepth) }

func parse(sql string, maxHeight int) ([]*pg.RawStmt, error) {
	if err := CheckText(sql); err != nil {
		return nil, err
	}
	height, err := checkBounds(sql, maxHeight)
	if err != nil {
		return nil, err
	}
	masked, extensions := maskExtensions(sql)
	tree, err := runGrammar(masked, height)
	if err != nil {
		return nil, grammarError(masked, err)
	}
	if extensions != nil {
		restoreExtensions(tree.Stmts, extensions)
	}
	return tree.Stmts, nil
}

// CheckText refuses text that is not UTF-8 or that holds a NUL.
func CheckText(text string) error {
	if utf8.ValidString(text) && strings.IndexByte(text, 0) < 0 {
		return nil
	}
	for {
		r, size := utf8.DecodeRuneInString(text)
		if r == 0 || r == utf8.RuneError && size == 1 {
			break
		}
		text = text[size:]
	}
	// PostgreSQL shows as many bytes as the first one announces.
	length := 1
	switch c := text[0]; {
	case c&0xe0 == 0xc0:
		length = 2
	case c&0xf0 == 0xe0:
		length = 3
	case c&0xf8 == 0xf0:
		length = 4
	}
	return pgerr.New(pgerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": % #x`, text[:min(length, len(text))])
}

// grammarCodes gives the SQLSTATE, which the C library drops, of the errors
// that the grammar does not raise as syntax errors.
var grammarCodes = []struct {
	phrase string
	code   pgerr.Code
}{
	{"syntax error", pgerr.SyntaxError}, // first: it quotes the user's text
	{" at or near ", pgerr.SyntaxError},
	{"implemented", pgerr.FeatureNotSupported},
	{"supported", pgerr.FeatureNotSupported},
	{"constraints cannot be marked", pgerr.FeatureNotSupported},
	{"precision for type float", pgerr.InvalidParameterValue},
	{"frame start", pgerr.WindowingError},
	{"frame end", pgerr.WindowingError},
	{"invalid Unicode escape", pgerr.InvalidEscapeSequence},
	{"invalid byte sequence", pgerr.CharacterNotInRepertoire},
	{"role name", pgerr.ReservedName},
}

func grammarError(sql string, err error) error {
	cause, ok := errors.AsType[*grammar.Error](err)
	if !ok {
		return err
	}
	if strings.HasPrefix(cause.Message, "memory exhausted") { // the grammar's own stack is full
		return tooDeep()
	}
	e := &pgerr.Error{Code: pgerr.SyntaxError, Message: cause.Message}
	for _, known := range grammarCodes {
		if strings.Contains(cause.Message, known.phrase) {
			e.Code = known.code
			break
		}
	}
	if cause.Cursorpos > 0 {
		offset := 0
		for range cause.Cursorpos - 1 {
			_, size := utf8.DecodeRuneInString(sql[offset:])
			offset += size
		}
		e.Offset = offset + 1
	}
	return e
}

// ParseExpr parses one expression. Its locations do not refer to sql.
func ParseExpr(sql string) (*pg.Node, error) { return parseExpr(sql, maxDepth) }

func parseExpr(sql string, maxHeight int) (*pg.Node, error) {
	stmts, err := parse("SELECT ("+sql+"\n)", maxHeight)
	if err != nil {
		e := pgerr.From(err)
		e.Offset = 0
		return nil, e
	}
	targets := stmts[0].Stmt.GetSelectStmt().GetTargetList()
	if len(stmts) != 1 || len(targets) != 1 {
		return nil, pgerr.New(pgerr.SyntaxError, "%q is not a single expression", sql)
	}
	return targets[0].GetResTarget().Val, nil
}
