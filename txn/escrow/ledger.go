// Package escrow keeps reservations: additions to a row that are pending until their transaction
// commits (O'Neil's escrow method). It is internal to txdb.
//
// A Ledger has an account for each row with pending reservations. That holds the row's newest
// committed value, and the Range of what the pending ones may add to it. A Holder is one
// transaction's part. It may end up adding its whole sum, its sum as of some savepoint, or nothing.
//
// Invariant: whichever of those each holder ends up with, the result lies in a range that was
// admitted. The last of them to be admitted was judged together with the ranges of all the others.
//
// The caller keeps every other writer from a row while the row has an account. So only the
// commit of a reservation changes the row, and the account's value stays the newest.
//
// Lock order: account.committing by rising key, then account.mu or Ledger.mu.
package escrow

import (
	"sync"

	"github.com/txdb/txdb/mvcc"
)

// Ledger is the accounts of all rows. The zero Ledger is empty. It is safe for concurrent use.
type Ledger struct {
	mu       sync.Mutex
	accounts map[string]*account
}

// Version is a committed value of a row.
type Version struct {
	Value  []byte
	Commit mvcc.Timestamp
	// InOneLog says that its commit is known to have written only to the row's shard.
	// It is then durable whenever a later write to that shard is.
	InOneLog bool
}

type account struct {
	holders int // guarded by Ledger.mu

	// committing is held by a commit from reading newest until it has replaced it.
	committing sync.Mutex

	mu      sync.Mutex
	newest  Version // Commit is 0 until it is loaded
	pending Range   // the sum of all holders' ranges
}

func (l *Ledger) join(key string) *account {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := l.accounts[key]
	if a == nil {
		if l.accounts == nil {
			l.accounts = map[string]*account{}
		}
		a = &account{}
		l.accounts[key] = a
	}
	a.holders++
	return a
}

func (l *Ledger) leave(key string, a *account) {
	l.mu.Lock()
	defer l.mu.Unlock()
	a.holders--
	if a.holders == 0 {
		delete(l.accounts, key)
	}
}

// Len returns how many rows have an account.
func (l *Ledger) Len() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.accounts)
}
