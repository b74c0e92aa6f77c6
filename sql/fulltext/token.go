// Package fulltext turns plain text into the values of package textsearch, as PostgreSQL's default parser and built-in
// dictionaries do, and makes headlines. It is internal to txdb.
//
// Indexes and generated columns store its results, so any change to them needs a new [Version].
package fulltext

import (
	"unicode"

	"github.com/txdb/txdb/sql/locale"
)

// Version returns the version of the parser, the stemmers and the stop words, with those of the tables of Unicode that they use.
func Version() string { return "1 " + locale.UnicodeVersion() + " " + unicode.Version }

// The one parser.
const (
	ParserOID  = 3722
	ParserName = "default"
)

// TokenType is a kind of token, under PostgreSQL's number.
type TokenType uint8

// The kinds of token. A compound is a hyphenated word.
const (
	asciiWord TokenType = iota + 1
	word
	numWord
	email
	url
	host
	scientific
	version
	numPart
	part
	asciiPart
	blank
	tag
	protocol
	numCompound
	asciiCompound
	compound
	urlPath
	file
	decimal
	signed
	unsigned
	entity

	// LastTokenType is the greatest. The least is 1.
	LastTokenType = entity
)

var tokenTypes = [...]struct{ alias, description string }{
	asciiWord:     {"asciiword", "Word, all ASCII"},
	word:          {"word", "Word, all letters"},
	numWord:       {"numword", "Word, letters and digits"},
	email:         {"email", "Email address"},
	url:           {"url", "URL"},
	host:          {"host", "Host"},
	scientific:    {"sfloat", "Scientific notation"},
	version:       {"version", "Version number"},
	numPart:       {"hword_numpart", "Hyphenated word part, letters and digits"},
	part:          {"hword_part", "Hyphenated word part, all letters"},
	asciiPart:     {"hword_asciipart", "Hyphenated word part, all ASCII"},
	blank:         {"blank", "Space symbols"},
	tag:           {"tag", "XML tag"},
	protocol:      {"protocol", "Protocol head"},
	numCompound:   {"numhword", "Hyphenated word, letters and digits"},
	asciiCompound: {"asciihword", "Hyphenated word, all ASCII"},
	compound:      {"hword", "Hyphenated word, all letters"},
	urlPath:       {"url_path", "URL path"},
	file:          {"file", "File or path name"},
	decimal:       {"float", "Decimal notation"},
	signed:        {"int", "Signed integer"},
	unsigned:      {"uint", "Unsigned integer"},
	entity:        {"entity", "XML entity"},
}

// Alias returns the name by which SQL knows the type.
func (t TokenType) Alias() string { return tokenTypes[t].alias }

// Description returns what ts_token_type says of it.
func (t TokenType) Description() string { return tokenTypes[t].description }

// isRepeated reports whether the tokens that follow repeat this one's text, in parts.
func (t TokenType) isRepeated() bool {
	return t == url || t == numCompound || t == asciiCompound || t == compound
}

// Token is a piece of a text.
type Token struct {
	Type TokenType
	Text string
}
