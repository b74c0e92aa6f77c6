package types

import (
	"testing"
	"time"

	"github.com/txdb/txdb/sql/pgerr"
)

var inputSamples = map[*Type][]string{
	Bool: {"yes"}, Int2: {"-0x7f"}, Int8: {"1_000"}, OID: {"-1"}, Float4: {"1e-40"}, Float8: {"-inf", "1e23"}, Numeric: {"-12.50e3", "NaN"},
	Bytea: {`\x00ff`, `a\001`}, Char: {`\201`}, Name: {"é"}, UUID: {"{a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11}"},
	Date: {"Jan 8, 99 BC", "1999.008"}, Time: {"T040506.7", "1:02 pm"}, Timetz: {"04:05-08:30", "2003-04-12 04:05 America/Lima"},
	Timestamp: {"J2451187.5", "today"}, Timestamptz: {"2001-02-03T04:05:06.789+01", "Sat Feb 3 04:05:06 2001 MSK", "20010203 0405 AAA3BBB"},
	Interval: {"@ 1.5 years -2 days 03:04:05 ago", "P1Y2M3DT4H5.6S", "P0001-02-03T04:05:06", "-1-2 3"},
	JSON:     {`{"a": [1.0, "\ud83d\ude00", null]}`}, JSONB: {`{"b": 1e2, "a": {"": true}}`},
	Inet: {"10.1.2.3/8", "::1"}, CIDR: {"192.168.1"},
	JSONPath: {`strict $.a[1 to last] ? (@."b" > -$x && !(@ like_regex "^a" flag "i")).**{2}.size()`}, Int2Vector: {"1 2"},
	Text.Array: {`[0:1][1:1]={{"a\"b"},{NULL}}`}, Numeric.Array: {"{1.5,NULL}"}, Interval.Array: {`{"1 day"}`},
}

func fuzzInput(f *testing.F, seed func(t *Type, s *Style, text string) []byte, read func(t *Type, s *Style, data []byte) (Value, error)) {
	s, all := DefaultStyle(), Builtin()
	s.Now = func() time.Time { return time.Unix(1e9, 0) }
	for i, typ := range all {
		for _, text := range inputSamples[typ] {
			f.Add(uint8(i), seed(typ, s, text))
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		typ := all[int(which)%len(all)]
		v, err := read(typ, s, data)
		if err != nil {
			if e := pgerr.From(err); e.Code == pgerr.InternalError {
				t.Fatalf("%s: %v", typ, e)
			}
			return
		}
		// What was accepted must survive each of its encodings.
		text := typ.Text(s, v)
		parsed, textErr := typ.Parse(s, text)
		received, binaryErr := typ.ParseBinary(s, typ.AppendBinary(s, nil, v))
		if textErr != nil || binaryErr != nil {
			t.Fatalf("%s %q does not read back: %v, %v", typ, text, textErr, binaryErr)
		}
		stored, _ := DecodeValue(AppendValue(nil, v))
		for _, copied := range []Value{parsed, received, stored} {
			if got := typ.Text(s, copied); got != text || typ.Ordered() && typ.Compare(v, copied) != 0 {
				t.Fatalf("%s %q came back as %q", typ, text, got)
			}
		}
	})
}

func FuzzTextInput(f *testing.F) {
	fuzzInput(f, func(_ *Type, _ *Style, text string) []byte { return []byte(text) }, func(t *Type, s *Style, data []byte) (Value, error) {
		if err := CheckText(string(data)); err != nil {
			return Null, err
		}
		return t.Parse(s, string(data))
	})
}

func FuzzBinaryInput(f *testing.F) {
	fuzzInput(f, func(t *Type, s *Style, text string) []byte {
		v, err := t.Parse(s, text)
		if err != nil {
			f.Fatal(err)
		}
		return t.AppendBinary(s, nil, v)
	}, (*Type).ParseBinary)
}
