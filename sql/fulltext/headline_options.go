package fulltext

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

// HeadlineOptions are those of ts_headline.
type HeadlineOptions struct {
	StartSel, StopSel, FragmentDelimiter        string
	MinWords, MaxWords, ShortWord, MaxFragments int
	HighlightAll                                bool
}

// optionPattern matches a name and its value, either of which may be quoted.
var optionPattern = regexp.MustCompile(`(?s)^("(?:[^"]|"")*"|[^\s="][^\s=]*)\s*=\s*("(?:[^"]|"")*"|E?'(?:[^']|'')*'|[^\s'"][^\s,]*)`)

func unquote(s string) string {
	if strings.HasPrefix(s, "E'") && strings.HasSuffix(s[2:], "'") {
		s = s[1:]
	}
	switch s[0] {
	case '"':
		return strings.ReplaceAll(s[1:len(s)-1], `""`, `"`)
	case '\'':
		return strings.NewReplacer(`''`, `'`, `\\`, `\`).Replace(s[1 : len(s)-1])
	}
	return s
}

// ParseHeadlineOptions reads a list such as "MaxWords=10, MinWords=5".
func ParseHeadlineOptions(list string) (HeadlineOptions, error) {
	o := HeadlineOptions{StartSel: "<b>", StopSel: "</b>", FragmentDelimiter: " ... ", MinWords: 15, MaxWords: 35, ShortWord: 3}
	for rest := list; ; {
		rest = strings.TrimLeft(rest, ", \t\n\v\f\r")
		if rest == "" {
			return o, o.check()
		}
		match := optionPattern.FindStringSubmatch(rest)
		if match == nil {
			return o, pgerr.New(pgerr.SyntaxError, `invalid parameter list format: "%s"`, list)
		}
		if err := o.set(unquote(match[1]), unquote(match[2])); err != nil {
			return o, err
		}
		rest = rest[len(match[0]):]
	}
}

func (o *HeadlineOptions) set(name, value string) error {
	texts := map[string]*string{"startsel": &o.StartSel, "stopsel": &o.StopSel, "fragmentdelimiter": &o.FragmentDelimiter}
	numbers := map[string]*int{"minwords": &o.MinWords, "maxwords": &o.MaxWords, "shortword": &o.ShortWord, "maxfragments": &o.MaxFragments}
	switch key := strings.ToLower(name); {
	case texts[key] != nil:
		if len(value) >= 1<<15 {
			return pgerr.New(pgerr.InvalidParameterValue, `value for "%s" is too long`, name)
		}
		*texts[key] = value
	case numbers[key] != nil:
		n, err := strconv.ParseInt(strings.TrimSpace(value), 10, 32)
		if err != nil {
			return pgerr.New(pgerr.InvalidTextRepresentation, `invalid input syntax for type integer: "%s"`, value)
		}
		*numbers[key] = int(n)
	case key == "highlightall":
		o.HighlightAll = slices.Contains([]string{"1", "on", "true", "t", "y", "yes"}, strings.ToLower(value))
	default:
		return pgerr.New(pgerr.InvalidParameterValue, `unrecognized headline parameter: "%s"`, name)
	}
	return nil
}

func (o *HeadlineOptions) check() error {
	switch {
	case o.HighlightAll:
	case o.MinWords >= o.MaxWords:
		return pgerr.New(pgerr.InvalidParameterValue, "MinWords must be less than MaxWords")
	case o.MinWords <= 0:
		return pgerr.New(pgerr.InvalidParameterValue, "MinWords must be positive")
	case o.ShortWord < 0:
		return pgerr.New(pgerr.InvalidParameterValue, "ShortWord must be >= 0")
	case o.MaxFragments < 0:
		return pgerr.New(pgerr.InvalidParameterValue, "MaxFragments must be >= 0")
	}
	return nil
}
