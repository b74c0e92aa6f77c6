package locale

import (
	"strings"
	"unicode/utf8"

	xcases "golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// Casing changes the case of strings. A Locale does so one character at a time. A *Collator
// may also change a string's length, and look at the context and the language.
type Casing interface {
	Lower(string) string
	Upper(string) string
	Fold(string) string
	Initcap(string) string
}

func (c *Collator) isTurkic() bool { return c.casing == "tr" || c.casing == "az" }

// mapsCharacters reports whether the collator's Locale changes the case of s rightly.
func (c *Collator) mapsCharacters(s string) bool {
	return !c.isTurkic() && (c.locale != Full || !strings.ContainsFunc(s, func(r rune) bool { return r > 0x7F }))
}

func (c *Collator) language() language.Tag { return language.Make(c.casing) }

// Lower returns s in lower case.
func (c *Collator) Lower(s string) string {
	if c.mapsCharacters(s) {
		return c.locale.Lower(s)
	}
	return xcases.Lower(c.language()).String(s)
}

// Upper returns s in upper case.
func (c *Collator) Upper(s string) string {
	if c.mapsCharacters(s) {
		return c.locale.Upper(s)
	}
	return xcases.Upper(c.language()).String(s)
}

var turkicFolding = strings.NewReplacer("I", "ı", "İ", "i")

// Fold returns the form of s in which differences of case are gone.
func (c *Collator) Fold(s string) string {
	if c.mapsCharacters(s) {
		return c.locale.Fold(s)
	}
	if c.isTurkic() {
		s = turkicFolding.Replace(s)
	}
	return xcases.Fold().String(s)
}

// Initcap returns s with each word in title case. Under ICU's rules an apostrophe does not end a word.
func (c *Collator) Initcap(s string) string {
	if c.locale != Full && !c.isTurkic() {
		return c.locale.Initcap(s)
	}
	title := xcases.Title(c.language())
	var out strings.Builder
	for s != "" {
		word := s[:c.wordLength(s)]
		s = s[len(word):]
		// x/text would go on to the first letter that has case.
		first, _ := utf8.DecodeRuneInString(word)
		if c.locale.Is(first, Digit) || !c.icuWords && !c.locale.Is(first, Lower|Upper) && c.locale.LowerRune(first) == first {
			out.WriteString(c.Lower(word))
		} else {
			out.WriteString(title.String(word))
		}
	}
	return out.String()
}

// wordLength returns the length of the word, or else of the character, that s starts with.
func (c *Collator) wordLength(s string) int {
	previous := rune(0)
	for i, r := range s {
		inWord := c.locale.Is(r, Alnum) || c.icuWords && (r == '_' || combiningClass(r) != 0)
		if c.icuWords && strings.ContainsRune("'’.:", r) && c.locale.Is(previous, Alpha) {
			inWord = strings.IndexFunc(s[i+len(string(r)):], func(next rune) bool { return !c.locale.Is(next, Alpha) }) != 0
		}
		switch {
		case inWord:
			previous = r
		case i == 0:
			return len(string(r))
		default:
			return i
		}
	}
	return len(s)
}
