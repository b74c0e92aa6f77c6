package template

import (
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/numeric"
)

type numberReader struct {
	*Number
	rest, sign string
	digits     []byte
	pointed    bool
	places     int
}

// Read reads a number. Each part of the template takes at most one character
// and a sign, and passes over what it does not know.
func (t *Number) Read(text string) (numeric.Number, error) {
	if t.has["EEEE"] {
		return numeric.Number{}, pgerr.New(pgerr.FeatureNotSupported, `"EEEE" not supported for input`)
	} else if t.has["RN"] {
		return readRoman(text)
	}
	r := &numberReader{Number: t, rest: text}
	for _, it := range t.items {
		switch it.name {
		case "":
			r.rest = skipRune(r.rest)
		case "0", "9", "D":
			r.place(it.name == "D")
		case "G":
			r.rest = either(t.has["FM"], r.rest, strings.TrimPrefix(r.rest, ","))
		case "MI", "PL", "SG":
			if !r.takeSign(map[string]string{"MI": "-", "PL": "+", "SG": "+-"}[it.name]) {
				r.skipDecoration()
			}
		case "TH":
			if !t.has["D"] {
				r.skipDecoration()
				r.skipDecoration()
			}
		case "L":
			r.skipDecoration()
		}
	}
	x, err := numeric.Parse(either(r.sign == "", " ", r.sign) + string(r.digits))
	if err == nil {
		x, err = x.Constrain(t.whole+t.shift+r.places, r.places)
	}
	if err != nil || t.shift == 0 {
		return x, err
	}
	factor, err := numeric.FromInt(10).Pow(numeric.FromInt(int64(-t.shift)))
	if err != nil {
		return x, err
	}
	return x.Mul(factor)
}

func (r *numberReader) skipDecoration() {
	if r.rest != "" && !strings.Contains("0123456789.,+-", r.rest[:1]) {
		r.rest = skipRune(r.rest)
	}
}

func (r *numberReader) takeSign(signs string) bool {
	if r.rest == "" || !strings.Contains(signs, r.rest[:1]) {
		return false
	}
	r.sign, r.rest = either(r.rest[0] == '+', "+", "-"), r.rest[1:]
	return true
}

// place reads what stands at the place of a digit or of the point.
func (r *numberReader) place(isPoint bool) {
	r.rest = strings.TrimPrefix(r.rest, " ")
	if r.sign == "" && len(r.digits) == 0 && !isPoint {
		r.takeSign(either(r.has["PR"], "+-<", "+-"))
	}
	if r.rest == "" {
		return
	}
	c := r.rest[0]
	known := isDigit(c) && (!r.pointed || r.places < r.fraction) || c == '.' && r.has["D"] && !r.pointed
	if known {
		r.digits, r.places = append(r.digits, c), r.places+either(r.pointed, 1, 0)
		r.pointed = r.pointed || c == '.'
	}
	unsigned := r.sign == "" && len(r.digits) > 0
	if known || !unsigned || !r.any("MI", "PL", "SG") || !r.takeSign("+-") {
		r.rest = skipRune(r.rest)
	}
	if known && unsigned && r.has["S"] {
		r.takeSign("+-")
	}
}

// readRoman takes a numeral only as it would be printed.
func readRoman(text string) (numeric.Number, error) {
	text = strings.ToUpper(strings.TrimLeft(text, blanks))
	text = text[:len(text)-len(strings.TrimLeft(text, "IVXLCDM"))]
	n, rest := int64(0), text
	for _, numeral := range numerals {
		for strings.HasPrefix(rest, numeral.text) {
			n, rest = n+numeral.value, rest[len(numeral.text):]
		}
	}
	if n < 1 || n > 3999 || roman(n) != text {
		return numeric.Number{}, pgerr.New(pgerr.InvalidTextRepresentation, "invalid Roman numeral")
	}
	return numeric.FromInt(n), nil
}
