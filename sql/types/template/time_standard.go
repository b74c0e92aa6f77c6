package template

import (
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/types/datetime"
)

// Standard is a template for dates and times under the SQL standard's rules, which jsonpath follows.
// The input must match its literal text exactly, and neither may end before the other.
type Standard struct {
	items Time
	// Which kinds of field it has.
	Dated, Timed, Zoned bool
}

var (
	zoneFields  = strings.Fields("TZ TZH TZM OF")
	clockFields = strings.Fields("AM PM A.M. P.M. HH HH12 HH24 MI SS SSSS SSSSS MS US FF1 FF2 FF3 FF4 FF5 FF6")
)

// NewStandard reads a template.
func NewStandard(template string) (*Standard, error) {
	t := &Standard{items: NewTime(template)}
	for _, it := range t.items {
		switch {
		case it.name == "" && !it.quoted && !strings.Contains("-./,':; ", it.written):
			return nil, errFormat(`invalid datetime format separator: "%s"`, it.written)
		case slices.Contains(zoneFields, it.name):
			t.Zoned = true
		case slices.Contains(clockFields, it.name):
			t.Timed = true
		case it.name != "" && it.name != "FX":
			t.Dated = true
		}
	}
	return t, nil
}

// Read reads a date and time. It has a Zone if the template is Zoned.
func (t *Standard) Read(s *datetime.Settings, text string) (none datetime.Input, err error) {
	r := &timeReader{settings: s, text: text, rest: text}
	for i, it := range t.items {
		switch {
		case r.rest == "":
			err = errFormat("input string is too short for datetime format")
		case it.name != "":
			err = r.field(it, t.items.isDelimited(i))
		case strings.HasPrefix(r.rest, it.written):
			r.rest = r.rest[len(it.written):]
		case it.quoted:
			err = errFormat(`unmatched format character "%s"`, it.written)
		default:
			err = errFormat(`unmatched format separator "%s"`, it.written)
		}
		if err != nil {
			return none, err
		}
	}
	if strings.TrimLeft(r.rest, blanks) != "" {
		return none, errFormat("trailing characters remain in input string after datetime format")
	}
	return r.result()
}
