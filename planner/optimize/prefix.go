package optimize

import (
	"strings"
	"unicode/utf8"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/types"
)

// requiredPrefix returns the text that a condition requires key to start with, or "".
func requiredPrefix(e, key *plan.Expr) string {
	isText := key.Type == types.Text || key.Type == types.Varchar
	if !isText || e.Op != plan.Call || e.Func.OID != 0 || e.Func.Operator != 0 || len(e.Args) != 2 {
		return ""
	}
	pattern := e.Args[1]
	if !isKeyOperand(e.Args[0], key) || !isConst(pattern) || pattern.IsNullConst() {
		return ""
	}
	switch e.Func.Name {
	case "~~":
		return likePrefix(pattern.Value.Str())
	case "~":
		return regexPrefix(pattern.Value.Str())
	case "^@", "starts_with":
		return pattern.Value.Str()
	}
	return ""
}

func likePrefix(pattern string) string {
	var prefix []byte
	for i := 0; i < len(pattern) && pattern[i] != '%' && pattern[i] != '_'; i++ {
		if pattern[i] == '\\' {
			i++
		}
		prefix = append(prefix, pattern[i:min(i+1, len(pattern))]...)
	}
	return string(prefix)
}

// regexPrefix returns the literal characters that follow the ^ at the start of a regular expression.
func regexPrefix(pattern string) string {
	rest, anchored := strings.CutPrefix(pattern, "^")
	// A comment could stand between a character and its quantifier.
	if !anchored || mayHaveBranches(rest) || strings.Contains(rest, "(?#") {
		return ""
	}
	// SIMILAR TO gives ^(?:...)$.
	if inner, ok := strings.CutPrefix(rest, "(?:"); ok && strings.IndexAny(inner, "()|") == len(inner)-2 && strings.HasSuffix(inner, ")$") {
		rest = inner
	}
	const special = `\^$.[]|()*+?{}`
	var prefix string
	for rest != "" {
		if len(rest) > 1 && rest[0] == '\\' && strings.ContainsRune(special+"-/_@", rune(rest[1])) {
			rest = rest[1:]
		} else if strings.ContainsRune(special, rune(rest[0])) {
			break
		}
		_, width := utf8.DecodeRuneInString(rest)
		if width < len(rest) && strings.ContainsRune("*?{", rune(rest[width])) { // the character may be absent
			break
		}
		prefix += rest[:width]
		rest = rest[width:]
		if len(prefix) > maxRegexPrefix {
			break
		}
	}
	return prefix
}

const maxRegexPrefix = 256

// mayHaveBranches reports whether a regular expression has a | outside parentheses. In doubt it reports true.
func mayHaveBranches(pattern string) bool {
	depth := 0
	for i, c := range []byte(pattern) {
		switch c {
		case '(':
			depth++
		case ')':
			depth--
		case '|':
			// Brackets and escapes can take the meaning from a parenthesis.
			if depth <= 0 || strings.ContainsAny(pattern[:i], `[\`) {
				return true
			}
		}
	}
	return false
}
