package template

import (
	"testing"
	"time"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/datetime"
	"github.com/txdb/txdb/sql/types/numeric"
)

// The expected values in this file's tables are PostgreSQL 18's answers.

func TestPrintNumber(t *testing.T) {
	for _, c := range []struct{ x, template, want string }{
		{"-1234.5", "9G999D99", "-1,234.50"},
		{"0.5", "FM990.00", "0.50"},
		{"-12", "999PR", " <12>"},
		{"12", "S0999", "+0012"},
		{"22", "99th", " 22nd"},
		{"1234", "99", " ##"},
		{"1994", "FMRN", "MCMXCIV"},
		{"12345", "9.99EEEE", " 1.23e+04"},
		{"1.25", "9V99", " 125"},
		{"1", "9.9.9", "ERROR 42601"},
	} {
		var text string
		template, err := NewNumber(c.template)
		if err == nil {
			text, err = template.Print(pgerr.Must(numeric.Parse(c.x)))
		}
		if got := outcome(text, err); got != c.want {
			t.Errorf("%s, %s: got %q, want %q", c.x, c.template, got, c.want)
		}
	}
}

func TestReadNumber(t *testing.T) {
	for _, c := range []struct{ input, template, want string }{
		{"12,454.8-", "99G999D9S", "-12454.8"},
		{"<564>", "999PR", "-564"},
		{"XIV", "RN", "14"},
		{"IIII", "RN", "ERROR 22P02"},
	} {
		x, err := pgerr.Must(NewNumber(c.template)).Read(c.input)
		text := x.String()
		if got := outcome(text, err); got != c.want {
			t.Errorf("%s, %s: got %q, want %q", c.input, c.template, got, c.want)
		}
	}
}

func TestPrintTime(t *testing.T) {
	for _, c := range []struct{ template, want string }{
		{"FMDay, FMDDth FMMonth YYYY", "Saturday, 3rd February 2001"},
		{"Day|MON|dy", "Saturday |FEB|sat"},
		{"HH12:MI:SS.MS a.m. TZ", "04:05:06.789 p.m. UTC"},
		{"IYYY-IW-ID DDD Q J", "2001-05-6 034 1 2451944"},
		{`RM CC "YYYY" Y,YYY`, "II   21 YYYY 2,001"},
	} {
		ts := datetime.FromTime(time.Date(2001, 2, 3, 16, 5, 6, 789e6, time.UTC))
		text, err := NewTime(c.template).Print(ts, time.UTC)
		if got := outcome(text, err); got != c.want {
			t.Errorf("%s: got %q, want %q", c.template, got, c.want)
		}
	}
}

func TestReadTime(t *testing.T) {
	for _, c := range []struct{ input, template, want string }{
		{"05 Dec 2000", "DD Mon YYYY", "2000-12-05 00:00:00"},
		{"20010203 4:05 PM", "YYYYMMDD HH:MI AM", "2001-02-03 16:05:00"},
		{"69/1/2", "YY-MM-DD", "2069-01-02 00:00:00"},
		{"2006-42-4", "IYYY-IW-ID", "2006-10-19 00:00:00"},
		{"2001-02-30", "YYYY-MM-DD", "ERROR 22008"},
		{"2006-42", "YYYY-IW", "ERROR 22007"},
	} {
		settings := &datetime.Settings{Zone: time.UTC}
		in, err := NewTime(c.template).Read(settings, c.input)
		ts, _ := datetime.Join(in.Date, in.Clock)
		text := string(settings.Append(nil, ts, true, nil))
		if got := outcome(text, err); got != c.want {
			t.Errorf("%s, %s: got %q, want %q", c.input, c.template, got, c.want)
		}
	}
}

// outcome returns the text of a result, or the SQLSTATE of its error.
func outcome(text string, err error) string {
	if err != nil {
		return "ERROR " + string(pgerr.From(err).Code)
	}
	return text
}
