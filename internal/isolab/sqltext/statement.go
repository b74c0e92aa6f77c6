package sqltext

import (
	"slices"
	"strings"
)

// Statement is one statement, without its semicolon.
type Statement struct {
	SQL    string
	Offset int     // in the text that was split
	Tokens []Token // without comments; words are in upper case and offsets count from SQL
	// Data is set for a COPY whose data follows it in a script.
	Data *string
}

// Split returns the statements of sql.
func (d Dialect) Split(sql string) (statements []Statement) {
	var current Statement
	depth := 0 // of brackets, and of the blocks in a function's body
	inBody := false
	flush := func() {
		if current.Tokens != nil {
			statements = append(statements, current)
		}
		current = Statement{}
		inBody = false
	}
	for token := range d.Tokens(sql) {
		is := func(word string) bool { return token.Kind == Word && strings.EqualFold(token.Text, word) }
		switch {
		case d.ignores(token):
			continue
		case token.Kind == CopyData:
			if last := len(statements) - 1; last >= 0 {
				_, lines, _ := strings.Cut(token.Text, "\n")
				statements[last].Data = new(lines[:strings.LastIndex(lines, `\.`)])
			}
			continue
		case is("ATOMIC") && current.Starts("CREATE") && current.Tokens[len(current.Tokens)-1].Text == "BEGIN":
			inBody = true
			depth++
		case inBody && is("CASE"):
			depth++
		case inBody && is("END"):
			depth--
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

// ignores reports whether a token is no part of a statement. MySQL runs what is inside /*! ... */.
func (d Dialect) ignores(token Token) bool {
	if token.Kind == BlockComment {
		return d != MySQL || !strings.HasPrefix(token.Text, "/*!")
	}
	return token.Kind == LineComment || token.Kind == MetaCommand
}

// Index returns the index in Tokens of the first occurrence of a sequence of words, or -1.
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
