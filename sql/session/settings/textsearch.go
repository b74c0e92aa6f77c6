package settings

import (
	"strings"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/fulltext"
	"github.com/txdb/txdb/sql/pgerr"
)

const textSearchConfig = "default_text_search_config"

var textSearchSettings = []*Setting{
	{
		Name: textSearchConfig, Default: "pg_catalog.english", Kind: text,
		Description: "The configuration of the text search functions that are given none.",
		apply:       applyTextSearchConfig,
	},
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

func applyTextSearchConfig(v *Values, x *value) error {
	parts, err := bind.SplitName(x.text)
	name := strings.TrimPrefix(strings.Join(parts, "."), "pg_catalog.")
	config := fulltext.ConfigNamed(name)
	if missing := fulltext.Missing("configuration", name); config == nil && missing.Code == pgerr.FeatureNotSupported {
		return missing
	}
	if err != nil || config == nil {
		return invalidValue(textSearchConfig, x.text)
	}
	v.TextSearchConfig = config.OID
	x.text = "pg_catalog." + config.Name
	return nil
}
