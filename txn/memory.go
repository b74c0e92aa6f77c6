package txn

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/txn/xarecord"
)

// Estimates of the memory that one thing takes, beside its name or key.
const (
	advisoryLockBytes  = 512
	subscriptionBytes  = 512
	notifyCommandBytes = 192
	preparedTxnBytes   = 8 << 10
	// preparedItemBytes is for each write, lock and mark of a prepared transaction.
	preparedItemBytes = 256
)

// memoryShares are the uses of memory that outlast statements and connections.
type memoryShares struct {
	prepared      *quota.Share // prepared transactions
	notifications *quota.Share // notifications that wait for listeners
	data          *quota.Share // the stores' files, under Config.Memory
}

func (db *DB) divideMemory() {
	db.memory = quota.NewMemoryPool(db.cfg.TotalMemory)
	const half, threeQuarters = 2, 3
	db.shares = memoryShares{
		prepared:      db.memory.NewShare(half),
		notifications: db.memory.NewShare(half),
		data:          db.memory.NewShare(threeQuarters),
	}
	db.hub.Memory = db.shares.notifications
}

// Memory returns the pool that Config.TotalMemory bounds.
func (db *DB) Memory() *quota.Pool { return db.memory }

// heldBytes estimates the client's advisory locks, subscriptions and unsent notifications.
func (c *Client) heldBytes() int64 {
	outbox := &c.txn.outbox
	total := c.locks.AdvisoryLocks() * advisoryLockBytes
	total += outbox.Len()*notifyCommandBytes + outbox.Bytes()
	total += (c.listener.Subscriptions() + outbox.SubscriptionChanges()) * subscriptionBytes
	return int64(total)
}

// claimHeld must be called before heldBytes grows by the given amount.
func (c *Client) claimHeld(more int) error { return c.held.Cover(c.memory, c.heldBytes()+int64(more)) }

// releaseHeld must be called after heldBytes has shrunk.
func (c *Client) releaseHeld() {
	if c.held.Bytes() > 0 {
		_ = c.held.Resize(c.memory, min(c.heldBytes(), c.held.Bytes())) // shrinking is never refused
	}
}

// preparedMemory estimates what a transaction holds while it is prepared.
func preparedMemory(saved *xarecord.Transaction) int64 {
	total := preparedTxnBytes + len(saved.Locks)*advisoryLockBytes + len(saved.Relations)*preparedItemBytes
	total += proto.Size(saved.Captured)
	for _, s := range saved.Shards {
		for _, w := range s.Writes {
			total += preparedItemBytes + len(w.Key) + len(w.Change)
		}
		for _, l := range slices.Concat(s.KeyLocks, s.RangeLocks) {
			total += preparedItemBytes + len(l.Start) + len(l.End)
		}
	}
	for _, r := range saved.Reservations {
		total += (2+len(r.Amounts))*preparedItemBytes + len(r.Key) + int(r.RowBytes)
	}
	for _, r := range slices.Concat(saved.Marks.GetReads(), saved.Marks.GetWrites()) {
		total += preparedItemBytes + len(r.Start) + len(r.End)
	}
	return int64(total)
}
