package locale

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func icu(t *testing.T, tag string) *Collator {
	t.Helper()
	c, err := Definition{Provider: ICU, Locale: tag, Nondeterministic: true}.Collator()
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestOrders(t *testing.T) {
	for tag, ascending := range map[string]string{
		"und":                "_ - 1 10 2 a A ä b z α б",
		"sv":                 "v w z å ä ö",
		"nb":                 "z æ ø å",
		"da":                 "A a z Aa",
		"sr-Latn":            "cz č lz lj",
		"ru":                 "1 а ия йа я a",
		"zh":                 "阿 中 a",
		"fr-CA":              "cote côte coté côté",
		"de-u-co-phonebk":    "ad ä af",
		"und-u-kn":           "a a0 a0b a1 a1b a٢ a9 a10 a12345678901 b",
		"und-u-kf-upper":     "A a Á á B",
		"und-u-ka-shifted":   "ab a-c ad",
		"und-u-ks-level1-kc": "ab áB Ab b",
	} {
		words := strings.Fields(ascending)
		for i := 1; i < len(words); i++ {
			if icu(t, tag).Compare(words[i-1], words[i]) >= 0 {
				t.Errorf("%s: %s is not before %s", tag, words[i-1], words[i])
			}
		}
	}
}

func TestLeadingScriptsAreRuns(t *testing.T) {
	root := icu(t, "und")
	for s := range leadingScripts {
		if root.Compare("z", s.first) >= 0 || s.next != "" && root.Compare(s.first, s.next) >= 0 {
			t.Errorf("%s to %s is no run of letters after Latin", s.first, s.next)
		}
	}
}

func TestKeysSortAsCompareDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	alphabet := []rune("aAäbchß019 -\u0301\u0308\u00adяЯ中가ｶ😀")
	word := func() string {
		runes := make([]rune, random.IntN(5))
		for i := range runes {
			runes[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(runes)
	}
	for _, tag := range strings.Fields("und cs fr-CA da ru th und-u-ks-level1 und-u-ks-level2 und-u-ks-identic und-u-kn-kc") {
		c := icu(t, tag)
		for range 2000 {
			a, b := word(), word()
			if got, want := bytes.Compare(c.AppendKey(nil, a), c.AppendKey(nil, b)), cmp.Compare(c.Compare(a, b), 0); got != want {
				t.Fatalf("%s: the keys of %q and %q compare as %d, and they as %d", tag, a, b, got, want)
			}
		}
	}
}

// Indexes store these bytes. If they change, so must CollationVersion.
func TestKeysKeepTheirForm(t *testing.T) {
	var got []string
	for _, tag := range []string{"und", "ru-u-kn-kf-upper"} {
		got = append(got, fmt.Sprintf("%x", icu(t, tag).AppendKey(nil, "Äя7")))
	}
	want := []string{
		"15ef1b6214ed00000020004700200020000008020202",
		"0315ef021b620114e60114e70114ed000000200047002000200020002000000101020200" +
			"000315ef021b620114e60114e70114ed00000020004700200020002000200000080202020202",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestStandardTags(t *testing.T) {
	for name, want := range map[string]string{
		"": "und", "en_US.utf8": "en-US", "ZH-hant-tw": "zh-Hant-TW", "de@collation=phonebook": "de-u-co-phonebk",
		"@colStrength=primary;colCaseLevel=yes": "und-u-kc-ks-level1", "und-u-kn-true-ka-shifted": "und-u-ka-shifted-kn",
	} {
		if tag, ok := ParseTag(name); !ok || tag.String() != want {
			t.Errorf("%q: got %s, %v, want %s", name, tag, ok, want)
		}
	}
}

func TestMergedCollations(t *testing.T) {
	swedish := PredefinedNamed("sv-x-icu").Collation
	for i, c := range []struct{ a, b, want *Collation }{
		{nil, Default, Default},
		{Default, CollationC, CollationC},
		{Default.Explicit(), CollationC, Default},
		{CollationC.Merge(swedish), swedish.Explicit(), swedish},
		{CollationC.Merge(swedish), swedish, Indeterminate},
		{CollationC.Explicit(), Default.Explicit(), Indeterminate},
	} {
		for _, merged := range []*Collation{c.a.Merge(c.b), c.b.Merge(c.a)} {
			if !merged.Implicit().Same(c.want) {
				t.Errorf("case %d: got %+v, want %+v", i, merged, c.want)
			}
		}
	}
}
