package lease

import (
	"encoding/binary"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn/clock"
)

func TestACheckedLeaseIsNotGrantedWhileItIsHeld(t *testing.T) {
	dir, err := storage.Open(storage.Options{Path: "/", FS: vfs.NewMem(), CacheBytes: 8 << 20, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = dir.Close() }() // it is in memory
	m := NewManager(dir.Stores[0], clock.New(0, func(mvcc.Timestamp) {}), func() error { return nil })
	expectToken := func(want int64) {
		t.Helper()
		if token, _, err := m.Acquire(10, "job", time.Hour); token != want || err != nil {
			t.Fatalf("got token %d and %v, want %d", token, err, want)
		}
	}

	// A record of an early build, with neither holder nor snapshot: token 7, which has expired.
	early := make([]byte, holderOffset)
	binary.BigEndian.PutUint64(early, 7)
	dir.Stores[0].Save(storage.Record{Kind: storage.LeaseRecord, Name: "job", Value: early})

	var checks Checks
	if err := errors.Join(m.Check(&checks, Check{"job", 7}, mvcc.Latest), m.Hold(&checks)); err != nil {
		t.Fatal(err)
	}
	expectToken(0)
	m.Unhold(&checks)
	expectToken(8)
	if err := m.Hold(&checks); !pgerr.Is(err, pgerr.ObjectNotInPrerequisiteState) {
		t.Errorf("a stale token gives %v", err)
	}
	const oldSnapshot = 1
	if err := m.Check(&Checks{}, Check{"job", 8}, oldSnapshot); !pgerr.Is(err, pgerr.SerializationFailure) {
		t.Errorf("a snapshot from before the grant gives %v", err)
	}
}
