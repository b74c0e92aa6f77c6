package builtins

import (
	"cmp"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/datetime"
	"github.com/txdb/txdb/sql/types/numeric"
	"github.com/txdb/txdb/sql/types/template"
)

func registerToChar(r *function.Registry) {
	r.Scalar(each("to_char($, text) text stable", "timestamp", "timestamptz", "interval"), with2(formatTime))
	r.Scalar(each("to_char($, text) text stable", "int4", "int8", "float4", "float8", "numeric"), with2(formatNumber))
	r.Scalar("to_date(text, text) date stable; to_timestamp(text, text) timestamptz stable", with2(parseTime))
	r.Scalar("to_number(text, text) numeric stable", with2(toNumber))
}

func formatTime(c *function.Call, v value, source string) (value, error) {
	t, err := cached(c, source, timeTemplate)
	var text string
	switch from := c.ArgTypes[0]; {
	case err != nil || source == "":
		return null, err
	case from == types.Interval && v.Interval().Infinite() == 0:
		text, err = t.PrintInterval(v.Interval())
	case from == types.Interval || datetime.IsInfinite(v.Int()):
		return null, nil
	case from == types.Timestamp:
		text, err = t.Print(v.Int(), nil)
	default:
		text, err = t.Print(v.Int(), c.Env.Style().Zone)
	}
	return types.NewString(text), err
}

func timeTemplate(source string) (template.Time, error) { return template.NewTime(source), nil }

func formatNumber(c *function.Call, v value, source string) (string, error) {
	t, err := cached(c, source, template.NewNumber)
	if err != nil {
		return "", err
	}
	switch c.ArgTypes[0] {
	case types.Float4:
		return t.PrintFloat(v.Float(), float4Digits)
	case types.Float8:
		return t.PrintFloat(v.Float(), float8Digits)
	case types.Numeric:
		return t.Print(v.Numeric())
	}
	return t.Print(numeric.FromInt(v.Int()))
}

// parseTime is to_timestamp and to_date.
func parseTime(c *function.Call, text, source string) (int64, error) {
	t, err := cached(c, source, timeTemplate)
	if err != nil {
		return 0, err
	}
	settings := &c.Env.Style().Settings
	in, err := t.Read(settings, text)
	switch local, ok := datetime.Join(in.Date, in.Clock); {
	case err != nil:
		return 0, err
	case c.Result == types.Date && datetime.ValidDate(in.Date):
		return in.Date, nil
	case c.Result == types.Date:
		return 0, pgerr.New(pgerr.DatetimeFieldOverflow, `date out of range: "%s"`, text)
	case ok:
		return datetime.FromLocal(local, cmp.Or(in.Zone, settings.Zone))
	}
	return 0, datetime.ErrRange("timestamp")
}

func toNumber(c *function.Call, text, source string) (value, error) {
	t, err := cached(c, source, template.NewNumber)
	if err != nil || source == "" {
		return null, err
	}
	x, err := t.Read(text)
	return types.NewNumeric(x), err
}
