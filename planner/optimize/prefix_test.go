package optimize

import "testing"

func TestPrefixes(t *testing.T) {
	for pattern, want := range map[string]string{`abc%`: "abc", `a\_b_c`: "a_b", `%a`: "", `ab`: "ab", `a\`: "a", `é\%%`: "é%"} {
		if got := likePrefix(pattern); got != want {
			t.Errorf("LIKE %s: got %q, want %q", pattern, got, want)
		}
	}
	for pattern, want := range map[string]string{
		`^abc`: "abc", `abc`: "", `^abc$`: "abc", `^abc?`: "ab", `^abé*`: "ab", `^abc{0,2}`: "ab",
		`^abc+`: "abc", `^a\.b`: "a.b", `^a\.?`: "a",
		`^a\d`: "a", `^a|b`: "", `^a(b|c)`: "a", `^a(b)|c`: "", `^a[(]|c`: "", `^a\(|c`: "", `^ab(?#note)*`: "", `(?i)^a`: "",
		`^(?:ab.*)$`: "ab", `^(?:a|b)$`: "", `^(?:ab)?$`: "", `^(?:a)*(b)$`: "",
	} {
		if got := regexPrefix(pattern); got != want {
			t.Errorf("~ %s: got %q, want %q", pattern, got, want)
		}
	}
}
