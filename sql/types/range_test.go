package types

import (
	"bytes"
	"cmp"
	"testing"
)

// In ascending order.
var sampleMultiranges = []string{
	"{}", "{(,1)}", "{(,1]}", "{(,)}", "{[1,2)}", "{[1,2),(2,3)}", "{[1,2),[3,4)}", "{[1,2]}", "{[1,)}", "{(1,2)}", "{[1.5,1.5]}",
}

func TestRangeForms(t *testing.T) {
	multi, style := BuiltinRanges[1].Multirange, DefaultStyle()
	var values []Value
	for _, text := range sampleMultiranges {
		v, err := multi.Parse(style, text)
		if err != nil {
			t.Fatal(err)
		}
		values = append(values, v)
		stored, _ := DecodeValue(AppendValue(nil, v))
		data := multi.AppendBinary(style, nil, stored)
		received, err := multi.ParseBinary(style, data)
		if err != nil || multi.Text(style, received) != text {
			t.Errorf("%s did not come back: %v", text, err)
		}
		for length := range data {
			if _, err := multi.ParseBinary(style, data[:length]); err == nil {
				t.Errorf("%s was read from %d of its bytes", text, length)
			}
		}
	}
	for i, a := range values {
		for j, b := range values {
			byKey := bytes.Compare(multi.AppendKey(nil, a, KeyOrder{Desc: true}), multi.AppendKey(nil, b, KeyOrder{Desc: true}))
			if want := cmp.Compare(i, j); multi.Compare(a, b) != want || byKey != -want {
				t.Errorf("%s and %s compare as %d, and by descending key as %d", sampleMultiranges[i], sampleMultiranges[j],
					multi.Compare(a, b), byKey)
			}
		}
	}
}
