package types

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"testing"
)

func mustParse(t *testing.T, typ *Type, text string) Value {
	t.Helper()
	v, err := typ.Parse(DefaultStyle(), text)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// A change to these bytes makes existing data directories unreadable.
func TestDiskFormat(t *testing.T) {
	for _, c := range []struct {
		typ               *Type
		text, stored, key string
	}{
		{Int4, "5", "45", "028105"},
		{Int8, "-300", "01d704", "027dfed4"},
		{Float8, "1", "02000000000000f03f", "02bff0000000000000"},
		{Bytea, `\x6100`, "826100", "026100ff0001"},
		{Numeric, "1.50", "0404ac02", "020481011000"},
		{Numeric, "NaN", "0604", "0206"},
		{Interval, "1 mon 1 us", "07020002", "02811e8101"},
		{Int4.Array, "{1,NULL}", "080204024100", "0202810103000181028101"},
		{JSONB, "null", "85806e756c6c", "02016e756c6c0001"},
	} {
		v := mustParse(t, c.typ, c.text)
		if got, want := fmt.Sprintf("%x %x", AppendValue(nil, v), c.typ.AppendKey(nil, v, KeyOrder{})), c.stored+" "+c.key; got != want {
			t.Errorf("%s %s: got %s, want %s", c.typ, c.text, got, want)
		}
	}
}

func TestKeysSortAsValues(t *testing.T) {
	// Values rise across < and are equal across =.
	for typ, chain := range map[*Type]string{
		Int8:       "-9223372036854775808<-257<-256<-1<0<255<256<9223372036854775807",
		Float8:     "-inf<-1<-0=0<1e-300<inf<nan",
		Numeric:    "-inf<-1e30<-1.01<-1=-1.00<0=0.0<0.001<1<1.0001<10<1e30<inf<nan",
		Bpchar:     "= <a=a <ab",
		Bytea:      `\x<\x00<\x0000<\x0001<\x01`,
		Interval:   "-1 hour<0<1 day=24 hours<30 days=1 mon",
		JSONB:      `[]<null<"a"<1=1.0<false<true<[2]<[1,1]<{}`,
		Int4.Array: "{}<[0:0]={1}<{1}<{1,2}<{1,NULL}<{2}",
	} {
		var values []Value
		var ranks []int
		for rank, group := range strings.Split(chain, "<") {
			texts := []string{group}
			if typ.Elem == nil {
				texts = strings.Split(group, "=")
			}
			for _, text := range texts {
				values = append(values, mustParse(t, typ, text))
				ranks = append(ranks, rank)
			}
		}
		for i, a := range values {
			for o, sign := range map[KeyOrder]int{{}: 1, {Desc: true}: -1} {
				key := typ.AppendKey(nil, a, o)
				if v, rest, ok := typ.DecodeKey(key, o); ok && (len(rest) > 0 || typ.Compare(v, a) != 0) {
					t.Errorf("%s: value %d does not decode", typ, i)
				}
				for j, b := range values {
					want := cmp.Compare(ranks[i], ranks[j])
					if typ.Compare(a, b) != want || bytes.Compare(key, typ.AppendKey(nil, b, o)) != sign*want {
						t.Errorf("%s: values %d and %d are out of order", typ, i, j)
					}
				}
			}
		}
	}
}
