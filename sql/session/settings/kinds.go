package settings

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

// Kind is the set of values that a setting takes.
type Kind struct {
	Type     string // as in pg_settings.vartype
	Unit     string
	Min, Max float64
	Choices  []string
}

var (
	boolean      = Kind{Type: "bool"}
	text         = Kind{Type: "string"}
	cost         = Kind{Type: "real", Max: math.MaxFloat64}
	milliseconds = Kind{Type: "integer", Unit: "ms", Max: math.MaxInt32}
)

func integer(least, most float64) Kind { return Kind{Type: "integer", Min: least, Max: most} }
func oneOf(choices ...string) Kind     { return Kind{Type: "enum", Choices: choices} }

func memory(unit string, least float64) Kind {
	return Kind{Type: "integer", Unit: unit, Min: least, Max: math.MaxInt32}
}

type unit struct {
	name string
	size float64
}

// units lists, largest first, the multiples of each unit that values are kept in.
var units = map[string][]unit{
	"B":   {{"TB", 1 << 40}, {"GB", 1 << 30}, {"MB", 1 << 20}, {"kB", 1 << 10}, {"B", 1}},
	"ms":  {{"d", 864e5}, {"h", 36e5}, {"min", 6e4}, {"s", 1e3}, {"ms", 1}, {"us", 1e-3}},
	"s":   {{"d", 86400}, {"h", 3600}, {"min", 60}, {"s", 1}, {"ms", 1e-3}, {"us", 1e-6}},
	"MB":  {{"TB", 1 << 20}, {"GB", 1 << 10}, {"MB", 1}, {"kB", 1.0 / (1 << 10)}, {"B", 1.0 / (1 << 20)}},
	"kB":  {{"TB", 1 << 30}, {"GB", 1 << 20}, {"MB", 1 << 10}, {"kB", 1}, {"B", 1.0 / (1 << 10)}},
	"8kB": {{"TB", 1 << 27}, {"GB", 1 << 17}, {"MB", 1 << 7}, {"kB", 1.0 / 8}, {"B", 1.0 / (8 << 10)}},
}

func invalidValue(name, text string) *pgerr.Error {
	return pgerr.New(pgerr.InvalidParameterValue, `invalid value for parameter "%s": "%s"`, name, text)
}

func (k *Kind) parse(name, text string) (value, error) {
	switch k.Type {
	case "bool":
		if canonical := parseBool(text); canonical != "" {
			return value{text: canonical}, nil
		}
		return value{}, pgerr.New(pgerr.InvalidParameterValue, `parameter "%s" requires a Boolean value`, name)
	case "enum":
		for _, spelling := range []string{strings.ToLower(text), parseBool(text)} {
			if slices.Contains(k.Choices, spelling) {
				return value{text: spelling}, nil
			}
		}
		return value{}, invalidValue(name, text).WithHint("Available values: %s.", strings.Join(k.Choices, ", "))
	case "integer", "real":
		return k.parseNumber(name, text)
	}
	return value{text: text}, nil
}

// parseBool returns "on", "off", or "" if text is neither.
func parseBool(text string) string {
	text = strings.ToLower(text)
	switch {
	case text == "":
	case text == "on" || text == "1" || strings.HasPrefix("true", text) || strings.HasPrefix("yes", text):
		return "on"
	case text == "off" || text == "of" || text == "0" || strings.HasPrefix("false", text) || strings.HasPrefix("no", text):
		return "off"
	}
	return ""
}

var quantity = regexp.MustCompile(`^\s*([-+]?[\d.]+(?:[eE][-+]?\d+)?)\s*(\pL*)\s*$`)

func (k *Kind) parseNumber(name, text string) (value, error) {
	parts := quantity.FindStringSubmatch(text)
	if parts == nil {
		return value{}, invalidValue(name, text)
	}
	n, err := strconv.ParseFloat(parts[1], 64)
	if err != nil || parts[2] != "" && k.Unit == "" {
		return value{}, invalidValue(name, text)
	}
	multiples := units[k.Unit]
	if parts[2] != "" {
		i := slices.IndexFunc(multiples, func(u unit) bool { return u.name == parts[2] })
		if i < 0 {
			var names []string
			for _, u := range slices.Backward(multiples) {
				names = append(names, strconv.Quote(u.name))
			}
			last := len(names) - 1
			return value{}, invalidValue(name, text).
				WithHint("Valid units for this parameter are %s, and %s.", strings.Join(names[:last], ", "), names[last])
		}
		n *= multiples[i].size
	}
	if k.Type == "integer" {
		n = math.RoundToEven(n)
	}
	if n < k.Min || n > k.Max {
		show := func(n float64) string { return strings.TrimSpace(formatNumber(n) + " " + k.Unit) }
		return value{}, pgerr.New(pgerr.InvalidParameterValue, `%s is outside the valid range for parameter "%s" (%s .. %s)`,
			show(n), name, show(k.Min), show(k.Max))
	}
	for _, u := range multiples {
		if n > 0 && math.Mod(n, u.size) == 0 {
			return value{text: formatNumber(n/u.size) + u.name, number: n}, nil
		}
	}
	return value{text: formatNumber(n), number: n}, nil
}

func formatNumber(n float64) string { return strconv.FormatFloat(n, 'g', 15, 64) }

// Range returns the bounds of a numeric kind.
func (k *Kind) Range() (least, most string, ok bool) {
	return formatNumber(k.Min), formatNumber(k.Max), k.Max > 0
}

// extraChecks applies a list of PL/pgSQL's extra checks, and notes in a flag whether it has any.
func extraChecks(field func(*Values) *bool) func(*Values, *value) error {
	return func(v *Values, x *value) error {
		list := strings.ToLower(x.text)
		*field(v) = list != "none"
		if list == "none" || list == "all" {
			return nil
		}
		for name := range strings.SplitSeq(list, ",") {
			if !slices.Contains([]string{"shadowed_variables", "strict_multi_assignment", "too_many_rows"}, strings.TrimSpace(name)) {
				return pgerr.New(pgerr.InvalidParameterValue, `unrecognized check "%s"`, strings.TrimSpace(name))
			}
		}
		return nil
	}
}
