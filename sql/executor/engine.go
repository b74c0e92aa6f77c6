// Package executor runs SQL statements in transactions that its caller begins and ends.
//
// An [Engine] holds what all connections share, above all the committed catalog. A [Conn] is
// one connection's part. [Conn.Prepare] binds and plans a statement, [Conn.Start] locks its
// tables and takes its snapshot, and [Run.Rows] runs it. The subpackages do the work: operator
// runs plans, table writes rows, constraint checks foreign keys, and ddl changes the catalog.
package executor

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/counters"
	"github.com/txdb/txdb/sql/executor/ddl"
	"github.com/txdb/txdb/sql/executor/sequence"
	"github.com/txdb/txdb/sql/executor/statistics"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

// Engine is what all connections share.
type Engine struct {
	db *txn.DB
	// catalog is the committed catalog. A commit replaces it before it releases its locks.
	catalog    atomic.Pointer[catalog.Snapshot]
	watcher    atomic.Pointer[SubscriptionWatcher]
	sequences  *sequence.Counters
	statistics *statistics.Cache
	counters   *counters.Server
	// lastCreateTS is the version of the catalog that the engine found at its start.
	lastCreateTS uint64

	oidMu            sync.Mutex
	nextOID, lastOID catalog.OID // those between are reserved

	connMu      sync.Mutex
	connections map[catalog.OID]int // by database
	blocked     map[catalog.OID]bool
	cleanedUp   sync.Map // database → *sync.Once
}

// Open opens the data and loads the catalog, making one if the data directory is new.
func Open(cfg txn.Config, registry *catalog.Registry) (*Engine, error) {
	e := &Engine{connections: map[catalog.OID]int{}, blocked: map[catalog.OID]bool{}}
	e.catalog.Store(catalog.NewSnapshot(registry))
	e.counters = counters.NewServer(func(id uint32) bool { return e.catalog.Load().Exists(id) })
	cfg.Watch = e.onCatalogCommit
	cfg.Reservable = table.ReservableRows{Committed: e.catalog.Load}
	cfg.DescribeKey = func(key []byte) (string, string) { return table.DescribeKey(e.catalog.Load(), key) }
	cfg.DescribeTable = func(id uint32) string {
		if object := e.catalog.Load().Object(id); object != nil {
			return object.Head().Name
		}
		return ""
	}
	db, err := txn.Open(cfg)
	if err != nil {
		return nil, err
	}
	e.db, e.sequences, e.statistics = db, sequence.New(db), statistics.New(db)
	if err := e.load(); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	if err := e.statistics.Restore(e.catalog.Load().Exists); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	e.dropOrphanedSlots()
	e.statistics.ShareWithReaders(e.catalog.Load)
	return e, nil
}

func (e *Engine) load() error {
	whole := txn.CatalogSpan()
	if e.db.Subscription() != nil {
		return e.db.FollowCatalog(whole)
	}
	client := e.db.NewClient(0)
	defer client.Close()
	t := client.Begin(txn.Options{})
	view := t.Newest()
	var entries []txn.Entry
	err := view.Scan(whole, func(entry txn.Entry) error {
		entries = append(entries, entry)
		e.lastCreateTS = max(e.lastCreateTS, uint64(entry.Version))
		return nil
	})
	if err == nil && len(entries) == 0 {
		err = ddl.Bootstrap(view)
	} else if err == nil {
		err = e.apply(entries)
	}
	view.Close()
	if err != nil {
		return err
	}
	return t.Commit()
}

func (e *Engine) apply(entries []txn.Entry) error {
	records := make([]catalog.Record, len(entries))
	for i, entry := range entries {
		records[i] = catalog.Record{Key: entry.Key, Value: entry.Value, Version: uint64(entry.Version)}
		if fileNode, dropped := records[i].DroppedFileNode(); dropped && e.statistics != nil {
			e.statistics.Forget(fileNode)
		}
	}
	next, err := e.catalog.Load().Apply(records...)
	if err == nil {
		e.reportSubscriptions(e.catalog.Swap(next), next, records)
	}
	return err
}

func (e *Engine) onCatalogCommit(changes []txn.Entry) {
	if err := e.apply(changes); err != nil {
		panic(fmt.Sprintf("cannot read a committed catalog change: %v", err))
	}
	e.dropOrphanedSlots()
}

// DB returns the transactional engine below.
func (e *Engine) DB() *txn.DB { return e.db }

// Close closes the data. Every Conn must be closed first.
func (e *Engine) Close() error {
	if readers := e.db.Readers(); readers != nil {
		readers.Close() // their requests use the statistics
	}
	e.statistics.Close()
	return errors.Join(e.sequences.Release(), e.db.Close())
}

const (
	oidCounter  = "oid"
	oidsPerSync = 1024
)

// newOID returns a number that no object or file node has ever had.
func (e *Engine) newOID() (catalog.OID, error) {
	e.oidMu.Lock()
	defer e.oidMu.Unlock()
	if e.nextOID == e.lastOID {
		stored, err := e.db.Counter(oidCounter)
		if err != nil {
			return 0, err
		}
		next := catalog.FirstUserOID
		if stored != nil {
			next = binary.BigEndian.Uint32(stored)
		}
		if next == catalog.RowArrayBit {
			next *= 2
		}
		if next&catalog.RowArrayBit != 0 {
			return 0, pgerr.New(pgerr.ProgramLimitExceeded, "object identifiers are exhausted")
		}
		if err := e.db.SetCounter(oidCounter, binary.BigEndian.AppendUint32(nil, next+oidsPerSync)); err != nil {
			return 0, err
		}
		e.nextOID = next
		e.lastOID = next + oidsPerSync
	}
	e.nextOID++
	return e.nextOID - 1, nil
}
