package spill

import (
	"slices"
	"strconv"
	"testing"
)

func TestHashFindsRecordsInMemoryAndSpilled(t *testing.T) {
	const keys, copies = 500, 4
	for name, bytes := range map[string]int64{"in memory": 1 << 30, "spilled": 4 << 10} {
		t.Run(name, func(t *testing.T) {
			must := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			h := NewHash(Budget{Bytes: bytes, Dir: t.TempDir(), Interrupted: func() error { return nil }})
			defer h.Close()
			for i := range keys * copies {
				must(h.Add([]byte(strconv.Itoa(i%keys)), []byte(strconv.Itoa(i))))
			}
			must(h.Finish())
			if h.Spilled() != (name == "spilled") || h.Len() != keys*copies {
				t.Fatalf("the table has %d records, and Spilled is %t", h.Len(), h.Spilled())
			}
			numbered := map[int64]string{}
			must(h.Each(func(number int64, value []byte) error {
				numbered[number] = string(value)
				return nil
			}))
			for key := range keys + 1 { // the last key is absent
				var got, want []string
				for i := key; key < keys && i < keys*copies; i += keys {
					want = append(want, strconv.Itoa(i))
				}
				must(h.Probe([]byte(strconv.Itoa(key)), func(number int64, value []byte) error {
					if numbered[number] != string(value) {
						t.Errorf("record %d is %s for Probe, and %s for Each", number, value, numbered[number])
					}
					got = append(got, string(value))
					return nil
				}))
				if !slices.Equal(got, want) {
					t.Errorf("key %d has %v, want %v", key, got, want)
				}
			}
		})
	}
}
