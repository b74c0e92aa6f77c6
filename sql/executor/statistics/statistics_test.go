package statistics

import (
	"log/slog"
	"testing"

	"github.com/txdb/txdb/txn"
)

func TestSmallTableOfSteadySizeIsSampledLessOften(t *testing.T) {
	db, err := txn.Open(txn.Config{Memory: true, CacheBytes: 24 << 20, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = db.Close() }()
	cache := New(db)
	defer cache.Close()
	for fileNode, steady := range []bool{false, true} {
		entry := cache.table(uint32(fileNode))
		v := &Version{table: entry, steady: steady}
		v.Rows = 10
		entry.current.Store(v)
		cache.Wrote(entry.fileNode, 20)
		if v.Stale() == steady {
			t.Errorf("steady is %v, and so is Stale after 20 writes", steady)
		}
		cache.Wrote(entry.fileNode, steadyTableChanges)
		if !v.Stale() {
			t.Errorf("steady is %v, and it never goes stale", steady)
		}
	}
}
