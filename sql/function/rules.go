package function

import (
	"golang.org/x/text/unicode/norm"

	"github.com/txdb/txdb/sql/fulltext"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/datetime/zoneinfo"
)

// Rules names a body of outside data that a function's results follow. Such a
// function is immutable only for as long as the data keeps its version.
type Rules string

// The rules. Descriptors store these names.
const (
	UnicodeRules       Rules = "unicode"
	CollationRules     Rules = "collation"
	NormalizationRules Rules = "normalization"
	TimeZoneRules      Rules = "tzdata"
	UnaccentRules      Rules = "unaccent"
	TextSearchRules    Rules = "textsearch"
)

// unaccentVersion is that of the tables in sql/extension, and of the decompositions that they use.
const unaccentVersion = "1 " + norm.Version

// Versions gives the version of each body of rules.
type Versions map[Rules]string

var currentVersions = Versions{
	UnicodeRules:       locale.UnicodeVersion(),
	CollationRules:     locale.CollationVersion(),
	NormalizationRules: norm.Version,
	TimeZoneRules:      zoneinfo.Version(),
	UnaccentRules:      unaccentVersion,
	TextSearchRules:    fulltext.Version() + " " + unaccentVersion,
}

// CurrentVersions returns those of this build. The map must not be modified.
func CurrentVersions() Versions { return currentVersions }

// OutdateCollators reports whether a locale.Collator may now give other results than it did under these versions.
func (then Versions) OutdateCollators() bool {
	return then[CollationRules] != currentVersions[CollationRules] || then[UnicodeRules] != currentVersions[UnicodeRules] ||
		then[NormalizationRules] != currentVersions[NormalizationRules]
}

// Outdates reports whether f may now give other results than it did under some versions.
func (f *Func) Outdates(then Versions) bool {
	return f.Follows != "" && then[f.Follows] != currentVersions[f.Follows]
}

// In returns a localized function for the locale C, which it is declared with, or for Unicode.
// Each has a Func of its own, so that another node can find it by its signature.
func (f *Func) In(l locale.Locale) *Func {
	if l == locale.Unicode {
		return f.inUnicode
	}
	return f
}

// unicodeVariant returns a localized function for the Unicode locale.
func (f *Func) unicodeVariant() *Func {
	variant := *f
	variant.Follows = UnicodeRules
	variant.collationUse = IgnoresCollation
	if f.Rows != nil {
		variant.Rows = func(c *Call, args []types.Value, emit Emit) error {
			c.Locale = locale.Unicode
			return f.Rows(c, args, emit)
		}
	} else {
		variant.Eval = func(c *Call, args []types.Value) (types.Value, error) {
			c.Locale = locale.Unicode
			return f.Eval(c, args)
		}
	}
	return &variant
}
