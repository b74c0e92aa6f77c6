// Package sqltext finds the words and statements in SQL without parsing it, so
// that it also serves for SQL that only another server accepts. It is internal
// to txdb.
package sqltext

import (
	"iter"
	"regexp"
	"slices"
	"strings"
)

// Dialect decides the rules for quotes and comments.
type Dialect string

// The dialects.
const (
	Postgres Dialect = "postgres"
	MySQL    Dialect = "mysql"
)

// Kind is a class of tokens.
type Kind int

// The kinds, in the order of the patterns' groups.
const (
	LineComment Kind = iota
	BlockComment
	Quoted
	Word
	Symbol
)

// Token is a piece of SQL that starts at byte Offset.
type Token struct {
	Kind   Kind
	Text   string
	Offset int
}

const (
	backslashString = `'(?:[^'\\]|\\.|'')*'`
	wordOrSymbol    = `([\pL\pN_][\pL\pN_$]*)|(\S)`
)

var (
	patterns = map[Dialect]*regexp.Regexp{
		Postgres: regexp.MustCompile(`(?s)^\s*(?:(--[^\n]*)|(/\*.*?\*/)|([eE]` + backslashString + `|'(?:[^']|'')*'|"(?:[^"]|"")*"|\$(?:[\pL_][\pL\pN_]*)?\$)|` + wordOrSymbol + `)`),
		MySQL:    regexp.MustCompile(`(?s)^\s*(?:((?:#|--[ \t])[^\n]*)|(/\*.*?\*/)|(` + backslashString + `|"(?:[^"\\]|\\.|"")*"|` + "`(?:[^`]|``)*`)|" + wordOrSymbol + `)`),
	}
)

// Tokens yields all but the white space. A quote that is never closed is a Symbol.
func (d Dialect) Tokens(sql string) iter.Seq[Token] {
	return func(yield func(Token) bool) {
		for at := 0; ; {
			groups := patterns[d].FindStringSubmatchIndex(sql[at:])
			if groups == nil {
				return
			}
			kind := Kind(slices.IndexFunc(groups[2:], func(i int) bool { return i >= 0 }) / 2)
			start, end := at+groups[2+2*kind], at+groups[1]
			if kind == Quoted && sql[start] == '$' {
				if body := strings.Index(sql[end:], sql[start:end]); body >= 0 {
					end += body + end - start
				}
			}
			at = end
			if !yield(Token{kind, sql[start:end], start}) {
				return
			}
		}
	}
}

// Quote makes an identifier of a name.
func (d Dialect) Quote(name string) string {
	quote := `"`
	if d == MySQL {
		quote = "`"
	}
	return quote + strings.ReplaceAll(name, quote, quote+quote) + quote
}

// Statement is one statement, without its semicolon.
type Statement struct {
	SQL    string
	Offset int     // in the text that was split
	Tokens []Token // without comments; words are in upper case and offsets count from SQL
}

// Split returns the statements of sql.
func (d Dialect) Split(sql string) (statements []Statement) {
	var current Statement
	depth := 0
	flush := func() {
		if current.Tokens != nil {
			statements = append(statements, current)
		}
		current = Statement{}
	}
	for token := range d.Tokens(sql) {
		switch {
		case token.Kind == LineComment || token.Kind == BlockComment && (d != MySQL || !strings.HasPrefix(token.Text, "/*!")):
			continue
		case token.Text == ";" && depth <= 0:
			flush()
			continue
		case token.Text == "(":
			depth++
		case token.Text == ")":
			depth--
		}
		if current.Tokens == nil {
			current.Offset = token.Offset
		}
		current.SQL = sql[current.Offset : token.Offset+len(token.Text)]
		token.Offset -= current.Offset
		if token.Kind == Word {
			token.Text = strings.ToUpper(token.Text)
		}
		current.Tokens = append(current.Tokens, token)
	}
	flush()
	return statements
}

// Index returns the number of the token at which the words first stand in a row, or -1.
func (s Statement) Index(words ...string) int {
	for i := 0; i+len(words) <= len(s.Tokens); i++ {
		if slices.EqualFunc(s.Tokens[i:i+len(words)], words, func(t Token, word string) bool { return t.Text == word }) {
			return i
		}
	}
	return -1
}

// Starts reports whether the statement begins with the words.
func (s Statement) Starts(words ...string) bool {
	s.Tokens = s.Tokens[:min(len(words), len(s.Tokens))]
	return s.Index(words...) == 0
}

// Control is what a statement does to a transaction.
type Control int

// The controls. The last three name a prepared transaction.
const (
	None Control = iota
	Commit
	Rollback
	Prepare
	CommitPrepared
	RollbackPrepared
)

// Begins reports whether the statement starts a transaction block.
func (s Statement) Begins() bool { return s.Starts("BEGIN") || s.Starts("START", "TRANSACTION") }

// Control classifies the statement, and returns the literals that name its prepared transaction.
func (s Statement) Control() (_ Control, gid string) {
	if s.Starts("XA") || s.Index("PREPARED") == 1 || s.Starts("PREPARE", "TRANSACTION") {
		for _, token := range s.Tokens[min(2, len(s.Tokens)):] {
			gid += token.Text
		}
	}
	switch {
	case s.Starts("PREPARE", "TRANSACTION"), s.Starts("XA", "PREPARE"):
		return Prepare, gid
	case s.Starts("XA", "COMMIT") && s.Index("ONE", "PHASE") > 0:
		return Commit, ""
	case s.Starts("COMMIT", "PREPARED"), s.Starts("XA", "COMMIT"):
		return CommitPrepared, gid
	case s.Starts("ROLLBACK", "PREPARED"), s.Starts("XA", "ROLLBACK"):
		return RollbackPrepared, gid
	case s.Starts("COMMIT"), s.Starts("END"):
		return Commit, ""
	case s.Starts("ABORT"), s.Starts("ROLLBACK") && s.Index("TO") < 0:
		return Rollback, ""
	}
	return None, ""
}
