package locale

import (
	"bytes"
	"slices"
	"strings"
)

// script is a run of the root order: the first letter of a script, and that of the next one, or empty for all that follow.
type script struct{ first, next string }

// leadingScripts lists the languages that put their own script before Latin, which x/text leaves undone.
var leadingScripts = map[script]string{
	{"α", "ⲁ"}: "el", {"а", "ⰰ"}: "be bg bs-cyrl kk ky mk mn ru sr uk", {"ⴀ", "ա"}: "ka", {"ա", "א"}: "hy", {"א", "𐤀"}: "he yi",
	{"ء", "ܐ"}: "ar fa ps ur", {"ሀ", "ॐ"}: "am", {"ॐ", "অ"}: "hi kok mr ne", {"অ", "ੴ"}: "as bn", {"ੴ", "ૐ"}: "pa", {"ૐ", "ଅ"}: "gu",
	{"ଅ", "ௐ"}: "or", {"ௐ", "అ"}: "ta", {"అ", "ಅ"}: "te", {"ಅ", "അ"}: "kn", {"അ", "අ"}: "ml", {"අ", "ꯀ"}: "si", {"ก", "ໞ"}: "th",
	{"ໞ", "ꪀ"}: "lo", {"က", "𑄃"}: "my", {"ក", "ᥐ"}: "km", {"Ꭰ", "ᐁ"}: "chr", {"ᄀ", ""}: "ko", {"ꀀ", ""}: "yue zh",
}

func leadingScript(language, narrower string) script {
	for s, list := range leadingScripts {
		languages := strings.Fields(list)
		if narrower != "sr-latn" && (slices.Contains(languages, language) || slices.Contains(languages, narrower)) {
			return s
		}
	}
	return script{}
}

// scriptWeights holds the first-level weights at which Latin starts, and the leading script starts and ends.
type scriptWeights struct{ latin, first, next []byte }

// appendReordered appends one of x/text's keys with a byte before each first-level weight. That
// ranks the leading script after punctuation, symbols and digits, and before all other letters.
func (s *scriptWeights) appendReordered(buf, key []byte) []byte {
	for len(key) > 0 && !bytes.HasPrefix(key, []byte(levelEnd)) {
		weight := key[:2+key[0]>>7] // the top bit marks a weight of three bytes
		key = key[len(weight):]
		rank := byte(3)
		switch {
		case bytes.Compare(weight, s.latin) < 0:
			rank = 1
		case bytes.Compare(weight, s.first) >= 0 && (len(s.next) == 0 || bytes.Compare(weight, s.next) < 0):
			rank = 2
		}
		buf = append(append(buf, rank), weight...)
	}
	return append(buf, key...)
}
