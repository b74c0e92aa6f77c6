package builtins

import (
	"strings"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/regex"
	"github.com/txdb/txdb/sql/types"
)

func registerRegexp(r *function.Registry) {
	declareMatch(r, "~", "bool localized", matchesRegexp)
	declareMatch(r, "~*", "bool localized", matchesRegexpIgnoringCase)
	r.Scalar("substring(text, text) text localized", with2(regexpSubstring))

	declareSearch(r, "regexp_like", "", "flags", "bool", regexpLike)
	declareSearch(r, "regexp_count", "", "start flags", "int4", (*search).count)
	declareSearch(r, "regexp_instr", "", "start N endoption flags subexpr", "int4", (*search).locate)
	declareSearch(r, "regexp_substr", "", "start N flags subexpr", "text", (*search).locate)
	declareSearch(r, "regexp_replace", "replacement", "flags", "text", (*search).replace)
	declareSearch(r, "regexp_replace", "replacement start", "N flags", "text", (*search).replace)
	declareSearch(r, "regexp_match", "", "flags", "text[]", (*search).firstGroups)
	declareSearch(r, "regexp_split_to_array", "", "flags", "text[]", (*search).split)
	flags := []string{"flags"}
	splitToArray := searchFunc("regexp_split_to_table", flags, (*search).split)
	r.Set(searchSignatures("regexp_split_to_table", flags, 0, "text"), elementsAsRows(splitToArray))
	r.Set(searchSignatures("regexp_matches", flags, 0, "text[]"), regexpMatches)
}

func matchesRegexp(c *function.Call, s, pattern string) (bool, error) {
	return matchesPattern(c, s, pattern, "")
}

func matchesPattern(c *function.Call, text, pattern, flags string) (bool, error) {
	re, err := compilePattern(c, pattern, flags)
	if err != nil {
		return false, err
	}
	return re.Match(text)
}

// compiledRegexp is what a call site keeps of the last pattern that it compiled.
type compiledRegexp struct {
	pattern, flags string
	*regex.Regexp
}

func compilePattern(c *function.Call, pattern, flags string) (*regex.Regexp, error) {
	if cached, ok := c.Cache.(*compiledRegexp); ok && cached.pattern == pattern && cached.flags == flags {
		return cached.Regexp, nil
	}
	if c.Nondeterministic() != nil {
		return nil, errNondeterministic("regular expressions")
	}
	re, err := regex.Compile(pattern, strings.ReplaceAll(flags, "g", ""), c.Locale, func() error { return c.Env.Interrupted() })
	if err == nil {
		c.Cache = &compiledRegexp{strings.Clone(pattern), strings.Clone(flags), re} // the cache outlives the row
	}
	return re, err
}

func matchesRegexpIgnoringCase(c *function.Call, s, pattern string) (bool, error) {
	return matchesPattern(c, s, pattern, "i")
}

func regexpSubstring(c *function.Call, text, pattern string) (found value, err error) {
	s := &search{Call: c, text: text, pattern: pattern, nth: 1}
	err = s.find(func(match []int) error {
		found = groups(text, match)[0]
		return nil
	})
	return found, err
}

// declareSearch declares a regexp_* function. Its parameters are the text, the pattern, the required ones, and any
// leading part of the optional ones. Spaces separate the names.
func declareSearch(r *function.Registry, name, required, optional, result string, run func(*search) (value, error)) {
	params := strings.Fields(required + " " + optional)
	r.Scalar(searchSignatures(name, params, len(strings.Fields(required)), result), searchFunc(name, params, run))
}

// searchSignatures returns one signature for each leading part of names that has at least the required number.
func searchSignatures(name string, names []string, required int, result string) string {
	var signatures []string
	params := "string text, pattern text"
	for i := 0; i <= len(names); i++ {
		if i >= required {
			signatures = append(signatures, name+"("+params+") "+result+" localized")
		}
		if i < len(names) {
			params += ", " + names[i] + " " + searchParamType(names[i])
		}
	}
	return strings.Join(signatures, ";")
}

// searchFunc adapts a method of search. Only regexp_replace takes the flag g.
func searchFunc(name string, names []string, f func(*search) (value, error)) evalFunc {
	return func(c *function.Call, args []value) (value, error) {
		s, err := newSearch(c, args, names)
		if err != nil {
			return null, err
		}
		if strings.Contains(s.flags, "g") && name != "regexp_replace" {
			return null, errInvalidParameter(`%s() does not support the "global" option`, name)
		}
		return f(s)
	}
}

func regexpLike(s *search) (value, error) {
	matched, err := matchesPattern(s.Call, s.text, s.pattern, s.flags)
	return types.NewBool(matched), err
}

func regexpMatches(c *function.Call, args []value, emit emitFunc) error {
	s, err := newSearch(c, args, []string{"flags"})
	if err != nil {
		return err
	}
	return s.find(func(match []int) error { return emit([]value{types.ArrayOf(groups(s.text, match))}) })
}
