package txn

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/lockmgr"
	"github.com/txdb/txdb/txn/arbiter"
	"github.com/txdb/txdb/txn/ssi"
)

// Client is a connection: it runs one transaction at a time and is a node of
// the waits-for graph.
type Client struct {
	db            *DB
	session       *arbiter.Session
	owner         *lockmgr.Owner
	listener      arbiter.Listener
	memory        *quota.Account
	held          quota.Claim // for heldBytes
	subscriptions int
	txn           Txn // reused by each transaction

	// For listings, which other goroutines make.
	running   atomic.Uint64 // the transaction's id, or 0
	mode      atomic.Uint32 // its Level, doubled, plus 1 if it is read-only
	deferring atomic.Pointer[ssi.Tx]
}

// NewClient returns a client. Internal work uses a pid of 0 or less.
func (db *DB) NewClient(pid int32) *Client {
	c := &Client{db: db, session: db.arbiter.NewSession(pid)}
	c.owner = c.session.Owner
	c.txn.client, c.txn.db = c, db
	db.mu.Lock()
	defer db.mu.Unlock()
	db.clients[c] = struct{}{}
	return c
}

// ChargeTo makes the account answer for the writes and locks of the client's
// transactions, which spill early when it is refused.
func (c *Client) ChargeTo(memory *quota.Account) { c.memory = memory }

// Close rolls back, releases advisory locks and stops listening.
func (c *Client) Close() {
	defer c.db.stopOnPanic()
	c.txn.Rollback()
	c.session.Close()
	c.db.arbiter.Hub.Close(&c.listener)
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
	if err := c.owner.Block(d, func() bool { return false }); !errors.Is(err, lockmgr.ErrTimeout) {
		return err
	}
	return nil
}

// SetTimeouts sets how long a lock wait may last (0 is for ever), and how long
// it lasts before it looks for a deadlock.
func (c *Client) SetTimeouts(lock, deadlock time.Duration) {
	c.owner.LockTimeout, c.owner.DeadlockTimeout = lock, deadlock
}

// OnWait sets what to call, on the client's goroutine, before and after each
// lock wait or Sleep.
func (c *Client) OnWait(f func(waiting bool)) { c.owner.OnWait = f }
