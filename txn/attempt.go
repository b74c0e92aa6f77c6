package txn

// This file runs transactions on a reader: a standby that the SQL leader keeps current. See package readers.

import (
	"errors"
	"slices"
	"time"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/txn/readers"
	"github.com/txdb/txdb/txn/shard"
)

// readerTxnBits is how many low bits of a transaction's id count those of one reader.
const readerTxnBits = 40

// startReader is recover for a reader.
func (db *DB) startReader() (err error) {
	db.subscription, err = readers.Subscribe(*db.cfg.Reader, db.dir.Stores, db.versionCacheBytes())
	if err != nil {
		return err
	}
	db.clock = db.subscription.Clock
	db.snapshots = db.subscription.Snapshots
	db.spills = db.subscription.Spills
	db.lastTxnID.Store(uint64(db.subscription.Number) << readerTxnBits)
	db.openServices()
	for i := range db.dir.Stores {
		db.shards = append(db.shards, shard.New(db.subscription.Versions(i), &db.locks.Graph))
	}
	return nil
}

// Subscription returns nil unless the DB is a reader.
func (db *DB) Subscription() *readers.Subscription { return db.subscription }

// FollowCatalog is how a reader gets the catalog. It passes what a span holds now to Config.Watch, and then each change.
func (db *DB) FollowCatalog(span Span) error {
	c := db.NewClient(0)
	defer c.Close()
	c.attempt = &c.attemptMemory
	db.subscription.BeginLoad(c.attempt, c.owner)
	var entries []Entry
	view, err := c.Begin(Options{}).Statement()
	if err == nil {
		err = view.Scan(span, func(e Entry) error {
			entries = append(entries, e)
			return nil
		})
	}
	if c.EndAttempt(err != nil) != readers.Succeeded {
		return errors.Join(errors.New("cannot read the catalog"), err)
	}
	db.cfg.Watch(entries)
	db.subscription.WatchCatalog(view.snapshot, func(changes []readers.CatalogChange) {
		entries := make([]Entry, len(changes))
		for i, change := range changes {
			entries[i] = Entry{Ref{Place: Pinned(0), Key: change.Key, Version: change.Commit}, change.Value}
		}
		db.cfg.Watch(entries)
	})
	return nil
}

// BeginAttempt lets a reader's client run a transaction, until EndAttempt. It reports false if that is certain to fail.
func (c *Client) BeginAttempt(withSnapshot bool) bool {
	c.attempt = &c.attemptMemory
	c.db.subscription.Begin(c.attempt, c.owner, withSnapshot)
	return c.attempt.Err() == nil
}

// EndAttempt says whether what the client has read since BeginAttempt may be used. hasFailed says that it met some error.
func (c *Client) EndAttempt(hasFailed bool) readers.Outcome {
	outcome := c.attempt.End(hasFailed)
	c.attempt = nil
	return outcome
}

// LastAttempt returns the one that has just ended.
func (c *Client) LastAttempt() *readers.Attempt { return &c.attemptMemory }

// LeaderTime returns the time by the SQL leader's clock at which the attempt began. If it cannot, the attempt has failed.
func (c *Client) LeaderTime() time.Time { return c.attempt.Time() }

// AskLeader sends a request of the layers above to the SQL leader, and returns its reply.
func (t *Txn) AskLeader(topic readers.Topic, request []byte) ([]byte, error) {
	return t.db.subscription.Ask(t.client.owner, topic, request)
}

// RequireLeader must precede all that a reader cannot do, and that this package would not refuse.
// On a reader it returns an error, and the attempt has failed.
func (c *Client) RequireLeader() error {
	if c.attempt == nil {
		return nil
	}
	return c.attempt.Fail(readers.NeedsLeader)
}

// startAttempt is start on a reader. It leaves to the SQL leader the methods that lock, or that read what is not committed.
func (t *Txn) startAttempt() (err error) {
	switch t.method {
	case statementSnapshots:
		return nil
	case oneSnapshot, oneSnapshotWithRangeMarks:
		t.snapshot, err = t.attemptSnapshot()
		return err
	}
	return t.client.RequireLeader()
}

func (t *Txn) attemptSnapshot() (Timestamp, error) {
	t.client.pin.Acquire()
	return t.client.attempt.Snapshot(t.method == oneSnapshotWithRangeMarks)
}

// addAttemptView completes a new View on a reader.
func (t *Txn) addAttemptView(v *View) (_ *View, err error) {
	v.ofAttempt = true
	if !t.UsesSnapshot() {
		v.snapshot, err = t.attemptSnapshot()
		if err != nil {
			return nil, err
		}
	}
	t.views = append(t.views, v)
	return v, nil
}

func (t *Txn) lockTableInAttempt(id uint32, mode TableMode) error {
	if mode != AccessShare {
		return t.client.RequireLeader()
	}
	return t.client.attempt.LockTable(id)
}

// getInAttempt is Get on a reader.
func (v *View) getInAttempt(place Place, key []byte) (row mvcc.Row, err error) {
	t := v.txn
	if !t.client.attempt.LooksUp() {
		if err := v.prepareShards(place); err != nil {
			return row, err
		}
		const forWrite = false
		return v.getWithoutWaiting(t.part(place), key, forWrite)
	}
	rows, err := v.look(place, key, nil)
	if len(rows) > 0 {
		row = rows[0]
	}
	return row, err
}

// scanByLookup is scanBatches for an attempt that has no snapshot from the SQL leader.
func (v *View) scanByLookup(span Span, visit func(rows Rows, atSnapshot bool) error) error {
	rows, err := v.look(span.Place, span.Start, span.End)
	if err != nil {
		return err
	}
	if span.Reverse {
		slices.Reverse(rows)
	}
	const atSnapshot = true
	return visit(rows, atSnapshot)
}

func (v *View) look(place Place, start, end []byte) ([]mvcc.Row, error) {
	db, attempt := v.txn.db, v.txn.client.attempt
	switch {
	case !v.ofAttempt:
		return nil, attempt.Fail(readers.NeedsLeader)
	case place != Everywhere:
		return attempt.Look(db.ShardOf(place), start, end, v.snapshot)
	case len(db.shards) == 1:
		return attempt.Look(0, start, end, v.snapshot)
	}
	return nil, attempt.Fail(readers.NeedsSnapshot)
}

// prepareShards waits until a reader's replicas of a place hold the View's snapshot.
func (v *View) prepareShards(place Place) error {
	db, attempt := v.txn.db, v.txn.client.attempt
	if !v.ofAttempt {
		return attempt.Fail(readers.NeedsLeader)
	}
	if place != Everywhere {
		return attempt.Prepare(db.ShardOf(place))
	}
	for i := range db.shards {
		if err := attempt.Prepare(i); err != nil {
			return err
		}
	}
	return nil
}
