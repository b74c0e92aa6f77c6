package builtins

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/txdb/txdb/internal/pgerr"
	"github.com/txdb/txdb/internal/sql/types"
)

type compiledRegexp struct {
	pattern, flags string
	*regexp.Regexp
}

var (
	// regexpEscapes respells the escapes whose meaning differs in Go.
	regexpEscapes = strings.NewReplacer(`\\`, `\\`, `\y`, `\b`, `\Y`, `\B`, `\Z`, `\z`, `\b`, `\x08`, `\B`, `\\`)
	unbuiltRegexp = regexp.MustCompile(`^(?:\\[1-9mM]|\(\?<?[=!])`)
	lazyRepeat    = regexp.MustCompile(`[^\\][*+?}]\?`)
	regexpErrors  = map[syntax.ErrorCode]string{
		syntax.ErrMissingParen: "parentheses () not balanced", syntax.ErrUnexpectedParen: "parentheses () not balanced",
		syntax.ErrMissingBracket: "brackets [] not balanced", syntax.ErrMissingRepeatArgument: "quantifier operand invalid",
	}
)

// compile returns a pattern that matches in linear time, and caches it.
func (c *Call) compile(pattern, flags string) (*regexp.Regexp, error) {
	if cached, ok := c.Cache.(*compiledRegexp); ok && cached.pattern == pattern && cached.flags == flags {
		return cached.Regexp, nil
	}
	pattern = strings.Clone(pattern) // the cache outlives the row
	source, prefix := regexpEscapes.Replace(pattern), "(?s)"
	for _, flag := range flags {
		mode, ok := map[rune]string{'g': "", 'q': "", 'i': "(?i)", 'c': "(?-i)", 'n': "(?m-s)", 'm': "(?m-s)", 'w': "(?ms)", 'p': "(?-ms)", 's': "(?s-m)"}[flag]
		if !ok {
			return nil, errParameter(`invalid regular expression option: "%c"`, flag)
		}
		if prefix += mode; flag == 'q' {
			source = regexp.QuoteMeta(pattern)
		}
	}
	re, err := regexp.Compile(prefix + source)
	if e, ok := errors.AsType[*syntax.Error](err); ok {
		if unbuiltRegexp.MatchString(e.Expr) {
			return nil, pgerr.Unsupported("a regular expression with back references, lookaround or word edges")
		}
		reason, known := regexpErrors[e.Code]
		if !known {
			reason = e.Code.String()
		}
		return nil, pgerr.New(pgerr.InvalidRegularExpression, "invalid regular expression: %s", reason)
	}
	if !lazyRepeat.MatchString(source) {
		re.Longest()
	}
	c.Cache = &compiledRegexp{pattern, strings.Clone(flags), re}
	return re, nil
}

// matches finds the first match, or all of them under the flag g.
func (c *Call) matches(s, pattern, flags string) ([][]int, error) {
	re, err := c.compile(pattern, flags)
	if err != nil {
		return nil, err
	}
	if strings.Contains(flags, "g") {
		return re.FindAllStringSubmatchIndex(s, types.MaxElems), c.Env.Interrupted()
	}
	return re.FindAllStringSubmatchIndex(s, 1), nil
}

// groups returns what the parentheses matched, or else the whole match.
func groups(s string, match []int) (texts []value) {
	for i := min(2, len(match)-2); i < len(match); i += 2 {
		if texts = append(texts, null); match[i] >= 0 {
			texts[len(texts)-1] = types.NewString(s[match[i]:match[i+1]])
		}
	}
	return texts
}

func regexpSubstring(c *Call, s, pattern string) (value, error) {
	found, err := c.matches(s, pattern, "")
	if found == nil {
		return null, err
	}
	return groups(s, found[0])[0], nil
}

func regexpReplace(c *Call, args []value) (value, error) {
	s, replacement := args[0].Str(), args[2].Str()
	found, err := c.matches(s, args[1].Str(), args[3].Str())
	var out []byte
	end := 0
	for _, m := range found {
		out, end = append(out, s[end:m[0]]...), m[1]
		for i := 0; i < len(replacement); i++ {
			group := -1
			if replacement[i] == '\\' && i+1 < len(replacement) {
				if group = strings.IndexByte("&123456789", replacement[i+1]); group >= 0 || replacement[i+1] == '\\' {
					i++
				}
			}
			if group < 0 {
				out = append(out, replacement[i])
			} else if 2*group < len(m) && m[2*group] >= 0 {
				out = append(out, s[m[2*group]:m[2*group+1]]...)
			}
			if err := types.CheckSize(int64(len(out))); err != nil {
				return null, err
			}
		}
	}
	return types.NewString(string(out) + s[end:]), err
}

func regexpSplit(c *Call, args []value) (value, error) {
	s, end := args[0].Str(), 0
	found, err := c.matches(s, args[1].Str(), flagsOf(args)+"g")
	var parts []value
	for _, m := range found {
		if m[0] < len(s) && m[1] > end {
			parts, end = append(parts, types.NewString(s[end:m[0]])), m[1]
		}
	}
	return types.ArrayOf(append(parts, types.NewString(s[end:]))), err
}

func flagsOf(args []value) string {
	if len(args) > 2 {
		return args[2].Str()
	}
	return ""
}

func init() {
	test := func(c *Call, s, pattern, flags string) (bool, error) {
		re, err := c.compile(pattern, flags)
		return err == nil && re.MatchString(s), err
	}
	defMatch("~", func(c *Call, s, pattern string) (bool, error) { return test(c, s, pattern, "") })
	defMatch("~*", func(c *Call, s, pattern string) (bool, error) { return test(c, s, pattern, "i") })
	def("regexp_like(text, text, text=) bool", func(c *Call, args []value) (value, error) {
		matched, err := test(c, args[0].Str(), args[1].Str(), args[2].Str())
		return types.NewBool(matched), err
	})
	def("substring(text, text) text", with2(regexpSubstring))
	def("regexp_substr(text, text) text", with2(func(c *Call, s, pattern string) (value, error) {
		return regexpSubstring(c, s, "("+pattern+")")
	}))
	def("regexp_replace(text, text, text, text=) text", regexpReplace)
	def("regexp_split_to_array(text, text, text=) text[]", regexpSplit)
	defRows(each("regexp_split_to_table(text, $) text", "text", "text, text"), unnesting(regexpSplit))
	def("regexp_count(text, text) int4", with2(func(c *Call, s, pattern string) (int64, error) {
		found, err := c.matches(s, pattern, "g")
		return int64(len(found)), err
	}))
	def("regexp_match(text, text, text=) text[]", func(c *Call, args []value) (value, error) {
		if strings.Contains(args[2].Str(), "g") {
			return null, errParameter(`regexp_match() does not support the "global" option`).WithHint("Use the regexp_matches function instead.")
		}
		found, err := c.matches(args[0].Str(), args[1].Str(), args[2].Str())
		if found == nil {
			return null, err
		}
		return types.ArrayOf(groups(args[0].Str(), found[0])), nil
	})
	defRows(each("regexp_matches(text, $) text[]", "text", "text, text"), func(c *Call, args []value, emit emitFunc) error {
		s := args[0].Str()
		found, err := c.matches(s, args[1].Str(), flagsOf(args))
		for i := 0; err == nil && i < len(found); i++ {
			err = emit([]value{types.ArrayOf(groups(s, found[i]))})
		}
		return err
	})
}
