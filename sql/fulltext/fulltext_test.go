package fulltext

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestTokens(t *testing.T) {
	for text, want := range map[string]string{
		"x-ray-2":              "asciihword:x-ray hword_asciipart:x hword_asciipart:ray uint:2",
		"ftp://a.org:21/b?c":   "protocol:ftp:// url:a.org:21/b?c host:a.org:21 url_path:/b?c",
		"j.doe@mail.org.":      "email:j.doe@mail.org",
		"-1 +2.5 3e-4 -1.2.3":  "int:-1 float:+2.5 sfloat:3e-4 version:1.2.3",
		"a/b.c ../d":           "file:a/b.c file:/d",
		"<style>p</style>&lt;": "tag:<style> tag:</style> entity:&lt;",
		"“naïve”—b2":           "word:naïve numword:b2",
	} {
		var got []string
		for token := range Tokens(text) {
			if token.Type != blank {
				got = append(got, token.Type.Alias()+":"+token.Text)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestTokensCoverTheText(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	pieces := strings.Split(`a|com|e|1|é|.|..|-|_|/|@|:| |~|<|<a|>|<!--|&|;|#|'|\`, "|")
	for range 20000 {
		var text, joined string
		for range r.IntN(10) {
			text += pieces[r.IntN(len(pieces))]
		}
		for token := range Tokens(text) {
			if !token.Type.isRepeated() {
				joined += token.Text
			}
		}
		if joined != text {
			t.Fatalf("%q became %q", text, joined)
		}
	}
}

// The stems are PostgreSQL 18's. One that changes needs a new Version.
func TestStems(t *testing.T) {
	for language, pairs := range map[string]string{
		"english":  "added:add hopped:hop The: generously:generous",
		"french":   "mosaïque:mosa ambiguïtés:ambigu chevaux:cheval",
		"german":   "Mueller:mull Lehrerinnen:lehr wechseln:wechsel Versionssystem:versionssystem Bauer:bau",
		"romanian": "locații:loc acţiuni:acțiun",
		"russian":  "нашёл:нашел",
		"swedish":  "utlösta:utlös",
		"tamil":    "உங்கள்:உங்கள்",
	} {
		for pair := range strings.FieldsSeq(pairs) {
			word, want, _ := strings.Cut(pair, ":")
			if got, _ := DictionaryNamed(language + "_stem").Lexize(word); got != want {
				t.Errorf("%s: got %s, want %s", word, got, want)
			}
		}
	}
}
