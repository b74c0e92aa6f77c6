package datetime

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/txdb/txdb/sql/pgerr"
)

// Interval is a span of time. Its fields do not convert into each other,
// as months and days vary in length.
type Interval struct {
	Micros       int64
	Days, Months int32
}

// InfiniteInterval returns the infinity of the given sign.
func InfiniteInterval(sign int) Interval {
	if sign < 0 {
		return Interval{math.MinInt64, math.MinInt32, math.MinInt32}
	}
	return Interval{math.MaxInt64, math.MaxInt32, math.MaxInt32}
}

// Infinite returns 1 or -1 for the infinities, and otherwise 0.
func (iv Interval) Infinite() int {
	switch iv {
	case InfiniteInterval(1):
		return 1
	case InfiniteInterval(-1):
		return -1
	}
	return 0
}

// Span returns the length by which intervals sort: whole days, at 30 to the
// month and 24 hours to the day, and a remainder that is never negative.
func (iv Interval) Span() (days, micros int64) {
	days, micros = floorDiv(iv.Micros, Day)
	return days + int64(iv.Days) + 30*int64(iv.Months), micros
}

var unitAliases = map[string]string{
	"us": "microsecond", "usec": "microsecond", "ms": "millisecond", "msec": "millisecond", "s": "second", "sec": "second",
	"m": "minute", "min": "minute", "h": "hour", "hr": "hour", "d": "day", "w": "week", "mon": "month", "qtr": "quarter",
	"y": "year", "yr": "year", "dec": "decade", "c": "century", "centurie": "century", "mil": "millennium", "millennia": "millennium",
	"usecond": "microsecond", "msecond": "millisecond", "microsecon": "microsecond", "millisecon": "millisecond", "cent": "century",
	"timezone_h": "timezone_hour", "timezone_m": "timezone_minute", "j": "julian", "jd": "julian",
}

// Units gives the length of each unit of time.
var Units = map[string]Interval{
	"microsecond": {Micros: 1}, "millisecond": {Micros: 1000}, "second": {Micros: Second}, "minute": {Micros: Minute},
	"hour": {Micros: Hour}, "day": {Days: 1}, "week": {Days: 7}, "month": {Months: 1}, "quarter": {Months: 3},
	"year": {Months: 12}, "decade": {Months: 120}, "century": {Months: 1200}, "millennium": {Months: 12000},
}

// UnitName returns the singular, unabbreviated name of a unit.
func UnitName(word string) string {
	word = strings.ToLower(word)
	if strings.HasPrefix(word, "microsecon") || strings.HasPrefix(word, "millisecon") {
		word = word[:10] // PostgreSQL compares no further
	}
	if _, ok := unitAliases[word]; !ok {
		word = strings.TrimSuffix(word, "s")
	}
	if name, ok := unitAliases[word]; ok {
		return name
	}
	return word
}

// MakeInterval returns a finite interval, if its fields fit.
func MakeInterval(months, days, micros int64) (Interval, error) {
	iv := Interval{micros, int32(days), int32(months)}
	if int64(iv.Days) != days || int64(iv.Months) != months || iv.Infinite() != 0 {
		return iv, ErrRange("interval")
	}
	return iv, nil
}

// Add returns iv + other.
func (iv Interval) Add(other Interval) (Interval, error) {
	a := iv.Infinite()
	b := other.Infinite()
	micros := iv.Micros + other.Micros
	if a+b != 0 {
		return InfiniteInterval(a + b), nil
	}
	if a != 0 || (micros > iv.Micros) != (other.Micros > 0) {
		return iv, ErrRange("interval")
	}
	return MakeInterval(int64(iv.Months)+int64(other.Months), int64(iv.Days)+int64(other.Days), micros)
}

// Neg returns -iv.
func (iv Interval) Neg() (Interval, error) {
	if iv.Infinite() != 0 {
		return InfiniteInterval(-iv.Infinite()), nil
	}
	if iv.Micros == math.MinInt64 {
		return iv, ErrRange("interval")
	}
	return MakeInterval(-int64(iv.Months), -int64(iv.Days), -iv.Micros)
}

// Sub returns iv - other.
func (iv Interval) Sub(other Interval) (Interval, error) {
	a := iv.Infinite()
	b := other.Infinite()
	micros := iv.Micros - other.Micros
	if a != b {
		return InfiniteInterval(a - b), nil
	}
	if a != 0 || (micros < iv.Micros) != (other.Micros > 0) {
		return iv, ErrRange("interval")
	}
	return MakeInterval(int64(iv.Months)-int64(other.Months), int64(iv.Days)-int64(other.Days), micros)
}

