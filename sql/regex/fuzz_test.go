package regex

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/txdb/txdb/sql/locale"
)

// plain holds the characters of patterns that mean the same to Go's package.
const plain = "abc.()|*+^$"

func FuzzMatch(f *testing.F) {
	f.Add(`(a|ab)(c|bc)*$`, "xabcbc")
	f.Add(`(?i)\m(\w{1,3}?)(?<![[:digit:]x-z])\1+(?=\.)`, "é AbaB.")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		if !utf8.ValidString(pattern) || !utf8.ValidString(text) {
			return
		}
		re, err := Compile(pattern, "", locale.Unicode, func() error { return context.Canceled })
		if err != nil {
			return
		}
		var first []int
		findErr := re.Find(text, 0, func(match []int) bool {
			for span := range slices.Chunk(match, 2) {
				if span[0] >= 0 && (span[0] < match[0] || span[0] > span[1] || span[1] > match[1]) {
					t.Fatalf("a group lies outside its match: %v", match)
				}
			}
			if first == nil {
				first = slices.Clone(match[:2])
			}
			return true
		})
		matched, matchErr := re.Match(text)
		if findErr != nil || matchErr != nil {
			return // it took long enough to be interrupted
		}
		if matched != (first != nil) {
			t.Fatalf("Match says %v, but Find gives %v", matched, first)
		}
		sameInGo := strings.Trim(pattern, plain) == "" && !strings.HasPrefix(pattern, "***")
		if reference, err := regexp.Compile("(?s)" + pattern); err == nil && sameInGo {
			reference.Longest()
			if !slices.Equal(first, reference.FindStringIndex(text)) {
				t.Fatalf("got %v, want %v", first, reference.FindStringIndex(text))
			}
		}
	})
}
