package json

import (
	"strings"
	"testing"

	"github.com/txdb/txdb/sql/pgerr"
)

// The expected values in this file's tables are PostgreSQL 18's answers.

func TestCanonical(t *testing.T) {
	for _, c := range []struct{ input, want string }{
		{`{"bb":1,"c":2,"a":3,"c":[ ]}`, `{"a": 3, "c": [], "bb": 1}`},
		{"[1e2, 1.50, -0, true, null]", "[100, 1.50, 0, true, null]"},
		{`"\u00e9\ud83d\ude00\/\n"`, `"é😀/\n"`},
		{`"\u0000"`, "ERROR 22P05"},
		{`"\ud83d"`, "ERROR 22P02"},
		{"[1,]", "ERROR 22P02"},
		{"01", "ERROR 22P02"},
		{"", "ERROR 22P02"},
	} {
		text, err := canonical(c.input)
		if got := outcome(text, err); got != c.want {
			t.Errorf("%s: got %q, want %q", c.input, got, c.want)
		}
	}
}

func canonical(input string) (string, error) {
	b, err := ParseBinary(input)
	if err != nil {
		return "", err
	}
	return b.String(), nil
}

// TestSyntaxErrorDetail checks txdb's own wording, which differs from PostgreSQL's.
func TestSyntaxErrorDetail(t *testing.T) {
	const cutShort = "The input string ended unexpectedly."
	for input, want := range map[string]string{
		"":      cutShort,
		"[1,":   cutShort,
		"tru":   cutShort,
		"tru ":  cutShort,
		`"\u12`: cutShort,
		"[1,]":  "At byte 4: ",
		"tru e": "At byte 4: ",
		"1 2":   "At byte 3: ",
	} {
		_, err := Parse(input)
		if err == nil || !strings.HasPrefix(pgerr.From(err).Detail, want) {
			t.Errorf("%q: got %#v, want the detail %q", input, err, want)
		}
	}
}

func TestDepthLimit(t *testing.T) {
	const libraryMaxDepth = 10000 // where encoding/json gives up
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	if _, err := Parse(nested(MaxDepth)); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	for _, depth := range []int{MaxDepth + 1, libraryMaxDepth, libraryMaxDepth + 1} {
		if _, err := Parse(nested(depth)); !pgerr.Is(err, pgerr.StatementTooComplex) {
			t.Errorf("%d levels: got %v", depth, err)
		}
	}
	bracketsInString := `"` + strings.Repeat("[", 2*libraryMaxDepth) + `" x`
	if _, err := Parse(bracketsInString); !pgerr.Is(err, pgerr.InvalidTextRepresentation) {
		t.Errorf("brackets in a string: got %v", err)
	}
}

// outcome returns the text of a result, or the SQLSTATE of its error.
func outcome(text string, err error) string {
	if err != nil {
		return "ERROR " + string(pgerr.From(err).Code)
	}
	return text
}
