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
