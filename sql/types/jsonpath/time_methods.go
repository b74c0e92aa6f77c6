package jsonpath

import (
	"sync"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/datetime"
	"github.com/txdb/txdb/sql/types/json"
	"github.com/txdb/txdb/sql/types/template"
)

// timeMethods gives the result of each method that converts to one kind of Time.
var timeMethods = map[string]TimeKind{
	"date": Date, "time": Clock, "time_tz": ZonedClock, "timestamp": Timestamp, "timestamp_tz": ZonedTimestamp,
}

// isoTemplates returns the forms that are recognized without a template.
var isoTemplates = sync.OnceValue(func() []*template.Standard {
	const date = "YYYY-MM-DD"
	templates := []*template.Standard{pgerr.Must(template.NewStandard(date))}
	for _, prefix := range []string{"", date + " ", date + `"T"`} {
		for _, suffix := range []string{".USTZ", "TZ", ".US", ""} {
			templates = append(templates, pgerr.Must(template.NewStandard(prefix+"HH24:MI:SS"+suffix)))
		}
	}
	return templates
})

const maxSecondDigits = 6

// toTime applies .datetime() or one of timeMethods.
func (r *run) toTime(n *node, it Item) (Item, error) {
	if !it.is(json.String) {
		return Item{}, errTimeArgument("jsonpath item method .%s() can only be applied to a string", n.text)
	}
	text := it.JSON.Text()
	if n.text == "datetime" && len(n.args) > 1 {
		t, err := r.readTime(n.compiledTemplate(), text)
		return t.Item(), err
	}
	digits := maxSecondDigits
	if len(n.args) > 1 {
		written, ok := toInt32(n.args[1].value.Number())
		if !ok {
			return Item{}, errTimeArgument("time precision of jsonpath item method .%s() is out of range for type integer", n.text)
		}
		digits = min(digits, written)
	}
	t, ok := r.readISO(text)
	kind, converts := timeMethods[n.text]
	if !ok || converts && !castable(t.Kind, kind) {
		err := errTimeArgument(`%s format is not recognized: "%s"`, n.text, text)
		if !converts {
			err.Hint = "Use a datetime template argument to specify the input data format."
		}
		return Item{}, err
	}
	if converts {
		t = pgerr.Must(r.cast(t, kind)).rounded(digits)
	}
	return t.Item(), nil
}

func errTimeArgument(format string, args ...any) *pgerr.Error {
	return pgerr.New(pgerr.InvalidArgumentForSQLJSONDatetimeFunction, format, args...)
}

// compiledTemplate returns the argument of .datetime().
func (n *node) compiledTemplate() *template.Standard {
	if n.template == nil {
		n.template = pgerr.Must(template.NewStandard(n.args[1].value.Text()))
	}
	return n.template
}

func (r *run) readISO(text string) (Time, bool) {
	for _, form := range isoTemplates() {
		if t, err := r.readTime(form, text); err == nil {
			return t, true
		}
	}
	return Time{}, false
}

// readTime reads a Time of the kind that the template's fields make up.
func (r *run) readTime(form *template.Standard, text string) (Time, error) {
	in, err := form.Read(r.Settings, text)
	if err != nil {
		return Time{}, err
	}
	local, inRange := datetime.Join(in.Date, in.Clock)
	switch {
	case !form.Timed && !form.Dated:
		return Time{}, pgerr.New(pgerr.InvalidDatetimeFormat, "datetime format is not dated and not timed")
	case !form.Timed && form.Zoned:
		return Time{}, pgerr.New(pgerr.InvalidDatetimeFormat, "datetime format is zoned but not timed")
	case !form.Timed && !datetime.ValidDate(in.Date):
		return Time{}, pgerr.New(pgerr.DatetimeFieldOverflow, `date out of range: "%s"`, text)
	case !form.Timed:
		return Time{Kind: Date, Value: in.Date}, nil
	case !inRange || !datetime.ValidTimestamp(local):
		return Time{}, datetime.ErrRange("timestamp")
	case !form.Zoned && form.Dated:
		return Time{Kind: Timestamp, Value: local}, nil
	case !form.Zoned:
		return Time{Kind: Clock, Value: in.Clock}, nil
	}
	t, err := zonedTimestamp(local, in.Zone)
	if !form.Dated {
		t = Time{Kind: ZonedClock, Value: int64(datetime.NewZonedClock(in.Clock, t.offset))}
	}
	return t, err
}
