package txn

// This file connects transactions to the change feed. See package feed.

import (
	"slices"
	"time"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
	"github.com/txdb/txdb/twopc"
	"github.com/txdb/txdb/txn/feed"
	"github.com/txdb/txdb/txn/locks"
)

func (db *DB) openFeed() (err error) {
	db.feed, err = feed.Open(feed.Config{
		Dir: db.dir, Clock: db.clock, KeepBytes: db.cfg.SlotKeepBytes, ChunkBytes: db.cfg.feedChunkBytes, Logger: db.cfg.Logger,
	})
	return err
}

// Feed returns the change feed, which a standby does not have.
func (db *DB) Feed() (*feed.Feed, error) { return db.feed, db.refuseOnStandby() }

// Captures reports whether the transaction must pass each of its changes to Capture. It must
// be asked at each change that a slot could want, and always gives the same answer.
func (t *Txn) Captures() bool { return t.db.feed != nil && t.capture.IsOn(t.db.feed) }

// Capture adds a change to the feed if the transaction commits. It copies the bytes.
func (t *Txn) Capture(change feed.Change) error {
	t.touched = true
	t.capture.Add(change)
	if !t.capture.IsFull() {
		return nil
	}
	defer pgerr.OnPanic(t.db.stopProcess)
	if err := t.db.shard0.Outage(); err != nil {
		return err
	}
	if err := t.checkSpace(); err != nil {
		return err
	}
	t.capture.Flush()
	return nil
}

// SetOrigin marks the transaction's changes as coming from another server.
func (t *Txn) SetOrigin(name string) { t.capture.Origin = name }

// captureCatalog follows each write of a catalog key. With those in the feed, a consumer knows each row's table as it was.
func (t *Txn) captureCatalog(key []byte, c *mvcc.Content) error {
	if !t.Captures() {
		return nil
	}
	return t.Capture(feed.Change{Kind: feed.Catalog, Old: key, New: c.Value})
}

// completeCapture does what the feed needs before a commit or a PREPARE, and can fail.
func (t *Txn) completeCapture() error {
	if t.capture.Len() == 0 {
		return nil
	}
	if err := t.db.shard0.Outage(); err != nil {
		return err
	}
	t.WriterID()
	if !t.parts[0].WritesCatalog() {
		return nil
	}
	for _, w := range t.parts[0].Writes() {
		if !keyspace.IsCatalog(w.Key) {
			continue
		}
		committed, err := t.db.shards[0].Versions.Get(w.Key, &mvcc.Reader{At: latest})
		if err != nil {
			return storage.SQLError(err)
		}
		var value []byte
		if committed.Live() {
			value = committed.Value()
		}
		t.capture.AddUndo(w.Key, value)
	}
	return nil
}

// decideWithEntry is twopc's Decide, with the feed's entry among the writes of the first shard.
func (t *Txn) decideWithEntry(commit *twopc.Commit, ts Timestamp) {
	first := &commit.Parts[0]
	own := first.Writes
	place := Pinned(0)
	if first.Shard != 0 {
		place = own[0].Change.Place() // so that it moves with that slot of keys
	}
	if t.capture.HasStream() {
		commit.Records = append(commit.Records, t.capture.StreamRecord(ts))
	}
	first.Writes = slices.Concat(own, t.capture.Commit(ts, uint64(t.writerID), place))
	t.db.commits.Decide(commit, ts)
	first.Writes = own // no cache holds the feed
}

// awaitUncaptured waits for the transactions whose changes no slot will get. It does so by their table locks, so that the wait
// shows and can be found to be a deadlock. It polls for those that have none, as after a rollback to a savepoint.
func (t *Txn) awaitUncaptured() (err error) {
	const poll = 5 * time.Millisecond
	f := t.db.feed
	if f.HasUncaptured() {
		err = t.AwaitLockers(locks.AnyTable, Share, func(int, int, int32) {})
	}
	for err == nil && f.HasUncaptured() {
		err = t.client.Sleep(poll)
	}
	return err
}

// CreateSlot makes a slot, which the client has acquired. It waits for the writers that began while there was none.
// Unless it is nil, copier then takes the snapshot that has just what the slot will not give. It must use one, and not have started.
func (t *Txn) CreateSlot(info feed.SlotInfo, copier *Txn) (*feed.Slot, error) {
	f, err := t.db.Feed()
	if err != nil {
		return nil, err
	}
	if t.capture.HasStarted() {
		return nil, pgerr.New(pgerr.ActiveSQLTransaction, "cannot create logical replication slot in transaction that has performed writes")
	}
	info.ActivePID = t.client.owner.PID
	slot, err := f.Create(info)
	if err != nil {
		return nil, err
	}
	err = t.awaitUncaptured()
	position := f.Position()
	if err == nil && copier != nil {
		err = copier.start()
		position = copier.snapshot + 1
	}
	if err == nil {
		err = slot.Start(position)
	}
	if err != nil {
		_ = slot.Drop() // it fails only for a slot that has been stored
		return nil, err
	}
	return slot, nil
}

// ReadFeed starts at a position, or at the slot's if that is later. It also returns the catalog's values there, by key.
func (db *DB) ReadFeed(slot *feed.Slot, from Timestamp) (_ *feed.Reader, catalog map[string][]byte, err error) {
	if err := slot.Check(); err != nil {
		return nil, nil, err
	}
	if from > db.feed.Position() && db.shard0.Outage() == nil {
		db.clock.AwaitDurable(db.clock.Tick())
	}
	if from > db.feed.Position() {
		return nil, nil, pgerr.New(pgerr.InvalidParameterValue, "the requested starting point is ahead of this server's position")
	}
	reader := slot.Read(max(from, slot.Info().Confirmed))
	client := db.NewClient(0)
	defer client.Close()
	view, err := client.Begin(Options{}).Statement()
	if err != nil {
		return nil, nil, err
	}
	catalog = map[string][]byte{}
	err = view.Scan(CatalogSpan(), func(e Entry) error {
		catalog[string(e.Key)] = e.Value
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	return reader, catalog, reader.UndoCatalog(catalog, view.snapshot)
}

// CatalogSpan returns the span of all catalog keys.
func CatalogSpan() Span {
	return Span{Place: Pinned(0), Start: []byte{keyspace.Catalog}, End: []byte{keyspace.Catalog + 1}}
}
