package locale

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

// Tag is the name of an ICU locale, taken apart.
type Tag struct {
	// Subtags has the language first, and then any script, region and variants.
	Subtags []string
	// keywords holds the attributes of the extension "u", such as ks=level2.
	keywords map[string]string
}

// oldWords translates the keys and values of ICU's older syntax, as in de@collation=phonebook.
var oldWords = map[string]string{
	"colalternate": "ka", "colbackwards": "kb", "colcaselevel": "kc", "colcasefirst": "kf", "colnormalization": "kk",
	"colnumeric": "kn", "colreorder": "kr", "colstrength": "ks", "collation": "co", "maxvariable": "kv",
	"primary": "level1", "secondary": "level2", "tertiary": "level3", "quaternary": "level4", "identical": "identic",
	"yes": "true", "on": "true", "no": "false", "off": "false", "non-ignorable": "noignore",
	"phonebook": "phonebk", "traditional": "trad", "dictionary": "dict",
}

var wellFormed = regexp.MustCompile(`^[a-z]{2,8}(-[a-z0-9]{1,8})*$`)

// ParseTag reads a BCP 47 tag or ICU's older syntax. If it reports false, the tag has what could be read.
func ParseTag(name string) (t Tag, ok bool) {
	name, oldKeywords, _ := strings.Cut(strings.ToLower(name), "@")
	name, _, _ = strings.Cut(name, ".") // an encoding
	name = cmp.Or(strings.ReplaceAll(name, "_", "-"), "und")
	ok = wellFormed.MatchString(name)
	name, private, _ := strings.Cut(name, "-x-")
	name, extension, _ := strings.Cut(name, "-u-")
	t = Tag{Subtags: strings.Split(name, "-"), keywords: map[string]string{}}
	if t.Subtags[0] == "root" {
		t.Subtags[0] = "und"
	}
	key := ""
	for word := range strings.FieldsFuncSeq(extension, func(r rune) bool { return r == '-' }) {
		if len(word) == 2 {
			key = word
			t.keywords[key] = ""
		} else {
			t.keywords[key] = strings.TrimPrefix(t.keywords[key]+"-"+word, "-")
		}
	}
	for keyword := range strings.FieldsFuncSeq(oldKeywords, func(r rune) bool { return r == ';' }) {
		key, value, _ := strings.Cut(keyword, "=")
		key = cmp.Or(oldWords[key], key)
		t.keywords[key] = cmp.Or(oldWords[value], value)
		ok = ok && len(key) == 2
	}
	if private != "" {
		t.keywords["x"] = private
	}
	return t, ok
}

// String returns the tag in its standard form.
func (t Tag) String() string {
	words := slices.Clone(t.Subtags)
	for i, word := range words[1:] {
		switch len(word) {
		case 2:
			words[i+1] = C.Upper(word)
		case 4:
			words[i+1] = C.Initcap(word)
		}
	}
	for i, key := range slices.Sorted(maps.Keys(t.keywords)) {
		if i == 0 && key != "x" {
			words = append(words, "u")
		}
		words = append(words, key)
		if value := t.keywords[key]; value != "" && value != "true" {
			words = append(words, value)
		}
	}
	return strings.Join(words, "-")
}

// keywordValues lists what each attribute may be. Text is always normalized, so "kk" changes nothing.
var keywordValues = map[string][]string{
	"ka": {"noignore", "shifted"}, "kf": {"false", "lower", "upper"}, "kv": {"punct", "space", "symbol", "currency"},
	"kb": {"true", "false"}, "kc": {"true", "false"}, "kk": {"true", "false"}, "kn": {"true", "false"},
	"ks": {"level1", "level2", "level3", "level4", "identic"},
}

func icuRules(name string) (rules, error) {
	t, _ := ParseTag(name)
	r, err := languageRules(t)
	if err != nil {
		return r, err
	}
	for _, key := range slices.Sorted(maps.Keys(t.keywords)) {
		value := cmp.Or(t.keywords[key], "true")
		position := slices.Index(keywordValues[key], value)
		if position < 0 && keywordValues[key] != nil {
			return r, pgerr.New(pgerr.InvalidParameterValue, `could not open collator for locale "%s": U_ILLEGAL_ARGUMENT_ERROR`, name)
		}
		switch {
		case key == "ka":
			r.shifted = value == "shifted"
		case key == "kb":
			r.backwards = value == "true"
		case key == "kc":
			r.caseLevel = value == "true"
		case key == "kf":
			r.upperFirst = value == "upper"
		case key == "kn":
			r.numeric = value == "true"
		case key == "ks":
			r.strength = primary + strength(position)
		case key == "kr" || key == "vt" || key == "kv" && value != "punct":
			return r, pgerr.Unsupported(`the collation attribute "%s-%s"`, key, value)
		}
	}
	return r, nil
}
