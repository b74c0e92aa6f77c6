package locale

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/collate"

	"github.com/txdb/txdb/sql/pgerr"
)

// localesFile names the locales of ICU 78, one a line. A collation's OID follows from its line, so new ones go last.
//
//go:embed locales.txt
var localesFile string

var knownLanguages = sync.OnceValue(func() map[string]bool {
	known := map[string]bool{}
	for name := range strings.FieldsSeq(localesFile) {
		language, _, _ := strings.Cut(name, "-")
		known[language] = true
	}
	return known
})

// IsLanguage reports whether ICU knows a language. One that it does not know gets the order of "und".
func IsLanguage(code string) bool { return knownLanguages()[code] }

// lackingLanguages have an order of their own in ICU, which x/text does not give.
var lackingLanguages = strings.Fields("blo bo br ceb dsb fy haw hsb ku lkt smn tk ug uz wo")

// borrowedTables gives the table for the locales that use that of another, or whose own x/text fails to find.
var borrowedTables = map[string]string{
	"no": "nn", "nb": "nn", "bs": "hr", "bs-cyrl": "sr", "gl": "es", "sr-latn": "hr", "fa-af": "ps",
	"yue": "zh-Hant", "yue-hans": "zh",
	"zh-hant": "zh-Hant", "zh-tw": "zh-Hant", "zh-hk": "zh-Hant", "zh-mo": "zh-Hant", "zh-hans": "zh", "en": "und",
}

// variantTables gives the table for a language and a value of the attribute "co".
var variantTables = map[string]string{
	"de phonebk": "de-u-co-phonebk", "ln phonetic": "ln-u-co-phonetic", "zh pinyin": "zh", "zh stroke": "zh-Hant",
	"fi trad": "fi-u-co-standard", "sv trad": "sv-u-co-standard", "sv reformed": "sv",
}

var hasTable = sync.OnceValue(func() map[string]bool {
	has := map[string]bool{}
	for _, tag := range collate.Supported() {
		has[tag.String()] = true
	}
	return has
})

// languageRules returns the rules of a locale before its attributes are applied.
func languageRules(t Tag) (rules, error) {
	language := t.Subtags[0]
	narrower := strings.Join(t.Subtags[:min(2, len(t.Subtags))], "-")
	r := rules{locale: Full, icuWords: true, table: "und", leading: leadingScript(language, narrower), attributes: attributes{
		strength: tertiary, backwards: narrower == "fr-ca", shifted: language == "th", upperFirst: language == "da" || language == "mt",
	}}
	if slices.Contains([]string{"az", "el", "lt", "nl", "tr"}, language) {
		r.casing = language
	}
	switch variant := t.keywords["co"]; {
	case slices.Contains(lackingLanguages, language):
		return r, pgerr.Unsupported(`the collation of the language "%s"`, language)
	case t.keywords["va"] == "posix" || slices.Contains(t.Subtags, "posix"):
		r.table = "en-US-u-va-posix"
	case variantTables[language+" "+variant] != "":
		r.table = variantTables[language+" "+variant]
	case variant != "" && variant != "standard":
		return r, pgerr.Unsupported(`the collation variant "%s" of the language "%s"`, variant, language)
	case borrowedTables[narrower] != "":
		r.table = borrowedTables[narrower]
	case borrowedTables[language] != "":
		r.table = borrowedTables[language]
	case hasTable()[language]:
		r.table = language
	}
	return r, nil
}
