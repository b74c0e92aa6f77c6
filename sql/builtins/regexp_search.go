package builtins

import (
	"cmp"
	"strings"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// search holds the arguments of one call of a regexp_* function.
type search struct {
	*function.Call
	text, pattern, replacement, flags string
	start, nth, endOption, subexpr    int64
}

// newSearch reads the arguments of a call. names are those of the parameters after the text and the pattern.
func newSearch(c *function.Call, args []value, names []string) (*search, error) {
	s := &search{Call: c, text: args[0].Str(), pattern: args[1].Str(), start: 1, nth: 1}
	for i, arg := range args[2:] {
		valid := true
		switch names[i] {
		case "replacement":
			s.replacement = arg.Str()
		case "flags":
			s.flags = arg.Str()
			if strings.Contains(s.flags, "g") && len(args) < 5 { // with more arguments, N decides
				s.nth = 0
			}
		case "start":
			s.start = arg.Int()
			valid = s.start >= 1
		case "N":
			s.nth = arg.Int()
			valid = s.nth >= 1 || s.nth == 0 && names[0] == "replacement" // only regexp_replace takes 0, for all matches
		case "endoption":
			s.endOption = arg.Int()
			valid = s.endOption == 0 || s.endOption == 1
		case "subexpr":
			s.subexpr = arg.Int()
			valid = s.subexpr >= 0
		}
		if !valid {
			return nil, errInvalidParameter(`invalid value for parameter "%s": %d`, lowerASCII(names[i]), arg.Int())
		}
	}
	return s, nil
}

func searchParamType(name string) string {
	if name == "flags" || name == "replacement" {
		return "text"
	}
	return "int4"
}

// find calls found for the nth match, or for every match if nth is zero. A match is the start and end offsets of the
// whole and then of each group.
func (s *search) find(found func(match []int) error) error {
	re, err := compilePattern(s.Call, s.pattern, s.flags)
	skipped, _ := splitAt(types.Text, s.text, s.start-1)
	if err != nil || charLength(skipped) < s.start-1 {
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

func (s *search) replace() (value, error) {
	var out []byte
	end := 0
	reserved := int64(len(s.text) + function.Uncounted)
	err := s.find(func(m []int) error {
		out = append(out, s.text[end:m[0]]...)
		end = m[1]
		with := s.replacement
		for i := 0; i < len(with); i++ {
			// \1 to \9 stand for a group, \& for the whole match, and \\ for a backslash.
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
		m = m[2*s.subexpr:]
		if s.Result == types.Int4 {
			found = types.NewInt(charLength(s.text[:m[s.endOption]]) + 1)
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
