// Package parser turns SQL text into PostgreSQL's parse trees. It is internal
// to txdb.
//
// [Parse] runs PostgreSQL's own grammar, in C, through pg_query. A small lexer in Go
// (lexer.go) serves the jobs that must come before the grammar, or be cheaper than it:
//
//   - bounds.go refuses a statement that is too large or too deep, and estimates the
//     height of its tree, from which stack.go sizes the stack for the C code.
//   - extensions.go hides txdb's additions to the syntax from the grammar.
//   - shape.go takes the literals out of a query, to make the plan cache's key.
//   - control.go, footprint.go and redact.go answer questions about a query without parsing it.
//
// Views, defaults and other definitions are stored as SQL. [Deparse] writes that text and
// [ParseStored] reads it. [ParseUnverified] reads and repairs text in the older form.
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
	if bulk := scanBulkInsert(sql); bulk != nil {
		// After an error the whole text is parsed, so that the message quotes that.
		if statements, err := parseWhole(string(bulk.masked), height); err == nil && bulk.restore(statements) {
			return statements, nil
		}
	}
	return parseWhole(sql, height)
}

// parseWhole gives all of a query to the grammar. height is that of its tree.
func parseWhole(sql string, height int) ([]*pg.RawStmt, error) {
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

// CheckText returns PostgreSQL's error for text that is not UTF-8 or that holds a NUL.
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
	{"syntax error", pgerr.SyntaxError}, // these two come first, as their messages quote the user's text, which may hold any phrase
	{" at or near ", pgerr.SyntaxError},
	{"implemented", pgerr.FeatureNotSupported},
	{"supported", pgerr.FeatureNotSupported},
	{"constraints cannot be marked", pgerr.FeatureNotSupported},
	{"precision for type float", pgerr.InvalidParameterValue},
	{"frame start", pgerr.WindowingError},
	{"frame end", pgerr.WindowingError},
	{"invalid Unicode escape", pgerr.InvalidEscapeSequence},
	{"invalid byte sequence", pgerr.CharacterNotInRepertoire},
	{"unrecognized JSON encoding", pgerr.InvalidParameterValue},
	{"role name", pgerr.ReservedName},
}

// grammarError turns an error of pg_query into one with a SQLSTATE and a byte offset into sql.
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
	if cause.Cursorpos > 0 { // it counts characters, from 1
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