// Mul returns iv * f.
func (iv Interval) Mul(f float64) (Interval, error) {
	return iv.scale(func(x float64) float64 { return x * f })
}

// Div returns iv / f.
func (iv Interval) Div(f float64) (Interval, error) {
	if f == 0 {
		return iv, pgerr.New(pgerr.DivisionByZero, "division by zero")
	}
	return iv.scale(func(x float64) float64 { return x / f })
}

// scale multiplies or divides each field. A fraction of a month carries into the days, and one of a day into the time.
func (iv Interval) scale(by func(float64) float64) (Interval, error) {
	if iv.Infinite() != 0 || math.IsInf(by(1), 0) {
		days, micros := iv.Span()
		length := by(infinityOr(iv, float64(days)*float64(Day)+float64(micros)))
		if math.IsNaN(length) {
			return iv, ErrRange("interval")
		}
		return InfiniteInterval(int(math.Copysign(1, length))), nil
	}
	round := func(x float64) float64 { return math.RoundToEven(x*1e6) / 1e6 }
	months, monthFraction := math.Modf(by(float64(iv.Months)))
	days, dayFraction := math.Modf(by(float64(iv.Days)))
	spilledDays, spilledFraction := math.Modf(round(monthFraction * 30))
	seconds := round((dayFraction + spilledFraction) * secondsPerDay)
	days += spilledDays + math.Trunc(seconds/secondsPerDay)
	micros := math.RoundToEven(by(float64(iv.Micros)) + math.Mod(seconds, secondsPerDay)*1e6)
	if largest := max(math.Abs(months), math.Abs(days), math.Abs(micros)); largest >= 1<<63 || math.IsNaN(largest) {
		return iv, ErrRange("interval")
	}
	return MakeInterval(int64(months), int64(days), int64(micros))
}

// infinityOr returns the infinite float of iv's sign if iv is infinite, and otherwise finite.
func infinityOr(iv Interval, finite float64) float64 {
	if iv.Infinite() != 0 {
		return math.Inf(iv.Infinite())
	}
	return finite
}

// AddTo returns ts + iv. Months and days move the calendar of the zone.
func (iv Interval) AddTo(ts int64, zone *time.Location) (_ int64, err error) {
	if iv.Infinite() != 0 && ts == ^iv.Micros { // the opposite infinity
		return 0, ErrRange("timestamp")
	} else if iv.Infinite() != 0 {
		return iv.Micros, nil
	} else if IsInfinite(ts) {
		return ts, nil
	}
	if iv.Months != 0 || iv.Days != 0 {
		date, clock := Split(ToLocal(ts, zone))
		year, month, day := Civil(date)
		month += int(iv.Months)
		day = min(day, DaysInMonth(year, month))
		local, ok := Join(DateOf(year, month, day)+int64(iv.Days), clock)
		ts, err = FromLocal(local, zone)
		if err != nil || !ok {
			return 0, ErrRange("timestamp")
		}
	}
	sum := ts + iv.Micros
	if fits := (sum > ts) == (iv.Micros > 0); !fits {
		return 0, ErrRange("timestamp")
	}
	return checkTimestamp(sum)
}

// Between returns a - b in days and time.
func Between(a, b int64) (Interval, error) {
	switch d := a - b; {
	case IsInfinite(a) && a != b:
		return InfiniteInterval(cmp.Compare(a, 0)), nil
	case IsInfinite(b) && a != b:
		return InfiniteInterval(-cmp.Compare(b, 0)), nil
	case IsInfinite(a) || (d < a) != (b > 0):
		return Interval{}, ErrRange("interval")
	default:
		return MakeInterval(0, d/Day, d%Day)
	}
}

// Seconds returns the interval's length. A month counts as 30 days, as in extract(epoch ...).
func (iv Interval) Seconds() float64 {
	return (float64(iv.Months)*30+float64(iv.Days))*secondsPerDay + float64(iv.Micros)/1e6
}

// Duration converts seconds, and saturates at about a century either way.
func Duration(seconds float64) time.Duration {
	const century = 100 * 365 * secondsPerDay
	return time.Duration(max(-century, min(seconds, century)) * float64(time.Second))
}

// SecondsBetween returns how long after from the timestamp is. It does not overflow at infinity.
func SecondsBetween(from time.Time, timestamp int64) float64 {
	return (float64(timestamp) - float64(FromTime(from))) / 1e6
}
