package builtins

import (
	"cmp"
	"strings"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/regex"
	"github.com/txdb/txdb/sql/types"
)

type compiledRegexp struct {
	pattern, flags string
	*regex.Regexp
}

func compilePattern(c *function.Call, pattern, flags string) (*regex.Regexp, error) {
	if cached, ok := c.Cache.(*compiledRegexp); ok && cached.pattern == pattern && cached.flags == flags {
		return cached.Regexp, nil
	}
	re, err := regex.Compile(pattern, strings.ReplaceAll(flags, "g", ""), c.Locale, func() error { return c.Env.Interrupted() })
	if err == nil {
		c.Cache = &compiledRegexp{strings.Clone(pattern), strings.Clone(flags), re} // the cache outlives the row
	}
	return re, err
}

// search is a call of a regexp_* function.
type search struct {
	*function.Call
	text, pattern, replacement, flags string
	start, nth, endOption, subexpr    int64
}

// find passes on the nth match, or all of them if nth is zero.
func (s *search) find(found func(match []int) error) error {
	re, err := compilePattern(s.Call, s.pattern, s.flags)
	skipped, _ := cut(types.Text, s.text, s.start-1)
	if err != nil || length(skipped) < s.start-1 {
		return err
	}
	var seen int64
	interrupted := re.Find(s.text, len(skipped), func(match []int) bool {
		seen++
		if s.nth == 0 || seen == s.nth {
			err = found(match)
		}
		return err == nil && seen != s.nth
	})
	return cmp.Or(interrupted, err)
}

// newSearch reads the arguments after the text and the pattern, which have the given names.
func newSearch(c *function.Call, args []value, names []string) (*search, error) {
	s := &search{Call: c, text: args[0].Str(), pattern: args[1].Str(), start: 1, nth: 1}
	for i, arg := range args[2:] {
		switch name := names[i]; name {
		case "replacement":
			s.replacement = arg.Str()
		case "flags":
			s.flags = arg.Str()
			if strings.Contains(s.flags, "g") && len(args) < 5 {
				s.nth = 0
			}
		default:
			least := map[string]int64{"start": 1, "N": 1}[name]
			if name == "N" && names[0] == "replacement" {
				least = 0
			}
			if arg.Int() < least || name == "endoption" && arg.Int() > 1 {
				return nil, errParameter(`invalid value for parameter "%s": %d`, lower(name), arg.Int())
			}
			*map[string]*int64{"start": &s.start, "N": &s.nth, "endoption": &s.endOption, "subexpr": &s.subexpr}[name] = arg.Int()
		}
	}
	return s, nil
}

// searchSignatures spells a function whose parameters may be left out from the right, down to the required ones.
func searchSignatures(name string, names []string, required int, result string) string {
	var signatures []string
	params := "string text, pattern text"
	for i := 0; i <= len(names); i++ {
		if i >= required {
			signatures = append(signatures, name+"("+params+") "+result+" localized")
		}
		if i < len(names) {
			params += ", " + names[i] + " " + cmp.Or(map[string]string{"flags": "text", "replacement": "text"}[names[i]], "int4")
		}
	}
	return strings.Join(signatures, ";")
}

func searchFunc(name string, names []string, f func(*search) (value, error)) evalFunc {
	return func(c *function.Call, args []value) (value, error) {
		s, err := newSearch(c, args, names)
		if err != nil {
			return null, err
		}
		if strings.Contains(s.flags, "g") && name != "regexp_replace" {
			return null, errParameter(`%s() does not support the "global" option`, name)
		}
		return f(s)
	}
}

// groups returns what the parentheses matched, or else the whole match.
func groups(s string, match []int) (texts []value) {
	for i := min(2, len(match)-2); i < len(match); i += 2 {
		texts = append(texts, null)
		if match[i] >= 0 {
			texts[len(texts)-1] = types.NewString(s[match[i]:match[i+1]])
		}
	}
	return texts
}

func regexpSubstring(c *function.Call, text, pattern string) (found value, err error) {
	err = (&search{Call: c, text: text, pattern: pattern, nth: 1}).find(func(match []int) error {
		found = groups(text, match)[0]
		return nil
	})
	return found, err
}

