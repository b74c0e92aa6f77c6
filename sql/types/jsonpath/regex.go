package jsonpath

import (
	"strings"

	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/regex"
)

// canonicalFlags checks the flags of like_regex, and returns each of them once, in a fixed order.
func canonicalFlags(written string) string {
	const known = "ismxq"
	if unknown := strings.Trim(written, known); unknown != "" {
		pgerr.Raise(pgerr.New(pgerr.SyntaxError, "invalid input syntax for type jsonpath").
			WithDetail(`Unrecognized flag character "%c" in LIKE_REGEX predicate.`, []rune(unknown)[0]))
	}
	var flags string
	for _, flag := range known {
		if strings.ContainsRune(written, flag) {
			flags += string(flag)
		}
	}
	return flags
}

// checkPattern raises an error if the pattern of like_regex cannot be used.
func (n *node) checkPattern() {
	if strings.Contains(n.flags, "x") && !strings.Contains(n.flags, "q") {
		pgerr.Raise(pgerr.New(pgerr.FeatureNotSupported, `XQuery "x" flag (expanded regular expressions) is not implemented`))
	}
	n.compile(locale.C, nil)
}

// compile compiles the pattern of like_regex.
func (n *node) compile(l locale.Locale, interrupted func() error) *regex.Regexp {
	// XQuery's flags s and m together choose one of PostgreSQL's four ways to treat a newline.
	dotMatchesNewline := strings.Contains(n.flags, "s")
	multiline := strings.Contains(n.flags, "m")
	flags := "p"
	switch {
	case strings.Contains(n.flags, "q"):
		flags = "q"
	case dotMatchesNewline && multiline:
		flags = "w"
	case dotMatchesNewline:
		flags = "s"
	case multiline:
		flags = "n"
	}
	if strings.Contains(n.flags, "i") {
		flags += "i"
	}
	return pgerr.Must(regex.Compile(n.text, flags, l, interrupted))
}
