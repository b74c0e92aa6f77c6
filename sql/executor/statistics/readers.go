package statistics

// A reader samples no table. It borrows the SQL leader's statistics, and keeps them until the
// SQL leader says that it would no longer use them. So all nodes make the same plans.

import (
	"encoding/binary"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/txn"
	"github.com/txdb/txdb/txn/readers"
)

// loans has the versions that readers may have.
type loans struct {
	mu       sync.Mutex
	versions map[*Version]struct{}
	// recalls counts, on a reader, the times that some were called outdated.
	recalls atomic.Uint64
}

// ShareWithReaders connects the cache to the others of its cluster, if it is in one. committed returns the catalog.
func (c *Cache) ShareWithReaders(committed func() *catalog.Snapshot) {
	if registry := c.db.Readers(); registry != nil {
		c.loans.versions = map[*Version]struct{}{}
		registry.Handle(readers.Statistics, func(request []byte) []byte { return c.lend(committed(), binary.BigEndian.Uint32(request)) })
		registry.BeforeAnnounce(c.recallOutdated)
	}
	if subscription := c.db.Subscription(); subscription != nil {
		subscription.Handle(readers.OutdatedStatistics, c.forgetOutdated)
	}
}

// lend returns a table's encoded statistics, or nil if there is no such table.
func (c *Cache) lend(cat *catalog.Snapshot, table catalog.OID) []byte {
	r := cat.Relation(table)
	if r == nil {
		return nil
	}
	client := c.db.NewClient(0)
	defer client.Close()
	v := c.Get(client.Begin(txn.Options{ReadOnly: true}), cat, r)
	c.loans.mu.Lock()
	defer c.loans.mu.Unlock()
	c.loans.versions[v] = struct{}{}
	return encode(v.Statistics)
}

// recallOutdated tells the readers the file nodes whose borrowed statistics are stale.
func (c *Cache) recallOutdated() {
	c.loans.mu.Lock()
	defer c.loans.mu.Unlock()
	var fileNodes []byte
	for v := range c.loans.versions {
		if entry, _ := c.tables.Load(v.table.fileNode); entry != v.table || v.Stale() {
			delete(c.loans.versions, v)
			fileNodes = binary.BigEndian.AppendUint32(fileNodes, v.table.fileNode)
		}
	}
	if fileNodes != nil {
		c.db.Readers().Tell(readers.OutdatedStatistics, fileNodes)
	}
}

func (c *Cache) forgetOutdated(fileNodes []byte) []byte {
	c.loans.mu.Lock()
	defer c.loans.mu.Unlock()
	c.loans.recalls.Add(1)
	for encoded := range slices.Chunk(fileNodes, 4) {
		if t, ok := c.tables.Load(binary.BigEndian.Uint32(encoded)); ok {
			t.(*Table).current.Store(nil)
		}
	}
	return nil
}

// borrow is Get on a reader. What it cannot be sure of it returns as stale.
func (c *Cache) borrow(tx *txn.Txn, t *Table, r *catalog.Relation) *Version {
	recalls := c.loans.recalls.Load()
	v := &Version{table: t}
	record, _ := tx.AskLeader(readers.Statistics, binary.BigEndian.AppendUint32(nil, r.OID))
	if len(record) > 0 {
		v.Statistics, _ = decode(record)
	}
	c.loans.mu.Lock()
	defer c.loans.mu.Unlock()
	if len(record) > 0 && c.loans.recalls.Load() == recalls {
		t.current.Store(v)
	}
	return v
}
