package quota

import (
	"strings"
	"testing"

	"github.com/txdb/txdb/sql/pgerr"
)

func TestLimitsRefuseAndChangeNothing(t *testing.T) {
	const mb = 1 << 20
	pool := NewMemoryPool(4 * mb)
	large, small := &Account{Pool: pool, Limit: 8 * mb}, &Account{Pool: pool, Limit: mb}
	var claim Claim
	if err := claim.Resize(large, 4*mb+freeMemory); err != nil {
		t.Fatal(err)
	}
	for bytes, setting := range map[int64]string{freeMemory + 1: "txdb.total_memory", mb + 1: "txdb.query_memory"} {
		err := small.Take(bytes)
		if err == nil || !strings.Contains(pgerr.From(err).Detail, setting) || small.Used() != 0 {
			t.Errorf("taking %d bytes gives %v and leaves %d; want a refusal that names %s", bytes, err, small.Used(), setting)
		}
	}
	if err := small.Take(freeMemory); err != nil {
		t.Errorf("a connection's free memory was refused: %v", err)
	}
	claim.Release()
	if pool.Used() != 0 {
		t.Errorf("%d bytes are still drawn", pool.Used())
	}
}

func TestOnlyClaimsOutlastAStatement(t *testing.T) {
	account := &Account{Pool: NewMemoryPool(0), Limit: 1000}
	var scratch Scratch
	var kept Claim
	expect := func(err error, used int64) {
		t.Helper()
		if err != nil || account.Used() != used {
			t.Fatalf("got %v with %d bytes used, want %d", err, account.Used(), used)
		}
	}
	expect(scratch.Resize(account, 100), 100)
	expect(scratch.Resize(account, 300), 300)
	account.EndStatement()
	expect(scratch.Resize(account, 50), 50)
	account.Keep(&kept)
	account.EndStatement()
	expect(nil, 50)
	kept.Release()
	expect(nil, 0)
}
