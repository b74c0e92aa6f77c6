package locale

import (
	"testing"
	"unicode"
)

// Go's tables are an independent source. Unicode may give a character a case later, but never changes one.
func TestCasesAgreeWithGo(t *testing.T) {
	for r := range rune(unicode.MaxRune + 1) {
		lower, upper := Unicode.LowerRune(r), Unicode.UpperRune(r)
		if lower != r && unicode.IsLetter(lower) && unicode.IsLetter(r) && lower != unicode.ToLower(r) {
			t.Errorf("the lower case of %U is %U", r, lower)
		}
		if upper != r && unicode.IsLetter(upper) && unicode.IsLetter(r) && upper != unicode.ToUpper(r) {
			t.Errorf("the upper case of %U is %U", r, upper)
		}
		if r > unicode.MaxASCII && (C.LowerRune(r) != r || C.UpperRune(r) != r || C.Is(r, ^Class(0))) {
			t.Fatalf("%U has a case or a class in the locale C", r)
		}
	}
}

func TestMergedCollations(t *testing.T) {
	database := CollationNamed("default")
	for _, c := range []struct {
		a, b     Collation
		want     Locale
		conflict bool
	}{
		{a: 0, b: database, want: Unicode},
		{a: database, b: CollationC, want: C},
		{a: database.Explicit(), b: CollationC, want: Unicode},
		{a: CollationC | CollationUnicode, b: CollationC.Explicit(), want: C},
		{a: CollationC, b: CollationUnicode, conflict: true},
		{a: CollationC.Explicit(), b: database.Explicit(), conflict: true},
	} {
		for _, merged := range []Collation{c.a.Merge(c.b), c.b.Merge(c.a)} {
			got, err := merged.Locale(Unicode)
			if got != c.want || (err != nil) != c.conflict {
				t.Errorf("%+v gives %v, %v", c, got, err)
			}
		}
	}
}
