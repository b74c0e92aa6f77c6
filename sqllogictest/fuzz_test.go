package sqllogictest

import (
	"strings"
	"testing"
)

func FuzzScript(f *testing.F) {
	f.Add("hash-threshold 2\ncontrol sortmode rowsort\n\nskipif mysql\nconnection a\n" +
		"query IT valuesort l\nSELECT 1\n----\n2 values hashing to 0\n\nsleep 1ms\nhalt\n")
	f.Add("\uFEFF# note\r\nstatement error (42P01) a.*\r\nTABLE t\r\n\r\nstatement count 1\r\nDELETE\r\n\r\nquery error\r\nx\r\n----\r\ny")
	f.Fuzz(func(t *testing.T, text string) {
		s, fault := parseScript(text, "postgresql")
		if fault != nil {
			if fault.line < 1 || fault.line > strings.Count(text, "\n")+1 {
				t.Fatalf("a fault on line %d", fault.line)
			}
		} else if got := s.rewritten(nil); got != text {
			t.Fatalf("rewriting nothing gave %q", got)
		}
	})
}
