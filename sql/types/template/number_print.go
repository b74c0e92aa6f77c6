package template

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/numeric"
)

// Print formats an exact number.
func (t *Number) Print(x numeric.Number) (string, error) {
	switch {
	case t.has["RN"]:
		n, _ := x.Int64()
		return t.romanNumeral(n), nil
	case t.has["EEEE"]:
		return t.scientific(x), nil
	}
	powerOfTen := numeric.FromBig(big.NewInt(1), -t.shift)
	x, err := x.Mul(powerOfTen)
	if err != nil {
		return "", err
	}
	return t.layOut(x.Round(t.fraction).String(), t.fraction)
}

// PrintFloat formats a number of which only some digits are significant.
func (t *Number) PrintFloat(f float64, significant int) (string, error) {
	switch {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return t.Print(numeric.FromFloat(f, significant))
	case t.has["RN"]:
		return t.romanNumeral(int64(max(min(math.RoundToEven(f), math.MaxInt32), 0))), nil
	case t.has["EEEE"]:
		return fmt.Sprintf("% .*e", t.fraction, f), nil
	}
	f *= math.Pow10(t.shift)
	wholeDigits := len(strconv.FormatFloat(math.Abs(f), 'f', 0, 64))
	places := max(min(t.fraction, significant-wholeDigits), 0)
	return t.layOut(strconv.FormatFloat(f, 'f', places, 64), places)
}

func (t *Number) romanNumeral(n int64) string {
	const width = 15
	text := strings.Repeat("#", width)
	if n >= 1 && n <= maxRoman {
		text = roman(n)
	}
	var out strings.Builder
	for _, it := range t.items {
		switch it.name {
		case "RN":
			fmt.Fprintf(&out, "%*s", either(t.has["FM"], 0, width), inCaseOf(it.written, text))
		case "":
			out.WriteString(it.written)
		}
	}
	return out.String()
}

func (t *Number) scientific(x numeric.Number) string {
	if x.Form != numeric.Finite {
		return " " + strings.Repeat("#", t.whole) + "." + strings.Repeat("#", t.fraction+4)
	}
	digits := strings.TrimLeft(strings.NewReplacer("-", "", ".", "").Replace(x.String()), "0")
	exponent := 0
	var mantissa numeric.Number
	if c, ok := new(big.Int).SetString(digits, 10); ok {
		mantissa = numeric.FromBig(c, len(digits)-1)
		exponent = len(digits) - 1 - int(x.Scale)
	}
	return fmt.Sprintf("%s%se%+03d", either(x.Sign() < 0, "-", " "), mantissa.Round(t.fraction), exponent)
}

// cells returns the text for each digit position of the template and for the point, and the index of the first that is
// not blank. A number that is too wide shows # in every position.
func (t *Number) cells(unsigned string, places int) (cells []string, first int) {
	whole, fraction, hasPoint := strings.Cut(unsigned, ".")
	width := t.whole + t.shift
	if len(whole) > width {
		whole = strings.Repeat("#", width)
		fraction = strings.Repeat("#", places)
		hasPoint = true
	} else if whole == "0" && places > 0 && t.firstZero < 0 {
		// The zero before the point is left out, unless FM would leave no digit at all.
		if !t.has["FM"] || strings.Trim(fraction, "0") != "" || t.afterZeros > width {
			whole = ""
		}
	}
	first = width - len(whole)
	if t.firstZero >= 0 {
		first = min(first, t.firstZero)
	}
	for i := range width {
		if digit := i - width + len(whole); digit >= 0 {
			cells = append(cells, whole[digit:digit+1])
		} else {
			cells = append(cells, either(i >= first, "0", either(t.has["FM"], "", " ")))
		}
	}
	if t.has["FM"] {
		significant := len(strings.TrimRight(fraction, "0"))
		required := min(t.afterZeros-width, len(fraction))
		fraction = fraction[:max(significant, required)]
	}
	if hasPoint && t.has["D"] {
		cells = append(append(cells, "."), strings.Split(fraction, "")...)
	}
	return cells, first
}

// signs returns what goes just before the first digit and just after the last.
func (t *Number) signs(negative bool) (before, after string) {
	blank := either(t.has["FM"], "", " ")
	switch {
	case t.has["S"] && t.signFirst:
		return either(negative, "-", "+"), ""
	case t.has["S"]:
		return "", either(negative, "-", "+")
	case t.has["PR"]:
		return either(negative, "<", blank), either(negative, ">", blank)
	case t.hasAny("MI", "SG"):
		return "", ""
	}
	return either(negative, "-", blank), ""
}

// layOut puts a printed number into the template. places is how many digits it has after the point.
func (t *Number) layOut(text string, places int) (string, error) {
	unsigned, negative := strings.CutPrefix(text, "-")
	cells, first := t.cells(unsigned, places)
	before, after := t.signs(negative)
	if unsigned == "NaN" && t.has["D"] {
		after = ""
	}
	blank := either(t.has["FM"], "", " ")
	next := 0
	var out strings.Builder
	for _, it := range t.items {
		switch it.name {
		case "":
			out.WriteString(it.written)
		case "0", "9", "D":
			if next >= len(cells) && unsigned == "NaN" {
				return out.String(), nil
			}
			if next < len(cells) {
				out.WriteString(either(next == first, before, "") + cells[next] + either(next == len(cells)-1, after, ""))
			}
			next++
		case "G":
			out.WriteString(either(next > first && cells[min(next, len(cells))-1] != ".", ",", blank))
		case "L":
			out.WriteByte(' ')
		case "MI":
			out.WriteString(either(negative, "-", blank))
		case "PL":
			out.WriteString(either(negative, blank, "+"))
		case "SG":
			out.WriteString(either(negative, "-", "+"))
		case "TH":
			if negative || t.has["D"] || len(unsigned) > t.whole+t.shift {
				continue
			}
			if !isDigit(unsigned[0]) {
				return "", pgerr.New(pgerr.InvalidTextRepresentation, `"%s" is not a number`, unsigned)
			}
			out.WriteString(inCaseOf(it.written, ordinalSuffix(unsigned)))
		}
	}
	return out.String(), nil
}
