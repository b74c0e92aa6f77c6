package template

import (
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/numeric"
)

// numberReader holds what has been read of a number.
type numberReader struct {
	*Number
	rest, sign string
	digits     []byte // with the point, if there is one
	hasPoint   bool
	places     int // the digits after the point
}

// signsOf gives the characters that each sign field accepts.
var signsOf = map[string]string{"MI": "-", "PL": "+", "SG": "+-"}

// Read reads a number, as to_number does. Each item of the template consumes at most one character and a sign.
// Characters that do not fit are skipped.
func (t *Number) Read(text string) (numeric.Number, error) {
	if t.has["EEEE"] {
		return numeric.Number{}, pgerr.New(pgerr.FeatureNotSupported, `"EEEE" not supported for input`)
	}
	if t.has["RN"] {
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
			if !r.takeSign(signsOf[it.name]) {
				r.skipNonNumeric()
			}
		case "TH":
			if !t.has["D"] {
				r.skipNonNumeric()
				r.skipNonNumeric()
			}
		case "L":
			r.skipNonNumeric()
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

// skipNonNumeric skips one character, unless it could be part of a number.
func (r *numberReader) skipNonNumeric() {
	if r.rest != "" && !strings.Contains("0123456789.,+-", r.rest[:1]) {
		r.rest = skipRune(r.rest)
	}
}

func (r *numberReader) takeSign(signs string) bool {
	if r.rest == "" || !strings.Contains(signs, r.rest[:1]) {
		return false
	}
	r.sign = either(r.rest[0] == '+', "+", "-")
	r.rest = r.rest[1:]
	return true
}

// place reads the input for one digit position or for the point.
func (r *numberReader) place(isPoint bool) {
	r.rest = strings.TrimPrefix(r.rest, " ")
	if r.sign == "" && len(r.digits) == 0 && !isPoint {
		r.takeSign(either(r.has["PR"], "+-<", "+-"))
	}
	if r.rest == "" {
		return
	}
	c := r.rest[0]
	known := isDigit(c) && (!r.hasPoint || r.places < r.fraction) || c == '.' && r.has["D"] && !r.hasPoint
	if known {
		r.digits = append(r.digits, c)
		r.places = r.places + either(r.hasPoint, 1, 0)
		r.hasPoint = r.hasPoint || c == '.'
	}
	unsigned := r.sign == "" && len(r.digits) > 0
	if known || !unsigned || !r.hasAny("MI", "PL", "SG") || !r.takeSign("+-") {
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
	n := int64(0)
	rest := text
	for _, numeral := range numerals {
		for strings.HasPrefix(rest, numeral.text) {
			n += numeral.value
			rest = rest[len(numeral.text):]
		}
	}
	if n < 1 || n > maxRoman || roman(n) != text {
		return numeric.Number{}, pgerr.New(pgerr.InvalidTextRepresentation, "invalid Roman numeral")
	}
	return numeric.FromInt(n), nil
}
