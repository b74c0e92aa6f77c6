package fulltext

import (
	"embed"
	"io/fs"
	"strings"
	"sync"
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

func builtinDictionary(oid uint32, name string, template uint32, options ...Option) *Dictionary {
	d, err := NewDictionary(oid, name, template, options)
	if err != nil {
		panic(err)
	}
	return d
}

var simpleDictionary = builtinDictionary(3765, "simple", SimpleTemplate)

func snowballDictionary(l language) *Dictionary {
	options := []Option{{"language", l.name}}
	if hasStopWords(l.name) {
		options = append(options, Option{"stopwords", l.name})
	}
	return builtinDictionary(l.oid, l.name+"_stem", SnowballTemplate, options...)
}

//go:embed stopwords/*.txt
var stopWordFiles embed.FS

func stopWordFile(language string) string { return "stopwords/" + language + ".txt" }

func hasStopWords(language string) bool {
	_, err := fs.Stat(stopWordFiles, stopWordFile(language))
	return err == nil
}

// stopWords returns the test for a language's stop words, which reads them when it is first used.
func stopWords(language string) func(word string) bool {
	set := sync.OnceValue(func() map[string]bool {
		list, _ := stopWordFiles.ReadFile(stopWordFile(language)) // without a file there are none
		words := map[string]bool{}
		for w := range strings.FieldsSeq(string(list)) {
			words[w] = true
		}
		return words
	})
	return func(word string) bool { return set()[word] }
}
