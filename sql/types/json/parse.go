package json

import (
	stdjson "encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

// Parse checks and reads a document.
func Parse(text string) (*Node, error) {
	if !stdjson.Valid([]byte(text)) {
		return nil, diagnose(text)
	}
	return Read(text)
}

// diagnose returns the error for text that is not valid JSON.
func diagnose(text string) error {
	// A zero byte is valid nowhere in JSON. If the library gets as far as one at the end, the text was only cut short.
	syntaxErr, ok := errors.AsType[*stdjson.SyntaxError](stdjson.Unmarshal([]byte(text+"\x00"), new(any)))
	switch {
	case ok && openBrackets(text[:min(int(syntaxErr.Offset), len(text))]) > MaxDepth:
		return errTooDeep()
	case !ok || syntaxErr.Offset > int64(len(strings.TrimSuffix(text, " "))):
		return errSyntax("The input string ended unexpectedly.")
	}
	return errSyntax(fmt.Sprintf("At byte %d: %s.", syntaxErr.Offset, strings.ToValidUTF8(syntaxErr.Error(), "?")))
}

// openBrackets counts the arrays and objects that are still open at the end of a prefix of a document.
func openBrackets(prefix string) (depth int) {
	for i := 0; i < len(prefix); i++ {
		switch prefix[i] {
		case '"':
			i += stringLength(prefix[i:]) - 1
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		}
	}
	return depth
}

// stringLength returns the length, with its quotes, of the string that s starts with.
// If the string is not closed, the result is more than len(s).
func stringLength(s string) int {
	end := 1
	for ; end < len(s) && s[end] != '"'; end++ {
		if s[end] == '\\' {
			end++
		}
	}
	return end + 1
}

// Read is Parse for text that is known to be valid.
func Read(text string) (*Node, error) {
	n, _ := readNode(text, 0)
	if n == nil {
		return nil, errTooDeep()
	}
	return n, nil
}

// skipSeparators skips white space, commas and colons, which say nothing once the text is known to be valid.
func skipSeparators(s string) string { return strings.TrimLeft(s, " \t\r\n,:") }

// kindByFirstByte gives Null for a number too.
var kindByFirstByte = [256]Kind{'"': String, 't': Boolean, 'f': Boolean, '[': Array, '{': Object}

// readNode reads the value that s starts with. s must be valid JSON. It returns nil for a value nested past MaxDepth.
func readNode(s string, depth int) (n *Node, rest string) {
	s = skipSeparators(s)
	n = &Node{kind: kindByFirstByte[s[0]]}
	switch n.kind {
	case String:
		rest = s[stringLength(s):]
	case Array, Object:
		if depth == MaxDepth {
			return nil, ""
		}
		for rest = skipSeparators(s[1:]); rest[0] != ']' && rest[0] != '}'; rest = skipSeparators(rest) {
			var key, item *Node
			if n.kind == Object {
				key, rest = readNode(rest, depth)
			}
			item, rest = readNode(rest, depth+1)
			if item == nil {
				return nil, ""
			}
			n.items = append(n.items, item)
			if key != nil {
				item.key = key.Text()
			}
		}
		rest = rest[1:]
	default:
		rest = strings.TrimLeft(s, "+-.0123456789Eaeflnrstu")
		if s[0] <= '9' { // a digit or a minus sign
			n.kind = Number
		}
	}
	n.raw = s[:len(s)-len(rest)]
	return n, rest
}

// escapes matches, in order, a surrogate pair, a lone surrogate, a zero, and any other escape.
var escapes = regexp.MustCompile(`(?i)\\(?:ud[89ab]..\\ud[c-f]|(ud[89a-f])|(u0000)|.)`)

// CheckEscapes refuses the escapes that json may hold but jsonb and text may not.
func CheckEscapes(text string) error {
	if !strings.Contains(text, `\u`) {
		return nil
	}
	for m := escapes.FindStringSubmatchIndex(text); m != nil; m = escapes.FindStringSubmatchIndex(text) {
		text = text[m[1]:]
		if m[2] >= 0 {
			return errSyntax("Unicode surrogates must come in pairs.")
		}
		if m[4] >= 0 {
			return ErrZeroEscape()
		}
	}
	return nil
}

func errSyntax(detail string) error {
	return pgerr.New(pgerr.InvalidTextRepresentation, "invalid input syntax for type json").WithDetail("%s", detail)
}

func errTooDeep() error {
	return pgerr.New(pgerr.StatementTooComplex, "JSON is nested more than %d levels deep", MaxDepth)
}

// ErrZeroEscape refuses an escape for the character zero.
func ErrZeroEscape() error {
	return pgerr.New(pgerr.UntranslatableCharacter, "unsupported Unicode escape sequence").
		WithDetail(`\u0000 cannot be converted to text.`)
}
