package template

import (
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

var numberPatterns = strings.Fields(", . 0 9 B C D EEEE FM G L MI PL PR RN SG SP S TH V")

// Number is a template for numbers.
type Number struct {
	items []item
	has   map[string]bool // by field, with D for either point
	// The places for digits: before the point, after it, and after V.
	whole, fraction, shift int
	// Places from firstZero on show leading zeros, and those before afterZeros show trailing ones.
	firstZero, afterZeros int
	signFirst             bool // S comes before a digit of the whole part
}

// NewNumber reads a template.
func NewNumber(template string) (*Number, error) {
	t := &Number{items: splitTemplate(template, numberPatterns, false), has: map[string]bool{}, firstZero: -1}
	for i := range t.items {
		name := strings.NewReplacer(".", "D", ",", "G").Replace(t.items[i].name)
		if conflict := t.conflict(name); conflict != "" {
			return nil, pgerr.New(pgerr.SyntaxError, "%s", conflict)
		}
		if name == "0" && t.firstZero < 0 && !t.has["D"] {
			t.firstZero = t.whole
		}
		switch {
		case name != "0" && name != "9":
		case name == "9" && t.has["V"]:
			t.shift++
		case t.has["D"]:
			t.fraction++
		default:
			t.whole++
			t.signFirst = t.has["S"]
		}
		if name == "0" {
			t.afterZeros = t.whole + t.fraction
		}
		t.items[i].name = name
		t.has[name] = true
	}
	if t.has["RN"] && t.hasAny("D", "0", "B", "V", "PR", "S", "MI", "PL", "SG", "EEEE") {
		return nil, pgerr.New(pgerr.SyntaxError, `"RN" is incompatible with other formats`).
			WithDetail(`"RN" may only be used together with "FM".`)
	}
	return t, nil
}

func (t *Number) hasAny(names ...string) bool {
	for _, name := range names {
		if t.has[name] {
			return true
		}
	}
	return false
}

// conflict returns the error message for a field that cannot follow those before it, or "".
func (t *Number) conflict(name string) string {
	isSign := name == "MI" || name == "PL" || name == "SG"
	switch {
	case name == "":
	case t.has[name] && (name == "S" || name == "EEEE" || name == "RN"):
		return `cannot use "` + name + `" twice`
	case t.has["EEEE"]:
		return `"EEEE" must be the last pattern used`
	case t.has["PR"] && (name == "9" || name == "0"):
		return `"` + name + `" must be ahead of "PR"`
	case name == "D" && t.has["D"]:
		return "multiple decimal points"
	case name == "D" && t.has["V"] || name == "V" && t.has["D"]:
		return `cannot use "V" and decimal point together`
	case name == "S" && t.hasAny("MI", "PL", "SG", "PR"):
		return `cannot use "S" and "PL"/"MI"/"SG"/"PR" together`
	case isSign && t.has["S"]:
		return `cannot use "S" and "` + name + `" together`
	case name == "PR" && t.hasAny("S", "MI", "PL", "SG"):
		return `cannot use "PR" and "S"/"PL"/"MI"/"SG" together`
	case name == "EEEE" && t.hasAny("B", "FM", "S", "PR", "MI", "PL", "SG", "RN", "V"):
		return `"EEEE" is incompatible with other formats`
	}
	return ""
}
