package txn

import (
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/txdb/txdb/storage"
)

// The first format wrote a new value of an index entry as an insert, so nothing queued the old one.
func TestVersionsThatTheFirstFormatLeftAreCollected(t *testing.T) {
	e := open(t, Config{FS: vfs.NewCrashableMem()})
	for value := range 5 {
		c := e.begin(ReadCommitted)
		e.must(c.run(true, func(v *View) error { return v.Put(placeOf(1), accounts.key(1), number(value)) }))
		e.must(c.Commit())
	}
	e.shard0.Save(storage.Record{Kind: storage.GarbageRecord, Name: "tidy", Value: []byte{}})
	e.crash()
	e.until(func() bool {
		e.Maintain()
		return e.countVersions(accounts) == 1
	})
	e.expect("1=4")
}
