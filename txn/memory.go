package txn

import (
	"slices"

	"github.com/txdb/txdb/internal/quota"
)

// Estimates of memory, besides the names.
const (
	advisoryLockBytes = 512
	subscriptionBytes = 512
	messageBytes      = 192
	preparedBytes     = 8 << 10
	// savedItemBytes is for each write, lock and mark of a prepared transaction.
	savedItemBytes = 256
)

// shares are the uses of memory that outlast statements and connections.
type shares struct {
	prepared      *quota.Share
	notifications *quota.Share // that wait for listeners
	data          *quota.Share // under Config.Memory
}

func (db *DB) divideMemory() {
	db.memory = quota.NewMemoryPool(db.cfg.TotalMemory)
	db.shares = shares{prepared: db.memory.NewShare(2), notifications: db.memory.NewShare(2), data: db.memory.NewShare(3)}
}

// Memory returns the pool that Config.TotalMemory bounds.
func (db *DB) Memory() *quota.Pool { return db.memory }

// heldBytes estimates the client's advisory locks, subscriptions and unsent messages.
func (c *Client) heldBytes() int64 {
	m := &c.txn.messages
	bytes := c.session.AdvisoryLocks()*advisoryLockBytes + len(m.list)*messageBytes + m.bytes
	return int64(bytes + (c.subscriptions+m.changes())*subscriptionBytes)
}

// claimHeld precedes holding more bytes of those.
func (c *Client) claimHeld(more int) error { return c.held.Cover(c.memory, c.heldBytes()+int64(more)) }

// releaseHeld follows giving some of them up.
func (c *Client) releaseHeld() {
	if c.held.Bytes() > 0 {
		_ = c.held.Resize(c.memory, min(c.heldBytes(), c.held.Bytes())) // shrinking is never refused
	}
}

// memory estimates what the transaction holds while it is prepared.
func (saved *savedTxn) memory() int64 {
	bytes := preparedBytes + len(saved.Locks)*advisoryLockBytes + len(saved.Stores)*savedItemBytes
	for _, s := range saved.Shards {
		for _, w := range s.Writes {
			bytes += savedItemBytes + len(w.Key) + len(w.Change)
		}
		for _, l := range slices.Concat(s.Locks, s.Fences) {
			bytes += savedItemBytes + len(l.Start) + len(l.End)
		}
	}
	for _, r := range slices.Concat(saved.Marks.Reads, saved.Marks.Writes) {
		bytes += savedItemBytes + len(r.Start) + len(r.End)
	}
	return int64(bytes)
}
