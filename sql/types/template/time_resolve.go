package template

import (
	"cmp"
	"time"

	"github.com/txdb/txdb/sql/types/datetime"
)

// This file turns the fields that a timeReader has read into a date and time.

func (r *timeReader) result() (in datetime.Input, err error) {
	values := r.values
	h := cmp.Or(values[hour], values[daySecond]/3600)
	m := cmp.Or(values[minute], values[daySecond]/60%60)
	s := cmp.Or(values[second], values[daySecond]%60)
	if r.twelveHours {
		if h < 1 || h > 12 {
			return in, errFormat(`hour "%d" is invalid for the 12-hour clock`, h).
				WithHint("Use the 24-hour clock, or give an hour between 1 and 12.")
		}
		h = h%12 + 12*values[pm]
	}
	micros := values[milli]*1000 + values[micro]
	in.Date, err = r.date()
	if err != nil {
		return in, err
	}
	if min(h, m, s, micros) < 0 || h > 23 || m > 59 || s > 59 || micros >= datetime.Second {
		return in, datetime.ErrField(r.text)
	}
	in.Clock = datetime.RoundMicros(h*datetime.Hour+m*datetime.Minute+s*datetime.Second+micros, cmp.Or(r.digits, 6))
	if r.offsetSign != 0 {
		if min(values[offsetHour], values[offsetMinute]) < 0 || values[offsetHour] > 15 || values[offsetMinute] > 59 {
			return in, datetime.ErrOffset(r.text)
		}
		in.Zone = time.FixedZone("", int(r.offsetSign*(values[offsetHour]*3600+values[offsetMinute]*60)))
	} else if r.abbreviation != nil {
		local, _ := datetime.Join(in.Date, in.Clock)
		in.Zone = r.abbreviation.Location(local)
	}
	return in, nil
}

func (r *timeReader) date() (int64, error) {
	values := r.values
	outOfRange := datetime.ErrField(r.text)
	y := int(r.fullYear())
	m := 1
	d := 1
	if y != int(int32(y)) || int64(int32(7*values[week])) != 7*values[week] {
		return 0, outOfRange
	}
	switch {
	case values[week] != 0 && r.iso:
		sinceMonday := either(values[weekday] == 0, 0, (values[weekday]+5)%7)
		y, m, d = datetime.Civil(datetime.ISOWeekStart(y, int(values[week])) + sinceMonday)
	case values[week] != 0:
		values[yearDay] = 7*values[week] - 6
	case values[julian] != 0:
		y, m, d = datetime.Civil(values[julian] - datetime.JulianEpoch)
	}
	if values[weekOfMonth] != 0 {
		values[day] = 7*values[weekOfMonth] - 6
	}
	m = cmp.Or(int(values[month]), m)
	d = cmp.Or(int(values[day]), d)
	if n := values[yearDay]; n != 0 && (m <= 1 || d <= 1) {
		date := datetime.DateOf(y, 1, int(n))
		sameYear, dayMonth, dayDay := datetime.Civil(date)
		switch {
		case y == 0 && values[bc] == 0:
			return 0, errFormat("cannot calculate day of year without year information")
		case r.iso:
			return datetime.ISOWeekStart(y, 1) + n - 1, nil
		case sameYear != y:
			return 0, outOfRange
		}
		m = either(m <= 1, dayMonth, m)
		d = either(d <= 1, dayDay, d)
	}
	if m < 1 || m > 12 || d < 1 || d > datetime.DaysInMonth(y, m) {
		return 0, outOfRange
	}
	return datetime.DateOf(y, m, d), nil
}

// fullYear returns the year, in which 0 is 1 BC.
func (r *timeReader) fullYear() int64 {
	y := r.values[year]
	c := r.values[century]
	sign := 1 - 2*r.values[bc]
	if c == 0 || y != 0 && r.yearWidth > 2 {
		y *= sign
		return either(y < 0, y+1, y)
	}
	// The year within its century, from 1 to 100. A century alone stands for its first year.
	within := either(y == 0, either[int64](c*sign < 0, 100, 1), (y+99)%100+1)
	c *= sign
	if c > 0 {
		return (c-1)*100 + within
	}
	return (c+1)*100 - within + 1
}
