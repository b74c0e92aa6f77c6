package parser

import "strings"

// WithoutStrings returns the start of a query with no comment and no text of a
// string, since either may hold a password. With otherQuoting, as in MySQL's
// dialect, it stops at the first quote.
func WithoutStrings(sql string, otherQuoting bool, maxBytes int) string {
	if i := strings.IndexAny(sql, `'"#`); otherQuoting && i >= 0 {
		sql = sql[:i] + "…"
	}
	var out strings.Builder
	l := lexer{sql: sql}
	for end, kind := 0, l.next(); kind != tokenEnd; kind = l.next() {
		if out.Len() > 0 && l.start > end {
			out.WriteByte(' ')
		}
		end = l.end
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
