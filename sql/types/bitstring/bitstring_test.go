package bitstring

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/txdb/txdb/sql/pgerr"
)

// The stored form is on disk.
func TestStoredForm(t *testing.T) {
	if got, err := Parse("101000001"); got != "\xA0\x80\x07" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestOperationsAgreeWithDigits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	digits := func() string {
		text := make([]byte, random.IntN(20))
		for i := range text {
			text[i] = "0001"[random.IntN(4)]
		}
		return string(text)
	}
	check := func(what string, got Bits, want string) {
		t.Helper()
		if got != pgerr.Must(Parse(want)) || string(got.AppendDigits(nil)) != want {
			t.Fatalf("%s gave %q, want %s", what, got, want)
		}
	}
	for range 2000 {
		x, y := digits(), digits()
		a, b := pgerr.Must(Parse(x)), pgerr.Must(Parse(y))
		check(x+" || "+y, pgerr.Must(Concat(a, b)), x+y)
		margin := strings.Repeat("0", 60)
		from, n := random.IntN(40)-20, random.IntN(30)
		check("a window on "+x, a.Window(from, n), (margin + x + margin)[len(margin)+from:][:n])
		check("the number of "+x, FromInt(int64(a.Uint()), len(x)), x)
		if Compare(a, b) != strings.Compare(x, y) || a.Ones() != strings.Count(x, "1") {
			t.Fatalf("%s and %s are compared or counted wrongly", x, y)
		}
	}
}
