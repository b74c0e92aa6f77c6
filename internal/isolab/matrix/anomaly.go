package matrix

import (
	"embed"
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/level"
	"github.com/txdb/txdb/internal/isolab/spec"
	"github.com/txdb/txdb/internal/isolab/sqltext"
)

// Anomaly is a column of the matrix.
type Anomaly struct {
	Key, Name string
	Plain     string // the name in everyday use
	Variants  []Variant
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
		{"read-skew", []string{"A5A", "read skew"}}, {"non-repeatable-read", []string{"P2", "non-repeatable read", "fuzzy read"}}, {"predicate-read-skew", nil},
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

//go:embed scenarios
var files embed.FS

// Scenario is a spec with one permutation, whose comments say how to tell that
// the anomaly has occurred.
type Scenario struct {
	*spec.Spec
	Story   string // the comments without a label
	Meaning string // "Then:", what went wrong
	// Witness is from "Occurs if:", and holds conditions of the form "step or table = summary".
	Witness [][2]string
}

func (v Variant) read(dialect sqltext.Dialect) (*spec.Spec, error) {
	path := fmt.Sprintf("scenarios/%s/%s.spec", dialect, v.Name)
	data, err := files.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return spec.Parse(path, data, dialect)
}

// Load reads a variant's spec in a dialect. The comments of PostgreSQL's file
// serve for every dialect, so all are judged alike.
func (v Variant) Load(dialect sqltext.Dialect) (*Scenario, error) {
	described, err := v.read(sqltext.Postgres)
	if err != nil {
		return nil, err
	}
	s := &Scenario{}
	s.Spec, err = v.read(dialect)
	if err != nil {
		return nil, err
	}
	story, rest, _ := strings.Cut(strings.Join(described.Comments, " "), "Occurs if:")
	witness, meaning, _ := strings.Cut(rest, "Then:")
	s.Story, s.Meaning = strings.TrimSpace(story), strings.TrimSpace(meaning)
	for condition := range strings.SplitSeq(witness, ";") {
		subject, summary, _ := strings.Cut(condition, "=")
		s.Witness = append(s.Witness, [2]string{strings.TrimSpace(subject), strings.TrimSpace(summary)})
	}
	return s, nil
}
