package jsonpath

import (
	"cmp"
	"strings"
	"time"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/datetime"
	"github.com/txdb/txdb/sql/types/json"
)

// TimeKind is the SQL type of a Time. Among those with a date, and among those without, a later one holds more.
type TimeKind int

// The kinds.
const (
	Date TimeKind = iota
	Timestamp
	ZonedTimestamp
	Clock
	ZonedClock
)

func (k TimeKind) String() string {
	return [...]string{
		"date", "timestamp without time zone", "timestamp with time zone", "time without time zone", "time with time zone",
	}[k]
}

func (k TimeKind) shortName() string {
	return [...]string{"date", "timestamp", "timestamptz", "time", "timetz"}[k]
}

func (k TimeKind) hasDate() bool { return k < Clock }

func (k TimeKind) hasZone() bool { return k == ZonedTimestamp || k == ZonedClock }

// Time is a date or time.
type Time struct {
	Kind TimeKind
	// Value is the integer that the SQL type holds.
	Value int64
	// offset is the seconds east at which a ZonedTimestamp is printed.
	offset int64
}

// Item returns t as an item.
func (t Time) Item() Item { return Item{JSON: json.NewString(t.iso()), Time: &t} }

// iso prints t as XML Schema does.
func (t Time) iso() string {
	settings := datetime.Settings{DateStyle: datetime.ISO}
	var buf []byte
	switch t.Kind {
	case Clock:
		buf = datetime.AppendClock(nil, t.Value)
	case ZonedClock:
		buf = datetime.ZonedClock(t.Value).Append(nil)
	case ZonedTimestamp:
		buf = settings.Append(nil, t.Value, true, time.FixedZone("", int(t.offset)))
	default:
		buf = settings.Append(nil, t.Value, t.Kind == Timestamp, nil)
	}
	text, bc := strings.CutSuffix(string(buf), " BC")
	text = strings.Replace(text, " ", "T", 1)
	if t.Kind.hasZone() && strings.ContainsAny(text[len(text)-3:], "+-") {
		text += ":00"
	}
	if bc {
		text += " BC"
	}
	return text
}

// requireZone raises an error unless the query may use the session's time zone.
func (r *run) requireZone(from, to TimeKind) {
	if !r.UsesZone {
		pgerr.Raise(pgerr.New(pgerr.FeatureNotSupported, "cannot convert value from %s to %s without time zone usage",
			from.shortName(), to.shortName()).WithHint("Use *_tz() function for time zone support."))
	}
}

// castable reports whether SQL casts one kind to another.
func castable(from, to TimeKind) bool {
	return from.hasDate() == to.hasDate() || from == ZonedTimestamp || from == Timestamp && to == Clock
}

// cast converts between castable kinds. It fails only if the result is out of range.
func (r *run) cast(t Time, to TimeKind) (Time, error) {
	if t.Kind.hasZone() != to.hasZone() {
		r.requireZone(t.Kind, to)
	}
	zone := r.Settings.Zone
	local := t.Value
	switch {
	case t.Kind == to || datetime.IsInfinite(t.Value):
		t.Kind = to
		return t, nil
	case t.Kind == ZonedClock:
		clock, _ := datetime.ZonedClock(t.Value).Parts()
		return Time{Kind: Clock, Value: clock}, nil
	case t.Kind == Clock: // it takes the offset that it has today
		today, _ := datetime.Split(datetime.ToLocal(datetime.FromTime(r.Settings.Now()), zone))
		zoned, err := zonedTimestamp(today*datetime.Day+t.Value, zone)
		return Time{Kind: to, Value: int64(datetime.NewZonedClock(t.Value, zoned.offset))}, err
	case t.Kind == ZonedTimestamp:
		local = datetime.ToLocal(t.Value, zone)
	case t.Kind == Date:
		var ok bool
		local, ok = datetime.Join(t.Value, 0)
		if !ok {
			return Time{}, pgerr.New(pgerr.DatetimeFieldOverflow, "date out of range for timestamp")
		}
	}
	switch date, clock := datetime.Split(local); to {
	case Date:
		return Time{Kind: to, Value: date}, nil
	case Clock:
		return Time{Kind: to, Value: clock}, nil
	case ZonedClock:
		return Time{Kind: to, Value: int64(datetime.NewZonedClock(clock, (local-t.Value)/datetime.Second))}, nil
	case ZonedTimestamp:
		return zonedTimestamp(local, zone)
	}
	return Time{Kind: to, Value: local}, nil
}

func zonedTimestamp(local int64, zone *time.Location) (Time, error) {
	ts, err := datetime.FromLocal(local, zone)
	return Time{Kind: ZonedTimestamp, Value: ts, offset: (local - ts) / datetime.Second}, err
}

// compareTimes orders two dates or times. One with a date cannot be compared with one without.
func (r *run) compareTimes(a, b Time) (order int, ok bool) {
	if a.Kind.hasDate() != b.Kind.hasDate() {
		return 0, false
	}
	if a.Kind > b.Kind {
		order, ok = r.compareTimes(b, a)
		return -order, ok
	}
	widened, err := r.cast(a, b.Kind)
	switch {
	case err == nil:
		return cmp.Compare(widened.Value, b.Value), true
	case datetime.IsInfinite(b.Value):
		return cmp.Compare(0, b.Value), true
	}
	return cmp.Compare(a.Value, 0), true // a lies beyond one end of b's range
}

// rounded limits the digits of the seconds.
func (t Time) rounded(digits int) Time {
	if t.Kind == ZonedClock {
		clock, offset := datetime.ZonedClock(t.Value).Parts()
		t.Value = int64(datetime.NewZonedClock(datetime.RoundMicros(clock, digits), offset))
	} else {
		t.Value = datetime.RoundMicros(t.Value, digits)
	}
	return t
}
