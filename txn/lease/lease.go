// Package lease grants named leases with fencing tokens. It is internal to txdb.
//
// A lease is durable, and belongs to its token rather than to a connection or a
// transaction. Each grant of a name has a greater token than the one before. A client
// that was paused past its lease's expiry must not write, so its transaction checks the
// token: see Checks.
package lease

import (
	"encoding/binary"
	"sync"
	"time"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn/clock"
)

const maxNameBytes = 1024

// Manager keeps the leases of one database. It is safe for concurrent use.
type Manager struct {
	store     *storage.Store
	clock     *clock.Clock
	available func() error

	mu sync.Mutex // serialises all changes to lease records, and guards held
	// held counts, by name, the committing and prepared transactions that have checked a
	// lease. They can no longer be made to fail, so the lease cannot be granted again.
	held map[string]int
}

// NewManager returns the leases whose records are in store. Every use of a lease first
// calls available, and fails with its error.
func NewManager(store *storage.Store, clock *clock.Clock, available func() error) *Manager {
	return &Manager{store: store, clock: clock, available: available, held: map[string]int{}}
}

// grant is the latest grant of a name. Its record stays for good, so that tokens keep rising.
type grant struct {
	token   int64
	expires time.Time
	holder  uint32 // the role that acquired it; 0 if that was not recorded
	// snapshot is the newest snapshot at the grant. It holds all that earlier holders wrote.
	snapshot mvcc.Timestamp
}

// A grant's record has these fields, big-endian, at these offsets. Records of
// earlier builds end before the holder or before the snapshot.
const (
	tokenOffset    = 0
	expiresOffset  = 8 // in Unix microseconds
	holderOffset   = 16
	snapshotOffset = 20
	recordLen      = 28
)

// load returns the zero grant for a name that was never granted.
func (m *Manager) load(name string) (grant, error) {
	if err := m.available(); err != nil {
		return grant{}, err
	}
	if len(name) > maxNameBytes {
		return grant{}, pgerr.New(pgerr.NameTooLong, "lease name is longer than %d bytes", maxNameBytes)
	}
	stored, err := m.store.Load(storage.LeaseRecord, name)
	if stored == nil || err != nil {
		return grant{}, storage.SQLError(err)
	}
	var record [recordLen]byte
	copy(record[:], stored)
	return grant{
		token:    int64(binary.BigEndian.Uint64(record[tokenOffset:])),
		expires:  time.UnixMicro(int64(binary.BigEndian.Uint64(record[expiresOffset:]))),
		holder:   binary.BigEndian.Uint32(record[holderOffset:]),
		snapshot: mvcc.Timestamp(binary.BigEndian.Uint64(record[snapshotOffset:])),
	}, nil
}

// save stores a grant durably. m.mu must be held.
func (m *Manager) save(name string, g grant) {
	record := make([]byte, recordLen)
	binary.BigEndian.PutUint64(record[tokenOffset:], uint64(g.token))
	binary.BigEndian.PutUint64(record[expiresOffset:], uint64(g.expires.UnixMicro()))
	binary.BigEndian.PutUint32(record[holderOffset:], g.holder)
	binary.BigEndian.PutUint64(record[snapshotOffset:], uint64(g.snapshot))
	m.store.Save(storage.Record{Kind: storage.LeaseRecord, Name: name, Value: record})
}

func checkTTL(ttl time.Duration) error {
	if ttl <= 0 {
		return pgerr.New(pgerr.InvalidParameterValue, "a lease's time to live must be positive")
	}
	return nil
}

// Acquire grants a lease to the role holder, unless another has it. The token is above
// all earlier ones for the name.
func (m *Manager) Acquire(holder uint32, name string, ttl time.Duration) (token int64, granted bool, err error) {
	if err := checkTTL(ttl); err != nil {
		return 0, false, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	previous, err := m.load(name)
	if err != nil {
		return 0, false, err
	}
	now := clock.WallTime()
	if previous.expires.After(now) || m.held[name] > 0 {
		return 0, false, nil
	}
	next := grant{token: previous.token + 1, expires: now.Add(ttl), holder: holder, snapshot: m.clock.Durable()}
	m.save(name, next)
	return next.token, true, nil
}

// Latest returns a lease's last token, and the role that it went to.
func (m *Manager) Latest(name string) (token int64, holder uint32, err error) {
	g, err := m.load(name)
	return g.token, g.holder, err
}

// Renew makes a lease last for ttl from now, and reports whether the token still held it.
func (m *Manager) Renew(name string, token int64, ttl time.Duration) (bool, error) {
	if err := checkTTL(ttl); err != nil {
		return false, err
	}
	return m.setExpiry(name, token, func(now time.Time) time.Time { return now.Add(ttl) })
}

// Release ends a lease, and reports whether the token still held it.
func (m *Manager) Release(name string, token int64) (bool, error) {
	return m.setExpiry(name, token, func(time.Time) time.Time { return time.Unix(0, 0) })
}

// setExpiry changes when a lease expires, if the token still holds it.
func (m *Manager) setExpiry(name string, token int64, expiry func(now time.Time) time.Time) (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	g, err := m.load(name)
	if err != nil {
		return false, err
	}
	now := clock.WallTime()
	if g.token != token || !g.expires.After(now) {
		return false, nil
	}
	g.expires = expiry(now)
	m.save(name, g)
	return true, nil
}
