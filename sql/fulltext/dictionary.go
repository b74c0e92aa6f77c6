package fulltext

import (
	"embed"
	"strings"
	"sync"

	"github.com/txdb/txdb/sql/locale"
)

// The OIDs of the templates that dictionaries are made from.
const (
	SimpleTemplate   = 3727
	SnowballTemplate = 13269
	UnaccentTemplate = 16050
)

// Dictionary turns a token into a lexeme.
type Dictionary struct {
	OID, Template uint32
	Name          string
	// Options are as pg_ts_dict shows them.
	Options string
	// Lexize returns "" for a stop word. known is false if the dictionary leaves the token to the next one.
	Lexize func(token string) (lexeme string, known bool)
	// Filters says that the next dictionary gets this one's result.
	Filters bool
}

var simpleDictionary = &Dictionary{
	OID: 3765, Template: SimpleTemplate, Name: "simple",
	Lexize: func(token string) (string, bool) { return locale.Unicode.Lower(token), true },
}

//go:embed stopwords/*.txt
var stopWordFiles embed.FS

// stopWords returns a function that gives a language's stop words, and whether it has any.
func stopWords(language string) (set func() map[string]bool, found bool) {
	list, err := stopWordFiles.ReadFile("stopwords/" + language + ".txt")
	return sync.OnceValue(func() map[string]bool {
		words := map[string]bool{}
		for w := range strings.FieldsSeq(string(list)) {
			words[w] = true
		}
		return words
	}), err == nil
}

// maxStemmed is the most bytes in a token that is taken for a word of a language.
const maxStemmed = 1000

func snowballDictionary(l language) *Dictionary {
	d := &Dictionary{OID: l.oid, Template: SnowballTemplate, Name: l.name + "_stem", Options: "language = '" + l.name + "'"}
	stop, hasStopWords := stopWords(l.name)
	if hasStopWords {
		d.Options += ", stopwords = '" + l.name + "'"
	}
	d.Lexize = func(token string) (string, bool) {
		lower := locale.Unicode.Lower(token)
		switch {
		case len(token) > maxStemmed:
			return lower, true
		case lower == "" || stop()[lower]:
			return "", true
		}
		return l.stem(lower), true
	}
	return d
}
