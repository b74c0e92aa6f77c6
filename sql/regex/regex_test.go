package regex

import (
	"strings"
	"testing"

	"github.com/txdb/txdb/sql/locale"
)

func neverInterrupted() error { return nil }

func TestFirstMatch(t *testing.T) {
	// want has the whole match and then each group, separated by bars. A dash is a group that took no part.
	for _, c := range []struct{ pattern, flags, text, want string }{
		{`a|ab|abc`, "", "xabcd", "abc"},
		{`(week|wee)(night|knights)`, "", "weeknights", "weeknights|wee|knights"},
		{`Y*([0-9]{1,3})`, "", "XY1234Z", "Y123|123"},
		{`Y*?([0-9]{1,3})`, "", "XY1234Z", "Y1|1"},
		{`(a|b)*(x)?`, "", "aab", "aab|b|-"},
		{`(a|b){2,3}`, "", "abba", "abb|b"},
		{`(\w+) \1`, "i", "so The the end", "The the|The"},
		{`(?<=\$)\d+(?!\d|%)`, "", "$15% $20", "20"},
		{`\mc\w*\M`, "", "arc cat", "cat"},
		{`^b$`, "n", "a\nb\nc", "b"},
		{`^b$`, "", "a\nb\nc", "no match"},
		{`[]\x41[:digit:][.-.]]+`, "", "x]A1-y", "]A1-"},
		{`\101\u0042\t\D`, "", "AB\tx", "AB\tx"},
		{`(?x) a b # comment`, "", "ab", "ab"},
		{`***=a.*`, "", "ab a.*", "a.*"},
	} {
		re, err := Compile(c.pattern, c.flags, locale.Unicode, neverInterrupted)
		if err != nil {
			t.Errorf("%s: %v", c.pattern, err)
			continue
		}
		got := "no match"
		err = re.Find(c.text, 0, func(match []int) bool {
			got = showGroups(c.text, match)
			return false
		})
		if err != nil || got != c.want {
			t.Errorf("%s in %q: got %q, %v; want %q", c.pattern, c.text, got, err, c.want)
		}
	}
}

func showGroups(text string, match []int) string {
	var groups []string
	for i := 0; i < len(match); i += 2 {
		if match[i] < 0 {
			groups = append(groups, "-")
		} else {
			groups = append(groups, text[match[i]:match[i+1]])
		}
	}
	return strings.Join(groups, "|")
}

func TestInvalidPatterns(t *testing.T) {
	for pattern, want := range map[string]string{
		`(a`:          "parentheses () not balanced",
		`[a`:          "brackets [] not balanced",
		`a{1`:         "braces {} not balanced",
		`a{2,1}`:      "invalid repetition count(s)",
		`*a`:          "quantifier operand invalid",
		`(a\1)`:       "invalid backreference number",
		`[z-a]`:       "invalid character range",
		`[[:vowel:]]`: "invalid character class",
		`\q`:          `invalid escape \ sequence`,
	} {
		_, err := Compile(pattern, "", locale.Unicode, neverInterrupted)
		if err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", pattern, err, want)
		}
	}
}
