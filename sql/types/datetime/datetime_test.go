package datetime

import (
	"cmp"
	"testing"
	"time"

	"github.com/txdb/txdb/sql/pgerr"
)

// The expected values in this file's tables are PostgreSQL 18's answers.

func TestTimestamps(t *testing.T) {
	for _, c := range []struct{ dateStyle, zone, input, want string }{
		{"ISO", "UTC", "January 8, 99 04:05:06.7 PM", "1999-01-08 16:05:06.7+00"},
		{"ISO, DMY", "UTC", "1/2/2003", "2003-02-01 00:00:00+00"},
		{"ISO", "UTC", "19990108T040506-08", "1999-01-08 12:05:06+00"},
		{"ISO", "UTC", "J2451187.5", "1999-01-08 12:00:00+00"},
		{"ISO", "UTC", "0044-03-15 BC", "0044-03-15 00:00:00+00 BC"},
		{"ISO", "America/New_York", "2018-03-11 02:30", "2018-03-11 03:30:00-04"},
		{"ISO", "America/New_York", "2018-11-04 01:30", "2018-11-04 01:30:00-05"},
		{"SQL, DMY", "Europe/Rome", "2001-07-03 04:05 PST", "03/07/2001 14:05:00 CEST"},
		{"Postgres", "Asia/Tokyo", "2001-02-03 04:05 Europe/Rome", "Sat Feb 03 12:05:00 2001 JST"},
		{"German", "UTC", "2001-02-03 04:05", "03.02.2001 04:05:00 UTC"},
		{"ISO", "UTC", "2001-02-29", "ERROR 22008"},
		{"ISO", "UTC", "2001-02-03 04:05+16", "ERROR 22009"},
		{"ISO", "UTC", "2001-02-03 04:05 06:07", "ERROR 22007"},
	} {
		s := &Settings{Now: time.Now}
		pgerr.Must(s.SetDateStyle(c.dateStyle))
		pgerr.Must(s.SetTimeZone(c.zone))
		text, err := reprintTimestamp(s, c.input)
		if got := outcome(text, err); got != c.want {
			t.Errorf("%s, %s, %s: got %q, want %q", c.dateStyle, c.zone, c.input, got, c.want)
		}
	}
}

func reprintTimestamp(s *Settings, text string) (string, error) {
	in, err := s.Parse(text, "timestamptz")
	if err != nil {
		return "", err
	}
	local, _ := Join(in.Date, in.Clock)
	ts, err := FromLocal(local, cmp.Or(in.Zone, s.Zone))
	return string(s.Append(nil, ts, true, s.Zone)), err
}

func TestIntervals(t *testing.T) {
	for _, c := range []struct{ style, input, want string }{
		{"postgres", "1.5 months", "1 mon 15 days"},
		{"postgres", "-1 day 2 hours", "-1 days +02:00:00"},
		{"postgres", "1 year 02:03:04.5 ago", "-1 years -02:03:04.5"},
		{"postgres", "P1Y2M3DT4H", "1 year 2 mons 3 days 04:00:00"},
		{"postgres", "-infinity", "-infinity"},
		{"postgres_verbose", "-1 day -1.5 seconds", "@ 1 day 1.5 secs ago"},
		{"sql_standard", "-1 2:03:04", "-1 2:03:04"},
		{"sql_standard", "1-2 3 days", "+1-2 +3 +0:00:00"},
		{"iso_8601", "14 months 90 minutes", "P1Y2MT1H30M"},
		{"postgres", "1 day 2 days", "ERROR 22007"},
		{"postgres", "3000000000 days", "ERROR 22015"},
	} {
		s := &Settings{}
		pgerr.Must(s.SetIntervalStyle(c.style))
		iv, err := s.ParseInterval(c.input, AllFields)
		text := string(s.AppendInterval(nil, iv))
		if got := outcome(text, err); got != c.want {
			t.Errorf("%s, %s: got %q, want %q", c.style, c.input, got, c.want)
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
