package builtins

import (
	"cmp"
	"strings"

	"github.com/txdb/txdb/sql/builtins/template"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/datetime"
	"github.com/txdb/txdb/sql/types/numeric"
)

// maxTemplate is the most bytes in a template.
const maxTemplate = 1 << 20

type cacheEntry[T any] struct {
	source   string
	compiled T
}

// cached compiles a pattern once for as long as a call site keeps getting it.
func cached[T any](c *function.Call, source string, compile func(string) (T, error)) (T, error) {
	if entry, ok := c.Cache.(*cacheEntry[T]); ok && entry.source == source {
		return entry.compiled, nil
	} else if len(source) > maxTemplate {
		return *new(T), pgerr.New(pgerr.ProgramLimitExceeded, "a pattern or template may have at most %d bytes", maxTemplate)
	}
	source = strings.Clone(source) // the cache outlives the row
	compiled, err := compile(source)
	if err == nil {
		c.Cache = &cacheEntry[T]{source, compiled}
	}
	return compiled, err
}

func timeTemplate(source string) (template.Time, error) { return template.NewTime(source), nil }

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

func formatNumber(c *function.Call, v value, source string) (string, error) {
	t, err := cached(c, source, template.NewNumber)
	if err != nil {
		return "", err
	}
	switch c.ArgTypes[0] {
	case types.Float4:
		return t.PrintFloat(v.Float(), 6)
	case types.Float8:
		return t.PrintFloat(v.Float(), 15)
	case types.Numeric:
		return t.Print(v.Numeric())
	}
	return t.Print(numeric.FromInt(v.Int()))
}

func registerFormatting(r *function.Registry) {
	r.Scalar(each("to_char($, text) text stable", "timestamp", "timestamptz", "interval"), with2(formatTime))
	r.Scalar(each("to_char($, text) text stable", "int4", "int8", "float4", "float8", "numeric"), with2(formatNumber))
	r.Scalar("to_date(text, text) date stable; to_timestamp(text, text) timestamptz stable", with2(parseTime))
	r.Scalar("to_number(text, text) numeric stable", with2(func(c *function.Call, text, source string) (value, error) {
		t, err := cached(c, source, template.NewNumber)
		if err != nil || source == "" {
			return null, err
		}
		x, err := t.Read(text)
		return types.NewNumeric(x), err
	}))
}
