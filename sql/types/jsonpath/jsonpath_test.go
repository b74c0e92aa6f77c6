package jsonpath

import (
	"strings"
	"testing"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/json"
)

// The expected values in this file's tables are PostgreSQL 18's answers.

func TestCanonicalText(t *testing.T) {
	for _, c := range []struct{ path, want string }{
		{"lax $.a[1 to last, 0]", `$."a"[1 to last,0]`},
		{"strict $.**{2}.b", `strict $.**{2}."b"`},
		{"1 + 2 * -$x", `(1 + 2 * -$"x")`},
		{"$ ? (@.a <> 1 && !exists(@.b))", `$?(@."a" != 1 && !(exists (@."b")))`},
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
		{"$.missing", ""},
		{"strict $.missing", "ERROR 2203A"},
		{"strict $.a[3]", "ERROR 22033"},
		{"$undefined", "ERROR 42704"},
	} {
		text, err := run(c.path)
		if got := outcome(text, err); got != c.want {
			t.Errorf("%s: got %q, want %q", c.path, got, c.want)
		}
	}
}

// run returns the items that a path selects from document.
func run(path string) (string, error) {
	q := Query{
		Document:   pgerr.Must(json.Parse(document)),
		Variables:  &json.Node{Kind: json.Object},
		Checkpoint: func(int) error { return nil },
	}
	found, mismatch, err := q.Run(pgerr.Must(Parse(path)))
	if err != nil {
		return "", err
	}
	var texts []string
	for _, item := range found {
		texts = append(texts, item.Raw)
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
