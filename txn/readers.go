package txn

// This file is what the SQL leader's transactions owe to the readers on other nodes. See package readers.

import (
	"slices"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage/keyspace"
	"github.com/txdb/txdb/twopc"
	"github.com/txdb/txdb/txn/readers"
)

// Readers returns nil unless the DB is that of a cluster's SQL leader.
func (db *DB) Readers() *readers.Registry { return db.readers }

// AskReaders is readers.Registry.Ask, for as long as the client is not interrupted.
func (c *Client) AskReaders(topic readers.Topic, request []byte, use func(reply []byte)) {
	c.db.readers.Ask(c.owner, topic, request, use)
}

// admitReaders must precede the recovery of locks.
func (db *DB) admitReaders() {
	if db.cfg.Replicas != nil {
		db.readers = readers.NewRegistry(readers.Engine{
			Stores: db.dir.Stores, Clock: db.clock, Snapshots: db.snapshots, Locks: db.locks, SSI: db.ssi,
		})
	}
}

func (db *DB) closeReaderLinks() {
	if db.readers != nil {
		db.readers.Close()
	}
	if db.subscription != nil {
		db.subscription.Close()
	}
}

// withReadersExcluded runs work while all AccessShare locks on a table are in this node's lock table, if mode conflicts with those.
func (t *Txn) withReadersExcluded(table uint32, mode TableMode, work func() error) error {
	db := t.db
	if mode != AccessExclusive || db.readers == nil {
		return work()
	}
	agreement := db.readers.Exclude(table)
	defer db.readers.Admit(table)
	if err := agreement.Await(t.client.owner); err != nil {
		return err
	}
	return work()
}

// suspendReaders stops them if a commit changes the catalog, and reports whether resumeReaders must follow.
// It precedes the commit's timestamp, so that the wait for a lost reader holds up no other commit.
func (db *DB) suspendReaders(first twopc.Part) bool {
	isCatalog := func(w *mvcc.Write) bool { return keyspace.IsCatalog(w.Key) }
	if db.readers == nil || !slices.ContainsFunc(first.Writes, isCatalog) {
		return false
	}
	db.readers.Suspend().AwaitUninterrupted()
	return true
}

func (db *DB) resumeReaders(catalog []Entry) {
	changes := make([]readers.CatalogChange, len(catalog))
	for i, e := range catalog {
		changes[i] = readers.CatalogChange{Key: e.Key, Value: e.Value, Commit: e.Version}
	}
	db.readers.Resume(changes)
}
