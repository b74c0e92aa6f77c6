package parser

import (
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
)

// Normalize returns a statement with parameters in place of its literals, unless keepLiterals is set. It also returns
// a number that statements share if they then differ only in spacing, comments and the case of words.
func Normalize(sql string, keepLiterals bool) (text string, id int64) {
	var out strings.Builder
	hash := fnv.New64a()
	parameters := highestParameter(sql)
	copied := len(sql) - len(strings.TrimLeft(sql, " \t\r\n"))
	positional := false // within ORDER BY or GROUP BY, where a number names a column
	l := lexer{sql: sql}
	for kind := l.next(); kind != tokenEnd; kind = l.next() {
		token := l.text()
		if token == ";" && l.skipBlanks(l.end) == len(sql) {
			break
		}
		out.WriteString(sql[copied:l.start])
		copied = l.end
		isLiteral := kind == tokenString || kind == tokenQuoted && token[0] != '"' || kind == tokenNumber && !positional
		if isLiteral && !keepLiterals {
			parameters++
			token = "$" + strconv.Itoa(parameters)
		}
		out.WriteString(token)
		if kind == tokenWord {
			token = strings.ToLower(token)
			positional = token == "by" || positional && !slices.Contains([]string{"limit", "offset", "fetch", "having"}, token)
		} else if kind != tokenNumber && token != "," && token != "." {
			positional = false
		}
		hash.Write([]byte(token + "\x00"))
	}
	return out.String(), int64(hash.Sum64())
}

func highestParameter(sql string) (highest int) {
	l := lexer{sql: sql}
	for kind := l.next(); kind != tokenEnd; kind = l.next() {
		if kind == tokenParam {
			n, _ := strconv.Atoi(l.text()[1:]) // the grammar has accepted it
			highest = max(highest, n)
		}
	}
	return highest
}
