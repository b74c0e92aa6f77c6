package txn

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/lockmgr"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn/clock"
	"github.com/txdb/txdb/txn/locks"
	"github.com/txdb/txdb/txn/notify"
	"github.com/txdb/txdb/txn/readers"
	"github.com/txdb/txdb/txn/ssi"
)

// Client is a connection: it runs one transaction at a time and is a node of
// the waits-for graph.
type Client struct {
	db       *DB
	locks    *locks.Holder  // table and advisory locks; row locks are in txn.parts
	owner    *lockmgr.Owner // of both
	pin      *clock.Pin
	listener notify.Listener
	memory   *quota.Account
	held     quota.Claim // for heldBytes
	txn      Txn         // reused by each transaction
	// attempt is set between BeginAttempt and EndAttempt, and points at attemptMemory.
	attempt       *readers.Attempt
	attemptMemory readers.Attempt

	// The rest is for listings, which other goroutines make.
	listedTxn     atomic.Uint64          // the transaction's id, or 0
	listedOptions atomic.Uint32          // see packOptions
	deferrable    atomic.Pointer[ssi.Tx] // set while it waits for a safe snapshot
}

// NewClient returns a client, which must be closed. Internal work uses a pid of 0 or less.
func (db *DB) NewClient(pid int32) *Client {
	holder := db.locks.NewHolder(pid)
	c := &Client{db: db, locks: holder, owner: holder.Owner, pin: db.snapshots.NewPin()}
	c.txn = Txn{client: c, db: db}
	db.mu.Lock()
	defer db.mu.Unlock()
	db.clients[c] = struct{}{}
	return c
}

// ChargeTo charges the writes and locks of the client's transactions to an account.
// They spill early when the account refuses more.
func (c *Client) ChargeTo(memory *quota.Account) { c.memory = memory }

// Close rolls back, releases advisory locks and stops listening.
func (c *Client) Close() {
	defer pgerr.OnPanic(c.db.stopProcess)
	c.txn.Rollback()
	c.locks.Close()
	c.pin.Close()
	c.db.hub.Close(&c.listener)
	c.held.Release()
	c.db.mu.Lock()
	defer c.db.mu.Unlock()
	delete(c.db.clients, c)
}

// Interrupt makes the current wait, later ones and Interrupted return err until
// ClearInterrupt. Any goroutine may call it.
func (c *Client) Interrupt(err error) { c.owner.Interrupt(err) }

// Interrupted returns the error given to Interrupt, if any.
func (c *Client) Interrupted() error { return c.owner.Interrupted() }

// ClearInterrupt undoes Interrupt.
func (c *Client) ClearInterrupt() { c.owner.ClearInterrupt() }

// Sleep waits for d, or until interrupted.
func (c *Client) Sleep(d time.Duration) error {
	if d <= 0 {
		return c.Interrupted()
	}
	never := func() bool { return false }
	err := c.owner.Block(d, never)
	if errors.Is(err, lockmgr.ErrTimeout) {
		return nil
	}
	return err
}

// SetTimeouts sets how long a lock wait may last (0 is for ever), and how long
// it lasts before it looks for a deadlock.
func (c *Client) SetTimeouts(lock, deadlock time.Duration) {
	c.owner.LockTimeout = lock
	c.owner.DeadlockTimeout = deadlock
}

// OnWait sets what to call, on the client's goroutine, before and after each
// lock wait or Sleep.
func (c *Client) OnWait(f func(waiting bool)) { c.owner.OnWait = f }
