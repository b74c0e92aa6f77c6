package types

import (
	"cmp"
	"encoding/binary"
	"math"
	"strings"
	"time"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/datetime"
)

var dateCodec = codec{parse: parseDate, print: printDate, receive: receiveDate, send: sendDate}

func parseDate(_ *Type, s *Style, text string) (Value, error) {
	in, err := s.Parse(text, "date")
	if err == nil && !datetime.IsInfinite(in.Date) && !datetime.ValidDate(in.Date) {
		err = pgerr.New(pgerr.DatetimeFieldOverflow, `date out of range: "%s"`, text)
	}
	return NewInt(in.Date), err
}

func printDate(_ *Type, s *Style, buf []byte, v Value) []byte {
	return s.Append(buf, v.n, false, nil)
}

func receiveDate(t *Type, s *Style, data []byte) (Value, error) {
	v, err := receiveInt(t, s, data)
	switch {
	case v.n == math.MaxInt32:
		v.n = datetime.Infinity
	case v.n == math.MinInt32:
		v.n = datetime.NegInfinity
	case !datetime.ValidDate(v.n):
		err = datetime.ErrRange("date")
	}
	return v, err
}

func sendDate(t *Type, s *Style, buf []byte, v Value) []byte {
	return sendInt(t, s, buf, NewInt(min(max(v.n, math.MinInt32), math.MaxInt32)))
}

var timeCodec = codec{parse: parseTime, print: printTime, receive: receiveTime, send: sendInt}

func parseTime(_ *Type, s *Style, text string) (Value, error) {
	in, err := s.ParseClock(text, "time")
	return NewInt(in.Clock), err
}

func printTime(_ *Type, _ *Style, buf []byte, v Value) []byte {
	return datetime.AppendClock(buf, v.n)
}

func receiveTime(t *Type, s *Style, data []byte) (Value, error) {
	v, err := receiveInt(t, s, data)
	if v.n < 0 || v.n > datetime.Day {
		err = datetime.ErrRange("time")
	}
	return v, err
}

var zonedTimeCodec = codec{parse: parseTimetz, print: printTimetz, receive: receiveTimetz, send: sendTimetz}

func parseTimetz(t *Type, s *Style, text string) (Value, error) {
	in, err := s.ParseClock(text, t.sqlName)
	if err != nil {
		return Null, err
	}
	local, _ := datetime.Join(in.Date, in.Clock)
	ts, err := datetime.FromLocal(local, cmp.Or(in.Zone, s.Zone))
	if err != nil {
		return Null, err
	}
	return NewZonedTime(in.Clock, (local-ts)/datetime.Second)
}

func printTimetz(_ *Type, _ *Style, buf []byte, v Value) []byte {
	return datetime.ZonedClock(v.n).Append(buf)
}

func receiveTimetz(t *Type, s *Style, data []byte) (Value, error) {
	if err := checkBinarySize(t, data); err != nil {
		return Null, err
	}
	clock, err := Time.ParseBinary(s, data[:8])
	if err != nil {
		return Null, err
	}
	return NewZonedTime(clock.n, -readSigned(data[8:]))
}

func sendTimetz(_ *Type, _ *Style, buf []byte, v Value) []byte {
	clock, offset := datetime.ZonedClock(v.n).Parts()
	return appendUint32s(binary.BigEndian.AppendUint64(buf, uint64(clock)), uint32(-offset))
}

// NewZonedTime returns the timetz of a time of day and its seconds east.
func NewZonedTime(clock, offset int64) (Value, error) {
	if max(offset, -offset) > datetime.MaxOffset {
		return Null, pgerr.New(pgerr.InvalidTimeZoneDisplacementValue, "time zone displacement out of range")
	}
	return NewInt(int64(datetime.NewZonedClock(clock, offset))), nil
}

var plainTimestampCodec, zonedTimestampCodec = timestampCodec(false), timestampCodec(true)

func timestampCodec(zoned bool) codec {
	return codec{
		parse: func(t *Type, s *Style, text string) (Value, error) {
			in, err := s.Parse(text, strings.TrimSuffix(t.sqlName, " without time zone"))
			if err != nil || datetime.IsInfinite(in.Date) {
				return NewInt(in.Date), err
			}
			zone := time.UTC
			if zoned {
				zone = cmp.Or(in.Zone, s.Zone)
			}
			local, ok := datetime.Join(in.Date, in.Clock)
			ts, err := datetime.FromLocal(local, zone)
			if err != nil || !ok {
				return Null, pgerr.New(pgerr.DatetimeFieldOverflow, `timestamp out of range: "%s"`, text)
			}
			return NewInt(ts), nil
		},
		print: func(_ *Type, s *Style, buf []byte, v Value) []byte {
			if zoned {
				return s.Append(buf, v.n, true, s.Zone)
			}
			return s.Append(buf, v.n, true, nil)
		},
		receive: func(t *Type, s *Style, data []byte) (Value, error) {
			v, err := receiveInt(t, s, data)
			if !datetime.IsInfinite(v.n) && !datetime.ValidTimestamp(v.n) {
				err = datetime.ErrRange("timestamp")
			}
			return v, err
		},
		send: sendInt,
	}
}

func intervalValue(iv datetime.Interval, err error) (Value, error) { return NewInterval(iv), err }

var intervalCodec = codec{parse: parseInterval, print: printInterval, receive: receiveInterval, send: sendInterval}

func parseInterval(_ *Type, s *Style, text string) (Value, error) {
	return intervalValue(s.ParseInterval(text, datetime.AllFields))
}

func printInterval(_ *Type, s *Style, buf []byte, v Value) []byte {
	return s.AppendInterval(buf, v.Interval())
}

func receiveInterval(t *Type, _ *Style, data []byte) (Value, error) {
	if err := checkBinarySize(t, data); err != nil {
		return Null, err
	}
	return NewInterval(datetime.Interval{
		Micros: readSigned(data[:8]), Days: int32(readSigned(data[8:12])), Months: int32(readSigned(data[12:])),
	}), nil
}

func sendInterval(_ *Type, _ *Style, buf []byte, v Value) []byte {
	iv := v.Interval()
	return appendUint32s(binary.BigEndian.AppendUint64(buf, uint64(iv.Micros)), uint32(iv.Days), uint32(iv.Months))
}
