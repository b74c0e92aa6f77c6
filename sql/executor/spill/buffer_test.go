package spill

import (
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestBufferIsReadWhileItGrows(t *testing.T) {
	b := NewBuffer(Budget{Bytes: 4 << 10, Dir: t.TempDir()})
	defer b.Close()
	b.blockSize = 256
	random := rand.New(rand.NewPCG(1, 0))
	for n := range int64(5000) {
		if err := b.Append(strconv.AppendInt(nil, n, 10)); err != nil {
			t.Fatal(err)
		}
		for _, i := range []int64{n, n / 2, random.Int64N(n + 1)} {
			record, err := b.Get(i)
			if err != nil || string(record) != strconv.FormatInt(i, 10) {
				t.Fatalf("record %d of %d is %q, %v", i, n+1, record, err)
			}
		}
	}
	if b.file.size == 0 {
		t.Error("nothing was written out")
	}
}
