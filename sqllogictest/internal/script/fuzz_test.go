package script

import (
	"strings"
	"testing"
)

func FuzzScript(f *testing.F) {
	f.Add("hash-threshold 2\ncontrol sortmode rowsort\n\nskipif mysql\nconnection a\n" +
		"query IT valuesort l\nSELECT 1\n----\n2 values hashing to 0\n\nsleep 1ms\nhalt\n")
	f.Add("\uFEFF# note\r\nstatement error (42P01) a.*\r\nTABLE t\r\n\r\nstatement count 1\r\nDELETE\r\n\r\nquery error\r\nx\r\n----\r\ny")
	f.Add("foreach a,b 1,2\nonlyif a>0\nstatement maybe con1\nx\n----\n<REGEX>:y\n\nendloop\nrequire json\n")
	f.Add("user a\nrepeat 2\nquery IT colnames,partialsort(1) l\nx\n----\n----\na\n\n----\n----\n\nlet $a\nx\n")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "include") { // it would read any file
			t.Skip()
		}
		for _, syntax := range []Syntax{Common, Classic, Rust, DuckDB, Cockroach} {
			s, err := Parse("a.slt", text, syntax, func(label string) bool { return label == "postgresql" })
			if err != nil {
				if line := err.(*Error).Line; line < 1 || line > strings.Count(text, "\n")+strings.Count(text, "\r")+1 {
					t.Fatalf("a fault on line %d", line)
				}
			} else if got := s.Rewritten(nil); got != text {
				t.Fatalf("rewriting nothing gave %q", got)
			}
		}
	})
}