func (s *search) replace() (value, error) {
	var out []byte
	end, reserved := 0, int64(len(s.text)+function.Uncounted)
	err := s.find(func(m []int) error {
		out = append(out, s.text[end:m[0]]...)
		end = m[1]
		for i, with := 0, s.replacement; i < len(with); i++ {
			group := -1
			if with[i] == '\\' && i+1 < len(with) {
				group = strings.IndexByte("&123456789", with[i+1])
				if group >= 0 || with[i+1] == '\\' {
					i++
				}
			}
			if group < 0 {
				out = append(out, with[i])
			} else if 2*group < len(m) && m[2*group] >= 0 {
				out = append(out, s.text[m[2*group]:m[2*group+1]]...)
			}
			if size := int64(len(out)); size > reserved {
				reserved = size + size/4
				if err := cmp.Or(types.CheckSize(size), s.Reserve(quota.Copies*reserved)); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return types.NewString(string(out) + s.text[end:]), err
}

func (s *search) split() (value, error) {
	var parts []value
	end := 0
	s.nth = 0
	err := s.find(func(m []int) error {
		if len(parts) >= types.MaxElems {
			return types.ErrArraySize()
		}
		if m[0] < len(s.text) && m[1] > end {
			parts = append(parts, types.NewString(s.text[end:m[0]]))
			end = m[1]
		}
		return s.Reserve(int64(quota.Copies * types.ValueSize * len(parts)))
	})
	return types.ArrayOf(append(parts, types.NewString(s.text[end:]))), err
}

// locate is regexp_substr and regexp_instr.
func (s *search) locate() (found value, err error) {
	if s.Result == types.Int4 {
		found = types.NewInt(0)
	}
	err = s.find(func(m []int) error {
		if s.subexpr == 1 && len(m) == 2 {
			s.subexpr = 0
		}
		if 2*s.subexpr >= int64(len(m)) || m[2*s.subexpr] < 0 {
			return nil
		}
		if m = m[2*s.subexpr:]; s.Result == types.Int4 {
			found = types.NewInt(length(s.text[:m[s.endOption]]) + 1)
		} else {
			found = types.NewString(s.text[m[0]:m[1]])
		}
		return nil
	})
	return found, err
}

func (s *search) count() (value, error) {
	var n int64
	s.nth = 0
	err := s.find(func([]int) error {
		n++
		return nil
	})
	return types.NewInt(n), err
}

func (s *search) firstGroups() (found value, err error) {
	err = s.find(func(match []int) error {
		found = types.ArrayOf(groups(s.text, match))
		return nil
	})
	return found, err
}

func matchesPattern(c *function.Call, text, pattern, flags string) (bool, error) {
	re, err := compilePattern(c, pattern, flags)
	if err != nil {
		return false, err
	}
	return re.Match(text)
}

func registerRegexp(r *function.Registry) {
	addMatch(r, "~", "bool localized", func(c *function.Call, s, pattern string) (bool, error) { return matchesPattern(c, s, pattern, "") })
	addMatch(r, "~*", "bool localized", func(c *function.Call, s, pattern string) (bool, error) {
		return matchesPattern(c, s, pattern, "i")
	})
	r.Scalar("substring(text, text) text localized", with2(regexpSubstring))
	define := func(name, params string, required int, result string, f func(*search) (value, error)) {
		r.Scalar(searchSignatures(name, strings.Fields(params), required, result), searchFunc(name, strings.Fields(params), f))
	}
	define("regexp_like", "flags", 0, "bool", func(s *search) (value, error) {
		matched, err := matchesPattern(s.Call, s.text, s.pattern, s.flags)
		return types.NewBool(matched), err
	})
	define("regexp_count", "start flags", 0, "int4", (*search).count)
	define("regexp_instr", "start N endoption flags subexpr", 0, "int4", (*search).locate)
	define("regexp_substr", "start N flags subexpr", 0, "text", (*search).locate)
	define("regexp_replace", "replacement flags", 1, "text", (*search).replace)
	define("regexp_replace", "replacement start N flags", 2, "text", (*search).replace)
	define("regexp_match", "flags", 0, "text[]", (*search).firstGroups)
	define("regexp_split_to_array", "flags", 0, "text[]", (*search).split)
	flags := []string{"flags"}
	r.Set(searchSignatures("regexp_split_to_table", flags, 0, "text"), unnesting(searchFunc("regexp_split_to_table", flags, (*search).split)))
	r.Set(searchSignatures("regexp_matches", flags, 0, "text[]"), func(c *function.Call, args []value, emit emitFunc) error {
		s, err := newSearch(c, args, flags)
		if err != nil {
			return err
		}
		return s.find(func(match []int) error { return emit([]value{types.ArrayOf(groups(s.text, match))}) })
	})
}
