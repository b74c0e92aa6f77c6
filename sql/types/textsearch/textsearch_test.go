package textsearch

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/txdb/txdb/sql/pgerr"
)

func randomQuery(r *rand.Rand, depth int) *Query {
	switch op := Op(r.IntN(5)); {
	case depth == 0 || op == Operand:
		return NewOperand([]string{"a", "ab", "b", `'\`}[r.IntN(4)], r.IntN(4) == 0, Weights(r.IntN(2)*r.IntN(16)))
	case op == Not:
		return Negate(randomQuery(r, depth-1))
	default:
		return Join(op, r.IntN(3), randomQuery(r, depth-1), randomQuery(r, depth-1))
	}
}

func TestQueriesSurviveTheirForms(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		q := randomQuery(r, 4)
		text := string(q.AppendText(nil))
		parsed, err := ParseQuery(text, nil)
		if err != nil || string(parsed.AppendText(nil)) != text {
			t.Fatalf("%s was read as %s: %v", text, parsed.AppendText(nil), err)
		}
		encoded, _ := q.Encode()
		decoded, err := DecodeQuery(encoded)
		if err != nil || string(decoded.AppendText(nil)) != text || decoded.Key() != q.Key() {
			t.Fatalf("%s was decoded as %s: %v", text, decoded.AppendText(nil), err)
		}
		if _, err := DecodeQuery(encoded[:r.IntN(len(encoded))]); err == nil {
			t.Fatalf("a part of %s was decoded", text)
		}
	}
}

// The stored forms are on disk.
func TestStoredForms(t *testing.T) {
	v, err := ParseVector("b a:2A")
	const want = "\x00\x00\x00\x0f\x00\x00\x00\x02" + "\x00a\x00\xff\xfe\xff\xf4" + "\x01b\x00\xff\xff" + "\x00\x00\x00\x08\x00\x00\x00\x0f"
	if err != nil || v != want {
		t.Errorf("got %q, %v", v, err)
	}
	if got := slices.Collect(v.Lexemes()); !slices.Equal(got, []string{"a", "b"}) {
		t.Errorf("the lexemes are %q", got)
	}
	binary := string(v.AppendBinary(nil))
	if received, err := ReceiveVector(binary); err != nil || received != v {
		t.Errorf("received %q, %v", received, err)
	}
	for size := range len(binary) {
		if _, err := ReceiveVector(binary[:size]); err == nil {
			t.Errorf("%d bytes were received", size)
		}
	}
}

func TestDepthIsBounded(t *testing.T) {
	for _, text := range []string{strings.Repeat("!", 2*maxDepth) + "a", strings.Repeat("a&", 2*maxDepth) + "a"} {
		if _, err := ParseQuery(text, nil); !pgerr.Is(err, pgerr.StatementTooComplex) {
			t.Errorf("%.10s: %v", text, err)
		}
	}
	if _, err := DecodeQuery("\x00\x01\x00\x00" + strings.Repeat("\x02\x01", 2*maxDepth)); !pgerr.Is(err, pgerr.StatementTooComplex) {
		t.Error(err)
	}
}
