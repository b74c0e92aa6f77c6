package report

import (
	"slices"
	"strings"
	"testing"
)

func TestWrap(t *testing.T) {
	for text, want := range map[string][]string{
		"one two three": {"one two", "three"},
		"abcdefghij":    {"abcdefg", "hij"},
		"日本語日本":         {"日本語", "日本"},
		"a\nb\x1b":      {"a", `b\x1b`},
	} {
		if got := wrap(text, 7); !slices.Equal(got, want) {
			t.Errorf("%q wraps as %q, want %q", text, got, want)
		}
	}
}

func TestFormatting(t *testing.T) {
	for _, c := range [][2]string{
		{number(-123456), "-123,456"},
		{counted(1, "row"), "1 row"},
		{counted(1000, "row"), "1,000 rows"},
		{percent(0.001), "<1%"},
		{percent(0), "0%"},
		{ShellQuote("a/b.spec"), "a/b.spec"},
		{ShellQuote("it's $x"), `'it'\''s $x'`},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestWrite(t *testing.T) {
	r := &Report{title: "Title", data: object{{"z", "<b>"}, {"a", list([]int(nil))}}}
	r.add(table{Head: []string{"Name", "N"}, Rows: [][]string{{"<b>", "100"}}, Numbers: 1})
	for format, want := range map[Format]string{
		Text: "Title\n\nName    N\n----  ---\n<b>   100\n",
		JSON: "{\n  \"z\": \"<b>\",\n  \"a\": []\n}\n",
		HTML: `<td>&lt;b&gt;</td><td class="number">100</td>`,
	} {
		var out strings.Builder
		if err := r.Write(&out, format, 80); err != nil || !strings.Contains(out.String(), want) {
			t.Errorf("%s: %v: %q lacks %q", format, err, out.String(), want)
		}
	}
}
