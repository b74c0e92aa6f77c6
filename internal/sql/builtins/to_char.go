package builtins

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/txdb/txdb/internal/pgerr"
	"github.com/txdb/txdb/internal/sql/types"
	"github.com/txdb/txdb/internal/sql/types/datetime"
	"github.com/txdb/txdb/internal/sql/types/numeric"
)

// templateField matches quoted text, or a field with its FM prefix and TH suffix.
var templateField = regexp.MustCompile(`"[^"]*"?|(?i:(FM)?(HH24|HH12|HH|MI|SSSSS?|SS|MS|US|FF[1-6]|[AP]M|[AP]\.M\.|Y,YYY|Y{1,4}|IDDD|IY{1,3}|IW|ID|I|BC|AD|MONTH|MON|MM|DAY|DY|DDD|DD|D|WW|W|CC|J|Q|RM|TZH|TZM|TZ|OF|FX|TM)(TH)?)`)

// numericFields gives the unit and width of each field that is a plain number.
var numericFields = map[string]struct {
	unit  string
	width int
}{
	"HH24": {"hour", 2}, "HH12": {"hour", 2}, "HH": {"hour", 2}, "MI": {"minute", 2}, "SS": {"second", 2},
	"YYYY": {"year", 4}, "YY": {"year", 2}, "IYYY": {"isoyear", 4}, "MM": {"month", 2}, "DD": {"day", 2}, "DDD": {"doy", 3},
	"D": {"dow", 1}, "ID": {"isodow", 1}, "IW": {"week", 2}, "CC": {"century", 2}, "Q": {"quarter", 1},
}

func formatTime(c *Call, ts int64, template string) (_ value, err error) {
	if datetime.IsInfinite(ts) || template == "" {
		return null, nil
	}
	t := datetime.ToTime(ts).In(c.zone(c.ArgTypes[0]))
	text := templateField.ReplaceAllStringFunc(template, func(field string) string {
		m := templateField.FindStringSubmatch(field)
		name, padded := upper(m[2]), int64(1-len(m[1])/2)
		if spec, ok := numericFields[name]; ok {
			x, _ := timestampField(c, spec.unit, c.ArgTypes[0], ts)
			n := x.Abs().Trunc(0).Small
			switch name {
			case "HH", "HH12":
				n = (n+11)%12 + 1
			case "YY":
				n %= 100
			case "D":
				n++
			}
			return fmt.Sprintf("%0*d", int64(spec.width)*padded, n) + inCaseOf(m[3], ordinalSuffix(n))
		}
		if digits, ok := strings.CutPrefix(strings.NewReplacer("MS", "FF3", "US", "FF6").Replace(name), "FF"); ok {
			return t.Format(".000000")[1 : 1+digits[0]-'0']
		}
		switch name {
		case "":
			return strings.Trim(field, `"`)
		case "MONTH", "DAY":
			return fmt.Sprintf("%-*s", 9*padded, inCaseOf(m[2], t.Format(map[string]string{"MONTH": "January", "DAY": "Monday"}[name])))
		case "MON", "DY", "AM", "PM":
			return inCaseOf(m[2], t.Format(map[string]string{"MON": "Jan", "DY": "Mon", "AM": "PM", "PM": "PM"}[name]))
		case "TZ":
			if c.ArgTypes[0] == types.Timestamp {
				return ""
			}
			return inCaseOf(m[2], t.Format("MST"))
		case "OF":
			return strings.TrimSuffix(t.Format("-07:00"), ":00")
		case "TZH":
			return t.Format("-07")
		case "TZM":
			return t.Format("-0700")[3:]
		}
		err = pgerr.Unsupported(`template field "%s"`, field)
		return ""
	})
	return types.NewString(text), err
}

func ordinalSuffix(n int64) string {
	if n%100/10 == 1 || n%10 > 3 {
		return "th"
	}
	return [...]string{"th", "st", "nd", "rd"}[n%10]
}

// inCaseOf spells a word in the case of its field. An absent field gives nothing.
func inCaseOf(field, word string) string {
	switch field {
	case "":
		return ""
	case upper(field):
		return upper(word)
	case lower(field):
		return lower(word)
	}
	return word
}

