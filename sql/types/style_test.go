package types

import "testing"

func TestStylesReadBack(t *testing.T) {
	for _, c := range []struct {
		typ                                   *Type
		dates, intervals, zone, input, output string
	}{
		{Interval, "ISO", "sql_standard", "UTC", "-1 day -02:03:04", "-1 2:03:04"},
		{Interval, "ISO", "iso_8601", "UTC", "1 year -2 days 0.5 s", "P1Y-2DT0.5S"},
		{Interval, "ISO", "postgres_verbose", "UTC", "-1 year 2 days", "@ 1 year -2 days ago"},
		{Date, "German", "postgres", "UTC", "2020-03-04", "04.03.2020"},
		{Timestamptz, "SQL, DMY", "postgres", "Europe/Paris", "2020-06-04 12:00Z", "04/06/2020 14:00:00 CEST"},
		{Timestamptz, "Postgres, MDY", "postgres", "PST8PDT", "2020-01-04 12:00Z", "Sat Jan 04 04:00:00 2020 PST"},
		{Timestamptz, "ISO", "postgres", "5.5", "2020-01-04 12:00Z", "2020-01-04 17:30:00+05:30"},
	} {
		s, v := DefaultStyle(), mustParse(t, c.typ, c.input)
		_, dateErr := s.SetDateStyle(c.dates)
		_, intervalErr := s.SetIntervalStyle(c.intervals)
		if _, err := s.SetTimeZone(c.zone); err != nil || dateErr != nil || intervalErr != nil {
			t.Fatal(err, dateErr, intervalErr)
		}
		back, err := c.typ.Parse(s, c.output)
		if got := c.typ.Text(s, v); got != c.output || err != nil || c.typ.Compare(back, v) != 0 {
			t.Errorf("%s prints as %s, want %s and to read back (%v)", c.input, got, c.output, err)
		}
	}
}
