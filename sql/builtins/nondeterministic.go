package builtins

import (
	"maps"
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// The functions here search text under a nondeterministic collation, where a match need not be as long as what it matches.

func errNondeterministic(purpose string) error {
	return pgerr.New(pgerr.FeatureNotSupported, "nondeterministic collations are not supported for %s", purpose)
}

// orCollated returns a function that is plain unless its call has a nondeterministic collation.
func orCollated(plain, collated evalFunc) evalFunc {
	return func(c *function.Call, args []value) (value, error) {
		if c.Nondeterministic() != nil {
			return collated(c, args)
		}
		return plain(c, args)
	}
}

func refuseCollatedSearch(*function.Call, []value) (value, error) {
	return null, errNondeterministic("substring searches")
}

func collatedPosition(c *function.Call, s, part string) (int64, error) {
	if part == "" {
		return 1, nil
	}
	start, _, err := c.Nondeterministic().Matcher(part, c.Env.Interrupted).Find(s)
	if start < 0 {
		return 0, err
	}
	return charLength(s[:start]) + 1, nil
}

// collatedSplit returns the parts of s between separators. An empty one separates nothing.
func collatedSplit(c *function.Call, s, separator string) ([]string, error) {
	if separator == "" {
		return []string{s}, nil
	}
	return c.Nondeterministic().Matcher(separator, c.Env.Interrupted).Split(s)
}

func collatedReplace(c *function.Call, args []value) (value, error) {
	parts, err := collatedSplit(c, args[0].Str(), args[1].Str())
	if err != nil {
		return null, err
	}
	size := int64(len(args[0].Str())) + int64(len(parts))*int64(len(args[2].Str()))
	if err := types.CheckSize(size); err != nil {
		return null, err
	}
	if err := c.Reserve(size); err != nil {
		return null, err
	}
	return types.NewString(strings.Join(parts, args[2].Str())), nil
}

func collatedSplitPart(c *function.Call, args []value) (value, error) {
	parts, err := collatedSplit(c, args[0].Str(), args[1].Str())
	if err != nil {
		return null, err
	}
	part, err := splitPart(strings.Join(parts, neverInText), neverInText, args[2].Int())
	return types.NewString(part), err
}

// collatedLike matches a LIKE pattern. It tracks every offset in s at which the pattern so far can end.
// A run of ordinary characters matches any substring that equals it, and _ matches one code point.
func collatedLike(c *function.Call, s, pattern string) (bool, error) {
	offsets := []int{0}
	for pattern != "" && len(offsets) > 0 {
		var err error
		switch pattern[0] {
		case '%':
			offsets = offsetsFrom(s, offsets[0])
			pattern = pattern[1:]
		case '_':
			offsets = slices.DeleteFunc(offsets, func(at int) bool { return at == len(s) })
			for i, at := range offsets {
				character, _ := splitAt(types.Text, s[at:], 1)
				offsets[i] += len(character)
			}
			pattern = pattern[1:]
		default:
			offsets, pattern, err = matchLiteral(c, s, offsets, pattern)
		}
		if err == nil {
			err = c.Env.Interrupted()
		}
		if err != nil {
			return false, err
		}
	}
	return slices.Contains(offsets, len(s)), nil
}

// offsetsFrom returns the offset of each character of s from first on, and that of its end.
func offsetsFrom(s string, first int) (offsets []int) {
	for i := range s[first:] {
		offsets = append(offsets, first+i)
	}
	return append(offsets, len(s))
}

// matchLiteral matches a pattern's leading run of ordinary characters at each offset. It returns where those matches end.
func matchLiteral(c *function.Call, s string, offsets []int, pattern string) (ends []int, rest string, _ error) {
	var literal []byte
	for ; pattern != "" && pattern[0] != '%' && pattern[0] != '_'; pattern = pattern[1:] {
		if pattern == `\` {
			return nil, "", errTrailingEscape()
		}
		pattern = strings.TrimPrefix(pattern, `\`)
		literal = append(literal, pattern[0])
	}
	matcher := c.Nondeterministic().Matcher(string(literal), c.Env.Interrupted)
	found := map[int]bool{}
	for _, at := range slices.DeleteFunc(offsets, func(at int) bool { return at == len(s) }) {
		lengths, err := matcher.Prefixes(s[at:])
		if err != nil {
			return nil, "", err
		}
		for _, length := range lengths {
			found[at+length] = true
		}
	}
	return slices.Sorted(maps.Keys(found)), pattern, nil
}
