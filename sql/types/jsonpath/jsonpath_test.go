package jsonpath

import (
	"strings"
	"testing"
	"time"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/datetime"
	"github.com/txdb/txdb/sql/types/json"
)

// The expected values in this file's tables are PostgreSQL 18's answers, except where a comment says otherwise.

func TestCanonicalText(t *testing.T) {
	for _, c := range []struct{ path, want string }{
		{"lax $.a[1 to last, 0]", `$."a"[1 to last,0]`},
		{"strict $.**{2}.b", `strict $.**{2}."b"`},
		{"1 + 2 * -$x", `(1 + 2 * -$"x")`},
		{"$ ? (@.a <> 1 && !exists(@.b))", `$?(@."a" != 1 && !(exists (@."b")))`},
		{`$.a\u{62}.decimal(+0x10, -1_0)`, `$."ab".decimal(16,-10)`},
		{"1 + (2 * $).a", `(1 + (2 * $)."a")`}, // PostgreSQL loses the inner parentheses, and so the meaning
		{"@", "ERROR 42601"},
		{"$.a[", "ERROR 42601"},
	} {
		var text string
		path, err := Parse(c.path)
		if err == nil {
			text = path.String()
		}
		if got := outcome(text, err); got != c.want {
			t.Errorf("%s: got %q, want %q", c.path, got, c.want)
		}
	}
}

const document = `{"a": [1, 2, 3], "b": {"c": "xyz"}, "n": "1.5"}`

func TestRun(t *testing.T) {
	for _, c := range []struct{ path, want string }{
		{"$.a[*] ? (@ > 1)", "2 | 3"},
		{"$.a[last] * 2", "6"},
		{"$.a.size()", "3"},
		{"$.**.c", `"xyz"`},
		{`$.b.c like_regex "^X" flag "i"`, "true"},
		{"$.b.c > 1", "null"},
		{"$.n.double().ceiling()", "2"},
		{"$.n.integer()", "ERROR 22036"},
		{"$.n.abs()", "ERROR 22036"},
		{`"1.2.2003 4 -05".datetime("DD.MM.YYYY HH24 TZH")`, `"2003-02-01T04:00:00-05:00"`},
		{`"2003-02-01".datetime() < "2003-02-01 00:00:01".timestamp()`, "true"},
		{`"2003-02-01".timestamp_tz()`, "ERROR 0A000"},
		{"$.missing", ""},
		{"strict $.missing", "ERROR 2203A"},
		{"strict $.a[3]", "ERROR 22033"},
		{"$undefined", "ERROR 42704"},
	} {
		text, err := selected(c.path)
		if got := outcome(text, err); got != c.want {
			t.Errorf("%s: got %q, want %q", c.path, got, c.want)
		}
	}
}

func TestMayUseZone(t *testing.T) {
	for path, want := range map[string]bool{
		`$.a.datetime()`:                         false,
		`$.a.date()`:                             true,
		`$.a.datetime() < $.b.datetime()`:        true,
		`$.datetime("HH24") ? (@ < $clock)`:      false,
		`$.datetime("HH24 TZH") ? (@ < $clock)`:  true,
		`$.datetime("HH24 TZH").type() < $clock`: false,
	} {
		if got := pgerr.Must(Parse(path)).MayUseZone(map[string]TimeKind{"clock": Clock}); got != want {
			t.Errorf("%s: got %v", path, got)
		}
	}
}

// selected returns the items that a path selects from document.
func selected(path string) (string, error) {
	q := Query{
		Document:    pgerr.Must(json.ParseBinary(document)),
		Variable:    func(string) (Item, error) { return Item{}, nil },
		Hold:        func(int64) error { return nil },
		Interrupted: func() error { return nil },
		Settings:    &datetime.Settings{Zone: time.UTC},
	}
	found, mismatch, err := q.Items(pgerr.Must(Parse(path)))
	if err != nil {
		return "", err
	}
	var texts []string
	for _, item := range found {
		texts = append(texts, item.JSON.String())
	}
	return strings.Join(texts, " | "), mismatch
}

// outcome returns the text of a result, or the SQLSTATE of its error.
func outcome(text string, err error) string {
	if err != nil {
		return "ERROR " + string(pgerr.From(err).Code)
	}
	return text
}
