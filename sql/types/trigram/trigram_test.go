package trigram

import (
	"slices"
	"strings"
	"testing"
)

func show(list []Trigram) string {
	var shown []string
	for _, t := range list {
		shown = append(shown, strings.ReplaceAll(t.String(), " ", "."))
	}
	return strings.Join(shown, " ")
}

func TestOf(t *testing.T) {
	for text, want := range map[string]string{"Ab-ab": "..a .ab ab.", "É": "0xe69b54 0xe82c48", "?": ""} {
		if got := show(Of(text)); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestOfPattern(t *testing.T) {
	for _, c := range []struct{ pattern, matching, want string }{
		{"%Abc%", "xabcx", "abc"},
		{"ab%", "abc", "..a .ab"},
		{"%ab", "cab", "ab."},
		{"%a_b%", "acb", ""},
		{`%ab\%c%`, "xab%cd", "..c ab."},
		{`%a\bc%`, "abc", "abc"},
	} {
		got := OfPattern(c.pattern)
		if show(got) != c.want {
			t.Errorf("%s: got %s, want %s", c.pattern, show(got), c.want)
		}
		if slices.ContainsFunc(got, func(g Trigram) bool { return !slices.Contains(Of(c.matching), g) }) {
			t.Errorf("%s needs a trigram that %s lacks", c.pattern, c.matching)
		}
	}
}
