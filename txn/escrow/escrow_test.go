package escrow

import (
	"errors"
	"fmt"
	"testing"

	"github.com/txdb/txdb/sql/types/numeric"
)

func delta(columnsAndAmounts ...int) (d Delta) {
	for i := 0; i < len(columnsAndAmounts); i += 2 {
		d = append(d, Amount{columnsAndAmounts[i], numeric.FromInt(int64(columnsAndAmounts[i+1]))})
	}
	return d
}

func equal(t *testing.T, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestDeltasCombineByColumn(t *testing.T) {
	a, b := delta(0, 1, 2, -5), delta(1, 7, 2, 3, 4, -1)
	equal(t, a.Plus(b), "[{0 1} {1 7} {2 -2} {4 -1}]")
	equal(t, a.Minus(b), "[{0 1} {1 -7} {2 -8} {4 1}]")
	equal(t, Range{}.Including(a).Including(b), "{[{0 0} {1 0} {2 -5} {4 -1}] [{0 1} {1 7} {2 3} {4 0}]}")
}

var key, errRefused = []byte("k"), errors.New("refused")

// reserve adds n to column 0, and returns the range that was judged.
func reserve(h *Holder, n int, at Position, verdict error) (judged string) {
	_ = h.Reserve(Request{
		Key: key, Delta: delta(0, n), At: at,
		Load: func() (Version, error) { return Version{Commit: 1}, nil },
		Admit: func(_ Version, r Range) error {
			judged = fmt.Sprint(r.Low.Of(0), r.High.Of(0))
			return verdict
		},
	})
	return judged
}

func TestRangeHoldsAllThatMayCommit(t *testing.T) {
	var l Ledger
	a, b := l.NewHolder(), l.NewHolder()
	pending := func() string { return reserve(b, 0, Position{}, errRefused) }
	reserve(a, -9, Position{1, 0}, nil)
	equal(t, reserve(a, 5, Position{2, 0}, nil), "-4 -4")
	equal(t, pending(), "-4 0")
	reserve(a, 10, Position{3, 1}, nil)
	equal(t, pending(), "-4 6")
	reserve(a, -20, Position{4, 2}, nil)
	reserve(a, 100, Position{5, 2}, errRefused)
	equal(t, pending(), "-14 6")
	a.RollbackTo(2)
	equal(t, pending(), "-4 6")
	a.ForgetSavepoints()
	equal(t, pending(), "0 6")
	a.Find(key).Committed(Version{Commit: 2})
	equal(t, pending(), "0 0")
	a.RollbackTo(0)
	equal(t, []int{l.Len(), a.Bytes(), b.Bytes()}, "[0 0 0]")
}

func TestOnlyStepsThatCanBeReadAreKept(t *testing.T) {
	h := new(Ledger).NewHolder()
	const cursor = 50
	for statement := uint32(1); statement <= 1000; statement++ {
		if statement != cursor {
			reserve(h, 1, Position{Statement: statement}, nil)
			h.Compact(h.Find(key), func(first, last uint32) bool { return first <= cursor && cursor <= last })
		}
	}
	r := h.Find(key)
	atCursor, _ := r.SumBefore(cursor)
	atLast, _ := r.SumBefore(1000)
	equal(t, []any{atCursor.Of(0), atLast.Of(0), r.Sum().Of(0), len(r.steps)}, "[49 998 999 3]")
}
