package auth

import (
	"strings"
	"testing"
)

// The expected values are those of PostgreSQL 18's pg_saslprep.
func TestSASLPrep(t *testing.T) {
	marks := strings.Repeat("\u0316", 40)
	for password, want := range map[string]string{
		"I\u00ADX\u1806":       "IX",
		"\u2168\u00A0":         "IX ",
		"a\u200Bb":             "a b",
		"\u1D2C\u00AA":         "\u1D2C\u00AA", // unassigned in Unicode 3.2, though its normal form is A
		"a\u0340\u00AA":        "a\u0340\u00AA",
		"\u00AD":               "\u00AD",
		"\u05D0\u00AA":         "\u05D0\u00AA",
		"\u05D0\u2122\uFB21":   "\u05D0TM\u05D0",
		"\a\u00AA":             "\a\u00AA",
		"e" + marks + "\u0301": "é" + marks,
	} {
		if got := saslPrep(password); got != want {
			t.Errorf("%+q gives %+q, want %+q", password, got, want)
		}
	}
}
