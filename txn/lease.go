package txn

import (
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn/arbiter"
)

const maxLeaseNameBytes = 1024

// leases serialises all changes to lease records.
type leases struct {
	mu sync.Mutex
	// held counts the committing and prepared transactions that have checked
	// each lease. They can no longer be failed, so the lease cannot be granted.
	held map[string]int
}

// lease is the latest grant of a name. Its record stays, so that tokens keep rising.
type lease struct {
	token   int64
	expires time.Time
	holder  uint32 // the role that acquired it; zero in records that lack one
	// granted is the newest snapshot at the grant. It holds all that earlier holders wrote.
	granted Timestamp
}

type leaseCheck struct {
	Name  string
	Token int64
}

func (db *DB) loadLease(name string) (lease, error) {
	if err := db.needPresent(); err != nil {
		return lease{}, err
	}
	if len(name) > maxLeaseNameBytes {
		return lease{}, pgerr.New(pgerr.NameTooLong, "lease name is longer than %d bytes", maxLeaseNameBytes)
	}
	value, err := db.home.Load(storage.LeaseRecord, name)
	if value == nil {
		return lease{}, storageError(err)
	}
	l := lease{token: int64(binary.BigEndian.Uint64(value)), expires: time.UnixMicro(int64(binary.BigEndian.Uint64(value[8:])))}
	if len(value) >= 20 {
		l.holder = binary.BigEndian.Uint32(value[16:])
	}
	if len(value) >= 28 {
		l.granted = Timestamp(binary.BigEndian.Uint64(value[20:]))
	}
	return l, storageError(err)
}

// changeLease durably stores what change makes of a lease, if it reports true.
func (db *DB) changeLease(name string, change func(l *lease, now time.Time) bool) (bool, error) {
	db.leases.mu.Lock()
	defer db.leases.mu.Unlock()
	l, err := db.loadLease(name)
	if err != nil || !change(&l, arbiter.WallTime()) {
		return false, err
	}
	value := binary.BigEndian.AppendUint64(nil, uint64(l.token))
	value = binary.BigEndian.AppendUint64(value, uint64(l.expires.UnixMicro()))
	value = binary.BigEndian.AppendUint32(value, l.holder)
	value = binary.BigEndian.AppendUint64(value, uint64(l.granted))
	db.home.Save(storage.Record{Kind: storage.LeaseRecord, Name: name, Value: value})
	return true, nil
}

func checkTTL(ttl time.Duration) error {
	if ttl <= 0 {
		return pgerr.New(pgerr.InvalidParameterValue, "a lease's time to live must be positive")
	}
	return nil
}

// AcquireLease grants a lease, unless another holds it. The token is above all
// earlier ones for the name. Leases are durable and outside transactions.
func (db *DB) AcquireLease(name string, ttl time.Duration) (token int64, ok bool, err error) {
	return db.AcquireLeaseFor(0, name, ttl)
}

// LatestLease returns a lease's last token, and the holder that it went to.
func (db *DB) LatestLease(name string) (token int64, holder uint32, err error) {
	l, err := db.loadLease(name)
	return l.token, l.holder, err
}

// AcquireLeaseFor is AcquireLease that records a holder.
func (db *DB) AcquireLeaseFor(holder uint32, name string, ttl time.Duration) (token int64, ok bool, err error) {
	if err := checkTTL(ttl); err != nil {
		return 0, false, err
	}
	ok, err = db.changeLease(name, func(l *lease, now time.Time) bool {
		if l.expires.After(now) || db.leases.held[name] > 0 {
			return false
		}
		token = l.token + 1
		*l = lease{token, now.Add(ttl), holder, db.clock.Durable()}
		return true
	})
	return token, ok, err
}

// RenewLease makes a lease last for ttl from now, if the token still holds it.
func (db *DB) RenewLease(name string, token int64, ttl time.Duration) (bool, error) {
	if err := checkTTL(ttl); err != nil {
		return false, err
	}
	return db.changeLease(name, func(l *lease, now time.Time) bool {
		holds := l.token == token && l.expires.After(now)
		l.expires = now.Add(ttl)
		return holds
	})
}

// ReleaseLease ends a lease, if the token still holds it.
func (db *DB) ReleaseLease(name string, token int64) (bool, error) {
	return db.changeLease(name, func(l *lease, now time.Time) bool {
		holds := l.token == token && l.expires.After(now)
		l.expires = time.Unix(0, 0)
		return holds
	})
}

// CheckLease fails, now and again at commit, unless token is the lease's latest.
// It also fails if the transaction reads from before the grant, and so could miss
// what an earlier holder wrote. A rollback to a savepoint does not undo the check.
func (t *Txn) CheckLease(name string, token int64) error {
	check := leaseCheck{name, token}
	if !slices.Contains(t.leases, check) {
		t.leases = append(t.leases, check)
	}
	t.db.leases.mu.Lock()
	defer t.db.leases.mu.Unlock()
	l, err := t.db.verifyLease(check)
	if err != nil {
		return err
	}
	if t.oldestSnapshot() < l.granted {
		t.leaseAfterSnapshot = &check
		return check.errOldSnapshot()
	}
	return nil
}

// oldestSnapshot returns the oldest time that the transaction is reading at.
func (t *Txn) oldestSnapshot() Timestamp {
	if t.started && t.UsesSnapshot() {
		return t.snapshot
	}
	oldest := latest
	for _, v := range t.views {
		oldest = min(oldest, v.Snapshot())
	}
	return oldest
}

func (check leaseCheck) errOldSnapshot() error {
	return pgerr.New(pgerr.SerializationFailure, `could not serialize access due to a concurrent grant of lease "%s"`, check.Name).
		WithDetail("Token %d was granted after this transaction took its snapshot, which may lack the writes of earlier holders.", check.Token).
		WithHint("Retry the transaction with the same token.")
}

func (db *DB) verifyLease(check leaseCheck) (lease, error) {
	l, err := db.loadLease(check.Name)
	switch {
	case err != nil:
		return l, err
	case check.Token > l.token || check.Token <= 0:
		return l, pgerr.New(pgerr.ObjectNotInPrerequisiteState, `token %d of lease "%s" was never granted`, check.Token, check.Name)
	case check.Token < l.token:
		return l, pgerr.New(pgerr.ObjectNotInPrerequisiteState, `token %d of lease "%s" is stale`, check.Token, check.Name).
			WithDetail("Token %d has been granted since.", l.token)
	}
	return l, nil
}

// holdLeases verifies the checks, and keeps them true until the transaction ends.
func (t *Txn) holdLeases() error {
	if len(t.leases) == 0 {
		return nil
	}
	if t.leaseAfterSnapshot != nil {
		return t.leaseAfterSnapshot.errOldSnapshot()
	}
	ls := &t.db.leases
	ls.mu.Lock()
	defer ls.mu.Unlock()
	for _, check := range t.leases {
		if _, err := t.db.verifyLease(check); err != nil {
			return err
		}
	}
	if ls.held == nil {
		ls.held = map[string]int{}
	}
	for _, check := range t.leases {
		ls.held[check.Name]++
	}
	t.leasesHeld = true
	return nil
}

func (t *Txn) releaseLeases() {
	if !t.leasesHeld {
		return
	}
	ls := &t.db.leases
	ls.mu.Lock()
	defer ls.mu.Unlock()
	for _, check := range t.leases {
		ls.held[check.Name]--
		if ls.held[check.Name] == 0 {
			delete(ls.held, check.Name)
		}
	}
}
