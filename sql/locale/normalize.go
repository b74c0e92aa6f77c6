package locale

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Normalize returns s in a Unicode normal form. Package norm inserts a grapheme joiner after every
// 30 combining marks, and PostgreSQL does not. Text in which that happens is normalized by hand.
func Normalize(form norm.Form, s string) string {
	normal := form.String(s)
	if strings.Count(normal, norm.GraphemeJoiner) == strings.Count(s, norm.GraphemeJoiner) {
		return normal
	}
	switch form {
	case norm.NFC:
		return string(compose(decompose(norm.NFD, s)))
	case norm.NFKC:
		return string(compose(decompose(norm.NFKD, s)))
	}
	return string(decompose(form, s))
}

func combiningClass(r rune) uint8 { return norm.NFD.PropertiesString(string(r)).CCC() }

// decompose expands each character, and puts each run of combining marks in order.
func decompose(form norm.Form, s string) (characters []rune) {
	for _, r := range s {
		characters = append(characters, []rune(form.String(string(r)))...)
	}
	for start := 0; start < len(characters); start++ {
		end := start
		for end < len(characters) && combiningClass(characters[end]) != 0 {
			end++
		}
		slices.SortStableFunc(characters[start:end], func(a, b rune) int { return cmp.Compare(combiningClass(a), combiningClass(b)) })
		start = end
	}
	return characters
}

// compose is canonical composition. It joins each character to the last starter (a character of
// combining class zero), unless a character between them has the same or a higher class.
func compose(characters []rune) (composed []rune) {
	starter := -1
	for _, r := range characters {
		last := len(composed) - 1
		if starter >= 0 && (last == starter || combiningClass(composed[last]) < combiningClass(r)) {
			pair := []rune(norm.NFC.String(string([]rune{composed[starter], r})))
			if len(pair) == 1 {
				composed[starter] = pair[0]
				continue
			}
		}
		if combiningClass(r) == 0 {
			starter = len(composed)
		}
		composed = append(composed, r)
	}
	return composed
}
