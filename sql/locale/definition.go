package locale

import (
	"regexp"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

// Provider is the library that PostgreSQL would ask, by its letter in pg_collation. txdb asks none, and only imitates each.
type Provider string

// The providers.
const (
	Builtin Provider = "b"
	Libc    Provider = "c"
	ICU     Provider = "i"
)

// Definition is what CREATE COLLATION or CREATE DATABASE says of a locale. Descriptors store it.
type Definition struct {
	Provider Provider `json:"provider"`
	// Locale is for Builtin and ICU. Collate and Ctype are for Libc.
	Locale           string `json:"locale,omitempty"`
	Collate          string `json:"collate,omitempty"`
	Ctype            string `json:"ctype,omitempty"`
	Nondeterministic bool   `json:"nondeterministic,omitempty"`
}

// UnicodeLocale is the name of the built-in locale that a database gets unless it asks for another.
const UnicodeLocale = "C.UTF-8"

var builtinLocales = map[string]Locale{"C": C, UnicodeLocale: Unicode, "PG_UNICODE_FAST": Full}

// Collator returns what the definition stands for.
func (d Definition) Collator() (*Collator, error) {
	var r rules
	var err error
	switch d.Provider {
	case ICU:
		r, err = icuRules(d.Locale)
	case Libc:
		r, err = libcRules(d.Collate, d.Ctype)
	default:
		var known bool
		r.locale, known = builtinLocales[d.Locale]
		if !known {
			err = pgerr.New(pgerr.WrongObjectType, `invalid locale name "%s" for builtin provider`, d.Locale)
		}
	}
	if err != nil {
		return nil, err
	}
	r.nondeterministic = d.Nondeterministic
	return collatorFor(r), nil
}

// Version returns what pg_collation reports as the collation's version, which is empty for none.
func (d Definition) Version() string {
	switch {
	case d.Provider == Builtin:
		return "1"
	case d.Provider == ICU || !IsCodePointOrder(d.Collate):
		return CollationVersion()
	}
	return ""
}

// IsC reports whether libc's name for a locale is C or its synonym.
func IsC(name string) bool { return strings.EqualFold(name, "C") || strings.EqualFold(name, "POSIX") }

// IsCodePointOrder reports whether libc's name for a locale is C or C.UTF-8.
func IsCodePointOrder(name string) bool {
	return IsC(name) || strings.EqualFold(name, UnicodeLocale) || strings.EqualFold(name, "C.utf8")
}

var libcName = regexp.MustCompile(`^([a-z]{2,3})_([A-Z]{2})(?i:\.utf-?8)?$`)

// libcRules orders as ICU does for the same language, and changes the case of one character at a time.
func libcRules(collate, ctype string) (r rules, err error) {
	r, err = libcLocale(collate)
	if err != nil {
		return r, err
	}
	classes, err := libcLocale(ctype)
	r.icuWords = false
	r.casing = ""
	if classes.casing == "tr" || classes.casing == "az" {
		r.casing = classes.casing
	}
	r.locale = Unicode
	if IsC(ctype) {
		r.locale = C
	}
	return r, err
}

func libcLocale(name string) (rules, error) {
	if IsCodePointOrder(name) {
		return rules{}, nil
	}
	parts := libcName.FindStringSubmatch(name)
	if parts == nil || !IsLanguage(parts[1]) {
		return rules{}, pgerr.New(pgerr.InvalidParameterValue, `could not create locale "%s": No such file or directory`, name).
			WithDetail("A locale is C, C.UTF-8, or a language and a country such as en_US.UTF-8.")
	}
	return icuRules(parts[1] + "-" + parts[2])
}