// parseTime is to_timestamp and to_date.
func parseTime(c *Call, text, template string) (value, error) {
	got, rest, pm := map[string]int64{"year": -1, "month": 1, "day": 1}, text, ""
	for _, at := range templateField.FindAllStringSubmatchIndex(template, -1) {
		if at[4] < 0 {
			rest = strings.TrimPrefix(rest, strings.Trim(template[at[0]:at[1]], `"`))
			continue
		}
		name := upper(template[at[4]:at[5]])
		if rest = strings.TrimLeft(rest, " -/:.,"); rest == "" {
			break
		}
		word, spec := rest[:len(rest)-len(strings.TrimLeft(lower(rest), "abcdefghijklmnopqrstuvwxyz"))], numericFields[name]
		var err error
		switch name {
		case "AM", "PM":
			pm = lower(word)
		case "MON", "MONTH":
			if got["month"] = int64(datetime.MonthNumber(lower(word))); got["month"] == 0 {
				err = strconv.ErrSyntax
			}
		case "YYYY", "YY", "MM", "DD", "HH24", "HH12", "HH", "MI", "SS":
			word = rest[:min(spec.width, len(rest)-len(strings.TrimLeft(rest, "0123456789")))]
			if got[spec.unit], err = strconv.ParseInt(word, 10, 32); name == "YY" {
				got["year"] = 1970 + (got["year"]+30)%100
			}
		default:
			return null, pgerr.Unsupported(`template field "%s" in input`, name)
		}
		if err != nil {
			return null, pgerr.New(pgerr.InvalidDatetimeFormat, `invalid value "%s" for "%s"`, rest[:min(len(rest), len(name))], template[at[4]:at[5]])
		}
		rest = rest[len(word):]
	}
	if pm != "" {
		got["hour"] = got["hour"]%12 + 12*int64(strings.Count(pm, "p"))
	}
	date, dateErr := makeDate(got["year"], got["month"], got["day"])
	clock, clockErr := makeTime(got["hour"], got["minute"], float64(got["second"]))
	if dateErr != nil || clockErr != nil {
		return null, pgerr.New(pgerr.DatetimeFieldOverflow, `date/time field value out of range: "%s"`, text)
	} else if c.Result == types.Date {
		return types.NewInt(date), nil
	}
	ts, err := datetime.FromLocal(date*datetime.Day+clock, c.zone(c.Result))
	return types.NewInt(ts), err
}

var numberTemplate = regexp.MustCompile(`^(FM)?([09,]*)(?:(\.)([09]*))?$`)

func formatNumber(c *Call, v value, template string) (string, error) {
	m := numberTemplate.FindStringSubmatch(strings.NewReplacer("G", ",", "D", ".").Replace(upper(template)))
	x, err := numeric.Parse(c.text(0, v))
	if m == nil || x.Form != numeric.Finite {
		return "", pgerr.Unsupported(`formatting %s with the template "%s"`, x, template)
	}
	x = x.Round(len(m[4]))
	whole, fraction, _ := strings.Cut(x.Abs().String(), ".")
	if whole == "0" && m[4] != "" {
		whole = ""
	}
	sign := [...]string{"-", " ", " "}[x.Sign()+1]
	if len(whole) > len(m[2])-strings.Count(m[2], ",") {
		return strings.TrimPrefix(sign, " "[:len(m[1])/2]) + strings.NewReplacer("9", "#", "0", "#").Replace(m[2]+m[3]+m[4]), err
	}
	out, start := []byte(m[2]), len(m[2])
	for ; start > 0 && (whole != "" || strings.Contains(m[2][:start], "0")); start-- {
		if out[start-1] != ',' {
			out[start-1], whole = cmp.Or(whole, "0")[max(len(whole)-1, 0)], whole[:max(len(whole)-1, 0)]
		}
	}
	if m[1] == "" {
		return strings.Repeat(" ", start) + sign + string(out[start:]) + m[3][:min(len(m[4]), 1)] + fraction, err
	}
	fraction = fraction[:max(len(strings.TrimRight(fraction, "0")), len(strings.TrimRight(m[4], "9")))]
	if start == len(out) && fraction == "" {
		sign += "0"
	}
	return strings.TrimSpace(sign) + string(out[start:]) + m[3] + fraction, err
}

func init() {
	def(each("to_char($, text) text stable", "timestamp", "timestamptz"), with2(formatTime))
	def(each("to_char($, text) text stable", "int4", "int8", "float4", "float8", "numeric"), with2(formatNumber))
	def("to_char(interval, text) text stable", func(*Call, []value) (value, error) { return null, pgerr.Unsupported("to_char of an interval") })
	def("to_date(text, text) date stable; to_timestamp(text, text) timestamptz stable", with2(parseTime))
}
