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

	// These come from psql's scripts, and no group stands for them.
	MetaCommand // a line that starts with a backslash
	CopyData    // the lines after COPY ... FROM stdin, with the line that ends them
)

// Token is a piece of SQL that starts at byte Offset.
type Token struct {
	Kind   Kind
	Text   string
	Offset int
}

// The parts of the patterns that match one token.
const (
	blockComment     = `/\*.*?\*/`
	backslashString  = `'(?:[^'\\]|\\.|'')*'`
	dollarQuoteStart = `\$(?:[\pL_][\pL\pN_]*)?\$` // Tokens looks for the end, which a regular expression cannot match

	postgresLineComment = `--[^\n]*`
	postgresQuoted      = `[eE]` + backslashString + `|'(?:[^']|'')*'|"(?:[^"]|"")*"|` + dollarQuoteStart

	mysqlLineComment = `(?:#|--[ \t])[^\n]*`
	mysqlQuoted      = backslashString + `|"(?:[^"\\]|\\.|"")*"|` + "`(?:[^`]|``)*`"
)

var patterns = map[Dialect]*regexp.Regexp{
	Postgres: tokenPattern(postgresLineComment, postgresQuoted),
	MySQL:    tokenPattern(mysqlLineComment, mysqlQuoted),
}

// tokenPattern matches the next token, and has one capturing group for each Kind.
func tokenPattern(lineComment, quoted string) *regexp.Regexp {
	return regexp.MustCompile(`(?s)^\s*(?:(` + lineComment + `)|(` + blockComment + `)|(` + quoted + `)|([\pL\pN_][\pL\pN_$]*)|(\S))`)
}

// Tokens yields the tokens of sql, comments included. A quote that is never closed is a Symbol.
func (d Dialect) Tokens(sql string) iter.Seq[Token] {
	return func(yield func(Token) bool) {
		previous, readsStdin := "", false
		for at := 0; ; {
			match := patterns[d].FindStringSubmatchIndex(sql[at:])
			if match == nil {
				return
			}
			groups := match[2:] // a start and an end for each Kind, or -1 if the token is of another
			kind := Kind(slices.IndexFunc(groups, func(i int) bool { return i >= 0 }) / 2)
			start, end := at+groups[2*kind], at+groups[2*kind+1]
			if kind == Quoted && sql[start] == '$' {
				delimiter := sql[start:end]
				if bodyLength := strings.Index(sql[end:], delimiter); bodyLength >= 0 {
					end += bodyLength + len(delimiter)
				}
			}
			if d == Postgres && sql[start] == '\\' && startsLine(sql, start) {
				line, _, _ := strings.Cut(sql[start:], "\n")
				kind, end = MetaCommand, start+len(line)
			}
			at = end
			text := sql[start:end]
			if !yield(Token{Kind: kind, Text: text, Offset: start}) {
				return
			}
			if text == ";" && readsStdin {
				data := copyData.FindString(sql[at:])
				if data != "" && !yield(Token{Kind: CopyData, Text: data, Offset: at}) {
					return
				}
				at += len(data)
			}
			readsStdin = text != ";" && (readsStdin || strings.EqualFold(previous, "FROM") && strings.EqualFold(text, "STDIN"))
			previous = text
		}
	}
}

// copyData matches from the end of a COPY statement through the line that ends its data.
var copyData = regexp.MustCompile(`(?s)^.*?\n\\\.(?m:[ \t]*$)`)

func startsLine(sql string, offset int) bool {
	before := strings.TrimRight(sql[:offset], " \t")
	return before == "" || strings.HasSuffix(before, "\n")
}

// Quote returns a name as a quoted identifier.
func (d Dialect) Quote(name string) string {
	quote := `"`
	if d == MySQL {
		quote = "`"
	}
	return quote + strings.ReplaceAll(name, quote, quote+quote) + quote
}
