package builtins

import (
	"strings"
	"unicode/utf8"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// like needs to back up only to the latest %, so it never recurses.
func like(c *function.Call, s, pattern string) (bool, error) {
	var retryText, retryPattern string
	wild := false
	for steps := 1; s != ""; steps++ {
		if steps%(1<<16) == 0 {
			if err := c.Env.Interrupted(); err != nil {
				return false, err
			}
		}
		switch literal := strings.TrimPrefix(pattern, `\`); {
		case pattern == `\`:
			return false, pgerr.New(pgerr.InvalidEscapeSequence, "LIKE pattern must not end with escape character")
		case pattern == "%":
			return true, nil
		case strings.HasPrefix(pattern, "%"):
			pattern = pattern[1:]
			wild = true
			retryText = s
			retryPattern = pattern
		case strings.HasPrefix(pattern, "_"):
			_, s = cut(c.ArgTypes[0], s, 1)
			pattern = pattern[1:]
		case literal != "" && literal[0] == s[0]:
			s, pattern = s[1:], literal[1:]
		case wild:
			_, retryText = cut(c.ArgTypes[0], retryText, 1)
			s, pattern = retryText, retryPattern
		default:
			return false, nil
		}
	}
	return strings.Trim(pattern, "%") == "", nil
}

func checkEscape(escape string) error {
	if length(escape) > 1 {
		return pgerr.New(pgerr.InvalidEscapeSequence, "invalid escape string").WithHint("Escape string must be empty or one character.")
	}
	return nil
}

// likeEscape rewrites a pattern so that its escape is the backslash.
func likeEscape(pattern, escape string) (string, error) {
	pairs := []string{escape + escape, `\` + escape, escape + `\`, `\\`, escape, `\`, `\`, `\\`}
	if escape == "" {
		pairs = pairs[6:]
	}
	return strings.NewReplacer(pairs...).Replace(pattern), checkEscape(escape)
}

// similarToRegexp translates a SIMILAR TO pattern. The part between escaped
// double quotes becomes the only capturing group.
func similarToRegexp(pattern, escape string) (string, error) {
	out, quotes, escaped := []byte("^(?:"), 0, false
	depth, classStart := 0, 0 // of brackets, and where the outermost one's members start
	for _, r := range pattern {
		switch inClass := depth > 0; {
		case escaped && r == '"' && !inClass:
			if quotes == 2 {
				return "", pgerr.New(pgerr.InvalidUseOfEscapeCharacter,
					"SQL regular expression may not contain more than two escape-double-quote separators")
			}
			out = append(out, [...]string{"){1,1}?(", "){1,1}(?:"}[quotes]...)
			quotes++
		case escaped || r == '\\' && escape != `\`:
			out = utf8.AppendRune(append(out, '\\'), r)
		case string(r) == escape:
			escaped = true
			continue
		case inClass || !strings.ContainsRune("%_(.^$", r):
			if r == '[' {
				depth++
				if depth == 1 {
					classStart = len(out) + 1
				}
			} else if r == ']' && inClass && len(out) > classStart && string(out[classStart:]) != "^" {
				depth--
			}
			out = utf8.AppendRune(out, r)
		default:
			out = append(out, [...]string{".*", ".", "(?:", `\.`, `\^`, `\$`}[strings.IndexRune("%_(.^$", r)]...)
		}
		escaped = false
	}
	return string(out) + ")$", checkEscape(escape)
}

// addMatch declares an operator and its negation. result is the end of their signatures.
func addMatch(r *function.Registry, operator, result string, match func(*function.Call, string, string) (bool, error)) {
	r.Scalar(each(operator+"($, text) "+result, "text", "bpchar", "name"), with2(match))
	r.Scalar(each("!"+operator+"($, text) "+result, "text", "bpchar", "name"), with2(func(c *function.Call, s, pattern string) (bool, error) {
		matched, err := match(c, s, pattern)
		return !matched, err
	}))
}

func registerLike(r *function.Registry) {
	addMatch(r, "~~", "bool", like)
	addMatch(r, "~~*", "bool localized", func(c *function.Call, s, pattern string) (bool, error) {
		return like(c, c.Locale.Lower(s), c.Locale.Lower(pattern))
	})
	r.Scalar("~~(bytea, bytea) bool", with2(like))
	r.Scalar("!~~(bytea, bytea) bool", with2(func(c *function.Call, s, pattern string) (bool, error) {
		matched, err := like(c, s, pattern)
		return !matched, err
	}))
	r.Scalar(each("like_escape($, $) $", "text", "bytea"), try2(likeEscape))
	r.Scalar(`similar_to_escape(pattern text, escape text=\) text`, try2(similarToRegexp))
	r.Scalar("substring(text, text, text) text localized", func(c *function.Call, args []value) (value, error) {
		pattern, err := similarToRegexp(args[1].Str(), args[2].Str())
		if err != nil {
			return types.Null, err
		}
		return regexpSubstring(c, args[0].Str(), pattern)
	})
}
