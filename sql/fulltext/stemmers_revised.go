package fulltext

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/french"
	"github.com/blevesearch/snowballstem/german"
	"github.com/blevesearch/snowballstem/romanian"
	"github.com/blevesearch/snowballstem/russian"
	"github.com/blevesearch/snowballstem/swedish"
)

// PostgreSQL 18 has later revisions of some algorithms than the library. These functions add what has changed.

// stemEnglish keeps the double letter of add, egg and off.
func stemEnglish(word string) string {
	stem := stemmer(english.Stem)(word)
	if len(stem) == 2 && len(word) > 4 && isOneOf(rune(word[0]), "aeo") && word[1] == word[2] {
		return word[:3]
	}
	return stem
}

// In French a diaeresis parts two vowels, as a consonant does.
var (
	markDiaeresis   = strings.NewReplacer("ë", "He", "ï", "Hi")
	unmarkDiaeresis = strings.NewReplacer("He", "ë", "Hi", "ï", "H", "")
)

func stemFrench(word string) string {
	marked := markDiaeresis.Replace(word)
	stem := stemmer(french.Stem)(marked)
	switch lost := strings.TrimPrefix(marked, stem); {
	case !strings.HasSuffix(stem, "H") || !strings.HasPrefix(lost, "i"):
	case strings.HasPrefix(lost, "iq"), strings.HasPrefix(lost, "ism"), strings.HasPrefix(lost, "ist"), strings.HasPrefix(lost, "it"):
	default: // ï starts no ending of a verb
		return stemmer(french.Stem)(word)
	}
	return unmarkDiaeresis.Replace(stem)
}

var (
	// A u between vowels is a consonant, as is that of qu.
	toUmlauts = strings.NewReplacer(
		"aue", "aue", "eue", "eue", "iue", "iue", "oue", "oue", "uue", "uue", "yue", "yue", "äue", "äue", "öue", "öue", "üue", "üue",
		"aeue", "äue", "oeue", "öue", "ueue", "üue", "qu", "qu", "ae", "ä", "oe", "ö", "ue", "ü")
	germanSyllable  = regexp.MustCompile(`[aeiouyäöü][^aeiouyäöü]`)
	swedishSyllable = regexp.MustCompile(`[aeiouyäåö][^aeiouyäåö]`)
)

// cutEnding removes an ending if it lies in Snowball's region R1: after three letters, and after a vowel and a consonant.
func cutEnding(word, ending string, syllable *regexp.Regexp) (string, bool) {
	start, found := strings.CutSuffix(word, ending)
	return start, found && utf8.RuneCountInString(start) >= 3 && syllable.MatchString(start)
}

func stemGerman(word string) string {
	word = toUmlauts.Replace(word)
	for _, rule := range [][2]string{{"erin", "er"}, {"erinnen", "er"}, {"ln", "l"}, {"lns", "l"}} {
		if start, found := cutEnding(word, rule[0], germanSyllable); found {
			return stemmer(german.Stem)(start + rule[1])
		}
	}
	if strings.HasSuffix(word, "system") {
		word += "e" // to be removed in place of em
	}
	return stemmer(german.Stem)(word)
}

var (
	toCedillas = strings.NewReplacer("ș", "ş", "ț", "ţ")
	toCommas   = strings.NewReplacer("ş", "ș", "ţ", "ț")
)

func stemRomanian(word string) string {
	return toCommas.Replace(stemmer(romanian.Stem)(toCedillas.Replace(word)))
}

func stemRussian(word string) string {
	return stemmer(russian.Stem)(strings.ReplaceAll(word, "ё", "е"))
}

func stemSwedish(word string) string {
	stem := stemmer(swedish.Stem)(word)
	if start, found := cutEnding(stem, "öst", swedishSyllable); found && isOneOf(rune(start[len(start)-1]), "iklnprtuv") {
		return start + "ös"
	}
	return stem
}
