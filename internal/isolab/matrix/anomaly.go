package matrix

import (
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/level"
)

// Anomaly is a column of the matrix.
type Anomaly struct {
	Key      string // the short name, such as G1a
	Name     string // the formal name
	Plain    string // the name in everyday use
	Variants []Variant
}

// Variant is one way to bring an anomaly about.
type Variant struct {
	// Name is also the name of its spec file.
	Name string
	// Textbook holds the names that the literature has for just this variant.
	Textbook []string
}

// Anomalies lists the columns: Adya's, as Hermitage orders them, and two more.
var Anomalies = []Anomaly{
	{"G0", "dirty write", "dirty write", []Variant{{"dirty-write", []string{"P0"}}}},
	{"G1a", "aborted read", "dirty read", []Variant{{"aborted-read", []string{"P1", "dirty read"}}}},
	{"G1b", "intermediate read", "intermediate read", []Variant{{"intermediate-read", nil}}},
	{"G1c", "circular information flow", "circular flow", []Variant{{"circular-flow", nil}}},
	{"OTV", "observed transaction vanishes", "vanishing writer", []Variant{{"vanishing-transaction", nil}}},
	{"PMP", "predicate-many-preceders", "phantom", []Variant{{"phantom-read", []string{"P3", "phantom"}}, {"phantom-write", nil}}},
	{"P4C", "cursor lost update", "cursor lost update", []Variant{{"cursor-lost-update", nil}}},
	{"P4", "lost update", "lost update", []Variant{{"lost-update", nil}}},
	{"G-single", "single anti-dependency cycle", "read skew", []Variant{
		{"read-skew", []string{"A5A", "read skew"}},
		{"non-repeatable-read", []string{"P2", "non-repeatable read", "fuzzy read"}},
		{"predicate-read-skew", nil},
	}},
	{"G2-item", "item anti-dependency cycle", "write skew", []Variant{{"write-skew", []string{"A5B", "write skew"}}}},
	{"G2", "anti-dependency cycle", "predicate write skew", []Variant{{"predicate-write-skew", nil}}},
	{"read-only", "read-only anomaly", "read-only anomaly", []Variant{{"read-only-anomaly", []string{"A6"}}}},
}

// Textbook returns the anomaly's other names.
func (a Anomaly) Textbook() (names []string) {
	for _, v := range a.Variants {
		names = append(names, v.Textbook...)
	}
	return names
}

// Find returns the anomaly with a name. If the name is a variant's, it has only that variant.
func Find(name string) (Anomaly, error) {
	is := func(other string) bool { return level.Fold(other) == level.Fold(name) }
	var known []string
	for _, a := range Anomalies {
		if is(a.Key) || is(a.Name) {
			return a, nil
		}
		if i := slices.IndexFunc(a.Variants, func(v Variant) bool { return is(v.Name) || slices.ContainsFunc(v.Textbook, is) }); i >= 0 {
			a.Variants = a.Variants[i : i+1]
			return a, nil
		}
		if is(a.Plain) {
			return a, nil
		}
		known = append(known, fmt.Sprintf("  %-10s %s", a.Key, strings.Join(append([]string{a.Name}, a.Textbook()...), ", ")))
	}
	return Anomaly{}, fmt.Errorf("there is no anomaly %q. Choose from:\n%s", name, strings.Join(known, "\n"))
}
