package parser

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// AsOfOption names the transaction mode that AS OF SYSTEM TIME becomes. Its
// argument is a string constant.
const AsOfOption = "as_of_system_time"

// extension is a transaction mode that PostgreSQL's grammar lacks. The grammar
// sees READ ONLY in its place, padded to the same length so that no position
// moves, and the real mode is then put into the tree.
type extension struct{ name, value string }

// maskExtensions returns the text for the grammar, and the modes by offset.
func maskExtensions(sql string) (string, map[int32]extension) {
	var masked []byte
	var found map[int32]extension
	l := lexer{sql: sql}
	startsStatement := true
	takesModes := false
	for l.next() != tokenEnd {
		if startsStatement {
			takesModes = l.takesTransactionModes()
		}
		startsStatement = l.is(";")
		if !takesModes {
			continue
		}
		mode, end, ok := extensionAt(l)
		if !ok {
			continue
		}
		if found == nil {
			masked = []byte(sql)
			found = map[int32]extension{}
		}
		found[int32(l.start)] = mode
		copy(masked[l.start:end], "READ ONLY"+strings.Repeat(" ", end-l.start))
		l.end = end
	}
	if found == nil {
		return sql, nil
	}
	return string(masked), found
}

// takesTransactionModes reports whether a statement that starts with the current token can have transaction modes.
func (l *lexer) takesTransactionModes() bool { return l.is("begin") || l.is("start") || l.is("set") }

// extensionAt returns the extension that starts at the current token, and the offset of its end.
func extensionAt(l lexer) (mode extension, end int, ok bool) {
	if rest, ok := l.phrase("isolation", "level", "snapshot"); ok {
		return extension{"transaction_isolation", "snapshot"}, rest.end, true
	}
	if rest, ok := l.phrase("as", "of", "system", "time"); ok && rest.next() == tokenString {
		return extension{AsOfOption, unquote(rest.text())}, rest.end, true
	}
	return extension{}, 0, false
}

// phrase matches keywords from the current token on, and returns a lexer at
// the last of them.
func (l *lexer) phrase(keywords ...string) (lexer, bool) {
	ahead := *l
	for i, keyword := range keywords {
		if i > 0 {
			ahead.next()
		}
		if !ahead.is(keyword) {
			return ahead, false
		}
	}
	return ahead, true
}

func unquote(literal string) string {
	return strings.ReplaceAll(literal[1:len(literal)-1], "''", "'")
}

// restoreExtensions puts the real modes in place of the READ ONLY that maskExtensions wrote.
func restoreExtensions(stmts []*pg.RawStmt, found map[int32]extension) {
	for _, raw := range stmts {
		modes := raw.Stmt.GetTransactionStmt().GetOptions()
		if set := raw.Stmt.GetVariableSetStmt(); set != nil {
			modes = set.Args
		}
		for _, node := range modes {
			def := node.GetDefElem()
			if mode, ok := found[def.GetLocation()]; ok && def != nil {
				def.Defname = mode.name
				def.Arg = pg.MakeAConstStrNode(mode.value, def.Location)
			}
		}
	}
}
