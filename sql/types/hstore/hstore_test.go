package hstore

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/txdb/txdb/sql/pgerr"
)

// The stored form is on disk.
func TestStoredForm(t *testing.T) {
	stored, err := Parse("bb=>NULL, a=>1")
	const want = "a1bb\x00" + "\x00\x00\x00\x02" + "\x00\x00\x00\x02\x00\x00\x00\x04" + "\x00\x00\x00\x08\x00\x00\x00\x09"
	if stored != want || err != nil {
		t.Errorf("got %q, %v", stored, err)
	}
}

func TestTextReadsBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	pieces := []string{"", "a", `"`, `\`, " ", "=>", ",", "NULL", "é"}
	word := func() string { return pieces[random.IntN(len(pieces))] + pieces[random.IntN(len(pieces))] }
	for range 500 {
		pairs := make([]Pair, random.IntN(5))
		first := map[string]Pair{}
		for i := range pairs {
			pairs[i] = Pair{Key: word(), IsNull: random.IntN(4) == 0}
			if !pairs[i].IsNull {
				pairs[i].Value = word()
			}
			if _, seen := first[pairs[i].Key]; !seen {
				first[pairs[i].Key] = pairs[i]
			}
		}
		stored := Encode(pairs)
		m := Open(stored)
		text := string(m.AppendText(nil))
		if again, err := Parse(text); again != stored || err != nil {
			t.Fatalf("%s reads back as %q, %v", text, again, err)
		}
		for _, p := range first {
			if !m.Has(p) || m.Len() != len(first) {
				t.Fatalf("%s does not have just %v", text, first)
			}
		}
	}
}

func TestTooManyPairs(t *testing.T) {
	if _, err := Parse(strings.Repeat("a=>b,", maxPairs+1)); !pgerr.Is(err, pgerr.ProgramLimitExceeded) {
		t.Errorf("got %v", err)
	}
}
