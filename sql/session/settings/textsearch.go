package settings

import (
	"strings"

	"github.com/txdb/txdb/sql/fulltext"
)

// TextSearchConfig is checked by the session, which has the catalog. A value that is stored for later sessions is checked when used.
var TextSearchConfig = &Setting{
	Name: "default_text_search_config", Default: "pg_catalog.english", Kind: text,
	Description: "The configuration of the text search functions that are given none.",
	apply: func(v *Values, x *value) error {
		v.BuiltinSearchConfig = 0
		if name, found := strings.CutPrefix(x.text, "pg_catalog."); found && fulltext.ConfigNamed(name) != nil {
			v.BuiltinSearchConfig = fulltext.ConfigNamed(name).OID
		}
		return nil
	},
}

var textSearchSettings = []*Setting{
	TextSearchConfig,
	threshold("pg_trgm.similarity_threshold", "0.3", "%"),
	threshold("pg_trgm.word_similarity_threshold", "0.6", "<% and %>"),
	threshold("pg_trgm.strict_word_similarity_threshold", "0.5", "<<% and %>>"),
}

func threshold(name, initial, operators string) *Setting {
	return &Setting{
		Name: name, Default: initial, Kind: Kind{Type: "real", Max: 1},
		Description: "The least similarity that satisfies " + operators + ".",
	}
}
