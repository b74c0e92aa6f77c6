package builtins

import (
	"strings"
	"unicode/utf8"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func registerLike(r *function.Registry) {
	declareMatch(r, "~~", "bool equates", like)
	declareMatch(r, "~~*", "bool localized", ilike)
	r.Scalar("~~(bytea, bytea) bool", with2(like))
	r.Scalar("!~~(bytea, bytea) bool", with2(negated(like)))
	r.Scalar(each("like_escape($, $) $", "text", "bytea"), try2(likeEscape))
	r.Scalar(`similar_to_escape(pattern text, escape text=\) text`, try2(similarToRegexp))
	r.Scalar("substring(text, text, text) text localized", substringSimilar)
}

type matchFunc = func(c *function.Call, s, pattern string) (bool, error)

// declareMatch declares a pattern operator and its negation. result is the end of their signatures.
func declareMatch(r *function.Registry, operator, result string, match matchFunc) {
	r.Scalar(each(operator+"($, text) "+result, "text", "bpchar", "name"), with2(match))
	r.Scalar(each("!"+operator+"($, text) "+result, "text", "bpchar", "name"), with2(negated(match)))
}

func negated(match matchFunc) matchFunc {
	return func(c *function.Call, s, pattern string) (bool, error) {
		matched, err := match(c, s, pattern)
		return !matched, err
	}
}

// like matches a LIKE pattern. After a mismatch it only has to go back to the latest %, so it needs no recursion.
func like(c *function.Call, s, pattern string) (bool, error) {
	if c.Nondeterministic() != nil {
		return collatedLike(c, s, pattern)
	}
	if len(pattern) <= maxPlainPattern && isPlainPattern(pattern) {
		return likePlain(s, pattern), nil
	}
	const stepsPerInterruptCheck = 1 << 16
	var retryText, retryPattern string
	afterPercent := false
	for steps := 1; s != ""; steps++ {
		if steps%stepsPerInterruptCheck == 0 {
			if err := c.Env.Interrupted(); err != nil {
				return false, err
			}
		}
		switch literal := strings.TrimPrefix(pattern, `\`); {
		case pattern == `\`:
			return false, errTrailingEscape()
		case pattern == "%":
			return true, nil
		case strings.HasPrefix(pattern, "%"):
			pattern = pattern[1:]
			afterPercent = true
			retryText = s
			retryPattern = pattern
		case strings.HasPrefix(pattern, "_"):
			_, s = splitAt(c.ArgTypes[0], s, 1)
			pattern = pattern[1:]
		case literal != "" && literal[0] == s[0]:
			s = s[1:]
			pattern = literal[1:]
		case afterPercent:
			_, retryText = splitAt(c.ArgTypes[0], retryText, 1)
			s = retryText
			pattern = retryPattern
		default:
			return false, nil
		}
	}
	return strings.Trim(pattern, "%") == "", nil
}

// maxPlainPattern keeps the time of likePlain, which cannot be interrupted, near that of reading the text.
const maxPlainPattern = 64

// isPlainPattern reports whether % is the only special character of a pattern.
func isPlainPattern(pattern string) bool {
	for i := range len(pattern) {
		if pattern[i] == '_' || pattern[i] == '\\' {
			return false
		}
	}
	return true
}

// likePlain matches a plain pattern by searching for its parts in turn.
func likePlain(s, pattern string) bool {
	first := strings.IndexByte(pattern, '%')
	if first < 0 {
		return s == pattern
	}
	s, ok := strings.CutPrefix(s, pattern[:first])
	for pattern = pattern[first+1:]; ok; {
		end := strings.IndexByte(pattern, '%')
		if end < 0 {
			return strings.HasSuffix(s, pattern)
		}
		_, s, ok = strings.Cut(s, pattern[:end])
		pattern = pattern[end+1:]
	}
	return false
}

func errTrailingEscape() error {
	return pgerr.New(pgerr.InvalidEscapeSequence, "LIKE pattern must not end with escape character")
}

func ilike(c *function.Call, s, pattern string) (bool, error) {
	if c.Nondeterministic() != nil {
		return false, errNondeterministic("ILIKE")
	}
	casing := c.Casing()
	lowered, ok := c.Cache.(*cacheEntry[string])
	if !ok || lowered.source != pattern {
		pattern = strings.Clone(pattern) // the cache outlives the row
		lowered = &cacheEntry[string]{pattern, casing.Lower(pattern)}
		if len(pattern) <= function.Uncounted {
			c.Cache = lowered
		}
	}
	return like(c, casing.Lower(s), lowered.compiled)
}

// likeEscape rewrites a pattern so that its escape is the backslash.
func likeEscape(pattern, escape string) (string, error) {
	if escape == "" {
		return strings.ReplaceAll(pattern, `\`, `\\`), nil
	}
	replacer := strings.NewReplacer(
		escape+escape, `\`+escape,
		escape+`\`, `\\`,
		escape, `\`,
		`\`, `\\`,
	)
	return replacer.Replace(pattern), checkEscape(escape)
}

func checkEscape(escape string) error {
	if charLength(escape) > 1 {
		return pgerr.New(pgerr.InvalidEscapeSequence, "invalid escape string").WithHint("Escape string must be empty or one character.")
	}
	return nil
}

// similarSyntax gives the regular expression for each character that means something else in SIMILAR TO.
var similarSyntax = map[rune]string{'%': ".*", '_': ".", '(': "(?:", '.': `\.`, '^': `\^`, '$': `\$`}

// similarToRegexp translates a SIMILAR TO pattern. The part between escaped
// double quotes becomes the only capturing group.
func similarToRegexp(pattern, escape string) (string, error) {
	out := []byte("^(?:")
	quotes := 0
	escaped := false
	depth := 0      // of the brackets of character classes
	classStart := 0 // where in out the members of the outermost class start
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
		case inClass || similarSyntax[r] == "":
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
			out = append(out, similarSyntax[r]...)
		}
		escaped = false
	}
	return string(out) + ")$", checkEscape(escape)
}

func substringSimilar(c *function.Call, args []value) (value, error) {
	pattern, err := similarToRegexp(args[1].Str(), args[2].Str())
	if err != nil {
		return types.Null, err
	}
	return regexpSubstring(c, args[0].Str(), pattern)
}
