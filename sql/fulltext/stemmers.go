package fulltext

import (
	"cmp"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/arabic"
	"github.com/blevesearch/snowballstem/danish"
	"github.com/blevesearch/snowballstem/dutch"
	"github.com/blevesearch/snowballstem/finnish"
	"github.com/blevesearch/snowballstem/hungarian"
	"github.com/blevesearch/snowballstem/irish"
	"github.com/blevesearch/snowballstem/italian"
	"github.com/blevesearch/snowballstem/norwegian"
	"github.com/blevesearch/snowballstem/portuguese"
	"github.com/blevesearch/snowballstem/spanish"
	"github.com/blevesearch/snowballstem/tamil"
	"github.com/blevesearch/snowballstem/turkish"
)

// language has a dictionary with this OID, and a configuration with the next. They are PostgreSQL 18's, and are on disk.
type language struct {
	oid  uint32
	name string
	stem func(word string) string
}

var languages = []language{
	{13270, "arabic", stemmer(arabic.Stem)},
	{13278, "danish", stemmer(danish.Stem)},
	{13280, "dutch", stemmer(dutch.Stem)},
	{13282, "english", stemEnglish},
	{13286, "finnish", stemmer(finnish.Stem)},
	{13288, "french", stemFrench},
	{13290, "german", stemGerman},
	{13296, "hungarian", stemmer(hungarian.Stem)},
	{13300, "irish", stemmer(irish.Stem)},
	{13302, "italian", stemmer(italian.Stem)},
	{13308, "norwegian", stemmer(norwegian.Stem)},
	{13310, "portuguese", stemmer(portuguese.Stem)},
	{13312, "romanian", stemRomanian},
	{13314, "russian", stemRussian},
	{13318, "spanish", stemmer(spanish.Stem)},
	{13320, "swedish", stemSwedish},
	{13322, "tamil", stemmer(tamil.Stem)},
	{13324, "turkish", stemmer(turkish.Stem)},
}

// unbuiltLanguages are those of PostgreSQL for which the library has no stemmer.
var unbuiltLanguages = []string{
	"armenian", "basque", "catalan", "estonian", "greek", "hindi", "indonesian", "lithuanian", "nepali", "serbian", "yiddish",
}

func stemmer(algorithm func(*snowballstem.Env) bool) func(string) string {
	return func(word string) string {
		env := snowballstem.NewEnv(word)
		algorithm(env)
		return cmp.Or(env.Current(), word)
	}
}
