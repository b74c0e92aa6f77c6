package catalog

import "github.com/txdb/txdb/sql/locale"

// DatabaseLocale is a database's locale as CREATE DATABASE named it. It never
// changes. The zero value is the locale C of the provider libc.
type DatabaseLocale struct {
	// Builtin is the name of the locale if the provider is builtin, and empty if it is libc.
	Builtin string `json:"builtin,omitempty"`
	// Collate and Ctype are empty for C. They are recorded only: the built-in provider does not use them.
	Collate string `json:"collate,omitempty"`
	Ctype   string `json:"ctype,omitempty"`
}

// UnicodeLocale is the name of the built-in locale that a database gets unless it asks for another.
const UnicodeLocale = "C.UTF-8"

// Locale returns the rules for case and classes in the path's database.
func (p *Path) Locale() locale.Locale {
	if database, ok := p.Object(p.Database).(*Database); ok && database.Locale.Builtin == UnicodeLocale {
		return locale.Unicode
	}
	return locale.C
}
