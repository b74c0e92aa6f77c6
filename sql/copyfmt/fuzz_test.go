package copyfmt

import (
	"testing"

	"github.com/txdb/txdb/sql/pgerr"
)

// FuzzCopy requires what any format accepts to survive a trip through each of the others.
func FuzzCopy(f *testing.F) {
	formats := []string{"", "CSV", "BINARY", `(FORMAT csv, HEADER, DELIMITER ';', QUOTE '''', ESCAPE '\', NULL 'x', ENCODING 'GB18030')`}
	f.Add(uint8(0), "1\ta\\tb\\x41\\101\r\n2\t\\N\n\\.\n")
	f.Add(uint8(1), "\uFEFF1,\"a\r\n\"\"b\"\n\n2,")
	f.Add(uint8(2), "PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\x00\x00\x04\x00\x00\x00\x01\xff\xff\xff\xff\xff\xff")
	f.Add(uint8(3), "id;name\n1;'a\\'\xd6\xd0'\nx;x\n")
	f.Fuzz(func(t *testing.T, which uint8, data string) {
		from := formats[int(which)%len(formats)]
		want, err := convert(t, data, from, "")
		if err != nil {
			if e := pgerr.From(err); e.Code == pgerr.InternalError || e.Where == "" {
				t.Fatalf("%s: %v", e.Code, e)
			}
			return
		}
		for _, via := range formats[:3] {
			middle, writeErr := convert(t, data, from, via)
			if got, err := convert(t, middle, via, ""); writeErr != nil || err != nil || got != want {
				t.Fatalf("through %q: got %q, want %q (%v, %v)", via, got, want, writeErr, err)
			}
		}
	})
}
