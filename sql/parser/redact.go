package parser

import "strings"

// WithoutStrings returns about maxBytes of the start of a query, without its comments and with '…' for
// each string, since either may hold a password. Set otherQuoting if the query does not follow
// PostgreSQL's lexical rules, as in MySQL's dialect: it is then cut at the first quote or #.
func WithoutStrings(sql string, otherQuoting bool, maxBytes int) string {
	if i := strings.IndexAny(sql, `'"#`); otherQuoting && i >= 0 {
		sql = sql[:i] + "…"
	}
	var out strings.Builder
	l := lexer{sql: sql}
	previousEnd := 0
	for kind := l.next(); kind != tokenEnd; kind = l.next() {
		if out.Len() > 0 && l.start > previousEnd {
			out.WriteByte(' ')
		}
		previousEnd = l.end
		text := l.text()
		if kind == tokenString || kind == tokenQuoted && text[0] != '"' {
			text = "'…'"
		}
		if out.Len()+len(text) > maxBytes {
			return out.String() + "…"
		}
		out.WriteString(text)
	}
	return out.String()
}
