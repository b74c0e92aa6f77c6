package fulltext

import (
	"cmp"
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
)

// The OIDs of the templates that dictionaries are made from. They are on disk.
const (
	SimpleTemplate   = 3727
	SnowballTemplate = 13269
	// UnaccentTemplate belongs to the extension, which has its Lexize.
	UnaccentTemplate = 16050
)

// Templates has the name of each.
var Templates = map[uint32]string{SimpleTemplate: "simple", SnowballTemplate: "snowball", UnaccentTemplate: "unaccent"}

// Option is a parameter of a dictionary.
type Option struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

var templateOptions = map[uint32][]string{
	SimpleTemplate: {"stopwords", "accept"}, SnowballTemplate: {"stopwords", "language"}, UnaccentTemplate: {"rules"},
}

// NewDictionary checks a template's options, and returns the dictionary that they define.
func NewDictionary(oid uint32, name string, template uint32, options []Option) (*Dictionary, error) {
	given := map[string]string{}
	var listed []string
	for _, o := range options {
		if !slices.Contains(templateOptions[template], o.Name) {
			return nil, pgerr.New(pgerr.InvalidParameterValue, `unrecognized %s dictionary parameter: "%s"`, Templates[template], o.Name)
		}
		if _, repeats := given[o.Name]; repeats {
			return nil, pgerr.New(pgerr.InvalidParameterValue, "multiple %s parameters", o.Name)
		}
		given[o.Name] = o.Value
		listed = append(listed, o.Name+" = '"+o.Value+"'") // no valid value needs an escape
	}
	d := &Dictionary{OID: oid, Name: name, Template: template, Options: strings.Join(listed, ", ")}
	list, hasList := given["stopwords"]
	if hasList && !hasStopWords(list) {
		return nil, pgerr.Unsupported(`the stop-word file "%s"`, list)
	}
	var err error
	switch template {
	case SimpleTemplate:
		d.Lexize, err = simpleLexizer(stopWords(list), cmp.Or(given["accept"], "true"))
	case SnowballTemplate:
		d.Lexize, err = snowballLexizer(stopWords(list), strings.ToLower(given["language"]))
	default:
		d.Filters = true
		if given["rules"] != "unaccent" {
			err = pgerr.Unsupported("an unaccent dictionary without RULES = 'unaccent'")
		}
	}
	return d, err
}

type lexizer = func(token string) (lexeme string, known bool)

func simpleLexizer(isStopWord func(string) bool, accept string) (lexizer, error) {
	answer := slices.Index([]string{"0", "1", "false", "true", "off", "on"}, strings.ToLower(accept))
	if answer < 0 {
		return nil, pgerr.New(pgerr.SyntaxError, "accept requires a Boolean value")
	}
	return func(token string) (string, bool) {
		lower := locale.Unicode.Lower(token)
		if lower == "" || isStopWord(lower) {
			return "", true
		}
		return lower, answer%2 == 1
	}, nil
}

// maxStemmed is the most bytes in a token that is taken for a word of a language.
const maxStemmed = 1000

func snowballLexizer(isStopWord func(string) bool, name string) (lexizer, error) {
	i := slices.IndexFunc(languages, func(l language) bool { return l.name == name })
	switch {
	case name == "":
		return nil, pgerr.New(pgerr.InvalidParameterValue, "missing Language parameter")
	case name == "porter" || slices.Contains(unbuiltLanguages, name):
		return nil, pgerr.Unsupported("the Snowball stemmer %s", name)
	case i < 0:
		return nil, pgerr.New(pgerr.UndefinedObject, `no Snowball stemmer available for language "%s" and encoding "UTF8"`, name)
	}
	return func(token string) (string, bool) {
		lower := locale.Unicode.Lower(token)
		switch {
		case len(token) > maxStemmed:
			return lower, true
		case lower == "" || isStopWord(lower):
			return "", true
		}
		return languages[i].stem(lower), true
	}, nil
}
