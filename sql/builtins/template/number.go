package template

import (
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

var numberMarks = strings.Fields(", . 0 9 B C D EEEE FM G L MI PL PR RN SG SP S TH V")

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
	t := &Number{items: split(template, numberMarks, false), has: map[string]bool{}, firstZero: -1}
	for i := range t.items {
		name := strings.NewReplacer(".", "D", ",", "G").Replace(t.items[i].name)
		if problem := t.conflict(name); problem != "" {
			return nil, pgerr.New(pgerr.SyntaxError, "%s", problem)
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
			t.whole, t.signFirst = t.whole+1, t.has["S"]
		}
		if name == "0" {
			t.afterZeros = t.whole + t.fraction
		}
		t.items[i].name, t.has[name] = name, true
	}
	if t.has["RN"] && (t.any("D", "0", "B", "V", "PR", "S", "MI", "PL", "SG", "EEEE")) {
		return nil, pgerr.New(pgerr.SyntaxError, `"RN" is incompatible with other formats`).WithDetail(`"RN" may only be used together with "FM".`)
	}
	return t, nil
}

func (t *Number) any(names ...string) bool {
	for _, name := range names {
		if t.has[name] {
			return true
		}
	}
	return false
}

// conflict says why a field cannot follow those seen.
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
	case name == "S" && t.any("MI", "PL", "SG", "PR"):
		return `cannot use "S" and "PL"/"MI"/"SG"/"PR" together`
	case isSign && t.has["S"]:
		return `cannot use "S" and "` + name + `" together`
	case name == "PR" && t.any("S", "MI", "PL", "SG"):
		return `cannot use "PR" and "S"/"PL"/"MI"/"SG" together`
	case name == "EEEE" && t.any("B", "FM", "S", "PR", "MI", "PL", "SG", "RN", "V"):
		return `"EEEE" is incompatible with other formats`
	}
	return ""
}
