package fulltext

import (
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

// Config is a text search configuration.
type Config struct {
	OID  uint32
	Name string
	// Mapping lists the dictionaries that are asked, in turn, about each type of token.
	Mapping [LastTokenType + 1][]*Dictionary
}

// Configs and Dictionaries are the built-in ones. They must not be modified.
var Configs, Dictionaries = builtins()

func builtins() (configs []*Config, dictionaries []*Dictionary) {
	dictionaries = []*Dictionary{simpleDictionary}
	configs = []*Config{newConfig(3748, "simple", simpleDictionary, simpleDictionary)}
	stemmers := map[string]*Dictionary{}
	for _, l := range languages {
		d := snowballDictionary(l)
		stemmers[l.name] = d
		forASCII := d
		if l.name == "russian" {
			forASCII = stemmers["english"]
		}
		dictionaries = append(dictionaries, d)
		configs = append(configs, newConfig(l.oid+1, l.name, forASCII, d))
	}
	return configs, dictionaries
}

func newConfig(oid uint32, name string, forASCII, forOtherWords *Dictionary) *Config {
	c := &Config{OID: oid, Name: name}
	for t := asciiWord; t <= LastTokenType; t++ {
		switch t {
		case blank, tag, protocol, entity:
		case asciiWord, asciiCompound, asciiPart:
			c.Mapping[t] = []*Dictionary{forASCII}
		case word, compound, part:
			c.Mapping[t] = []*Dictionary{forOtherWords}
		default:
			c.Mapping[t] = []*Dictionary{simpleDictionary}
		}
	}
	return c
}

func first[T any](list []*T, matches func(*T) bool) *T {
	if i := slices.IndexFunc(list, matches); i >= 0 {
		return list[i]
	}
	return nil
}

// ConfigWithOID returns a built-in configuration, or nil.
func ConfigWithOID(oid uint32) *Config {
	return first(Configs, func(c *Config) bool { return c.OID == oid })
}

// ConfigNamed returns a built-in configuration, or nil.
func ConfigNamed(name string) *Config {
	return first(Configs, func(c *Config) bool { return c.Name == name })
}

// DictionaryWithOID returns a built-in dictionary, or nil.
func DictionaryWithOID(oid uint32) *Dictionary {
	return first(Dictionaries, func(d *Dictionary) bool { return d.OID == oid })
}

// DictionaryNamed returns a built-in dictionary, or nil.
func DictionaryNamed(name string) *Dictionary {
	return first(Dictionaries, func(d *Dictionary) bool { return d.Name == name })
}

// Missing returns the error for the name of a "configuration" or a "dictionary" that was not found.
func Missing(kind, name string) *pgerr.Error {
	if slices.Contains(unbuiltLanguages, strings.TrimSuffix(strings.TrimPrefix(name, "pg_catalog."), "_stem")) {
		return pgerr.Unsupported("text search %s %s", kind, name)
	}
	return pgerr.New(pgerr.UndefinedObject, `text search %s "%s" does not exist`, kind, name)
}

// Lexize returns a token's lexeme, which is "" for a stop word, and the dictionary that knew it. That is nil if none did.
func (c *Config) Lexize(token Token) (string, *Dictionary) {
	text := token.Text
	for _, d := range c.Mapping[token.Type] {
		lexeme, known := d.Lexize(text)
		switch {
		case known && d.Filters:
			text = lexeme
		case known:
			return lexeme, d
		}
	}
	return "", nil
}
