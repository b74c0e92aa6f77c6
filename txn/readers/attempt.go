package readers

import (
	"slices"
	"time"

	"github.com/txdb/txdb/lockmgr"
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/sql/pgerr"
	pb "github.com/txdb/txdb/txn/readers/readerspb"
)

// Outcome says whether an Attempt stands and, if not, where its transaction should run.
type Outcome uint8

// The outcomes.
const (
	Succeeded Outcome = iota
	// Conflicted sends it to the SQL leader this time. The same transaction may succeed here later. It is also the outcome of any error.
	Conflicted
	// NeedsSnapshot says that it reads more than lookups can give.
	NeedsSnapshot
	// NeedsLeader says that it does what only the SQL leader can, or can do well.
	NeedsLeader
)

// maxRemoteReads bounds an Attempt's reads of other nodes' replicas, beyond one for each shard. They
// have no cache here, and have one on the SQL leader.
const maxRemoteReads = 32

// Attempt is one try at a read-only transaction. One goroutine uses it at a time.
type Attempt struct {
	s      *Subscription
	owner  *lockmgr.Owner
	number uint64

	// Subscription.mu guards these.
	tables    map[uint32]bool // that it has locked
	isAwaited bool            // the SQL leader knows of some of those locks

	outcome     Outcome
	hasSnapshot bool // it reads at snapshots from the SQL leader, and not by lookups
	isCurrent   bool // a lookup or a snapshot has shown that the reader had not been shut out when it began
	lookups     int
	remoteReads int
	waited      time.Duration
	began       time.Time // by the SQL leader's clock; zero before the first snapshot
	// These have a bit for each shard: those that were read at a snapshot, and those that are known to hold the latest.
	read, ready uint64
}

// maxReusedTables bounds the set that one attempt leaves to the next.
const maxReusedTables = 8

// Begin starts an attempt of the owner's process, in memory that the caller provides. End must follow.
func (s *Subscription) Begin(a *Attempt, owner *lockmgr.Owner, withSnapshot bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastAttempt++
	tables := a.tables
	if tables == nil || len(tables) > maxReusedTables {
		tables = map[uint32]bool{}
	}
	clear(tables)
	*a = Attempt{s: s, owner: owner, number: s.lastAttempt, tables: tables, hasSnapshot: withSnapshot}
	s.attempts[a] = struct{}{}
	if s.suspensions > 0 || s.hasEnded() {
		a.outcome = Conflicted
	}
}

// BeginLoad is Begin for the reading of the catalog, which need not wait while that changes: see WatchCatalog.
func (s *Subscription) BeginLoad(a *Attempt, owner *lockmgr.Owner) {
	const withSnapshot = true
	s.Begin(a, owner, withSnapshot)
	a.outcome = Succeeded
}

// Err returns nil unless the attempt has failed. No client sees its error.
func (a *Attempt) Err() error {
	if a.outcome == Succeeded {
		return nil
	}
	return pgerr.New(pgerr.CannotConnectNow, "this node cannot answer the query by itself")
}

// Fail gives the attempt its outcome, unless it has failed before, and returns Err. It stays failed even if that error is caught.
func (a *Attempt) Fail(outcome Outcome) error {
	if a.outcome == Succeeded {
		a.outcome = outcome
	}
	return a.Err()
}

// LockTable takes an AccessShare lock until End, or fails where it might have to wait.
func (a *Attempt) LockTable(table uint32) error {
	a.s.mu.Lock()
	defer a.s.mu.Unlock()
	switch {
	case a.tables[table]:
	case a.s.excluded[table]:
		return a.Fail(Conflicted)
	default:
		a.tables[table] = true
	}
	return a.Err()
}

// Snapshot returns the time for a statement to read at. The caller must hold a pin. With
// needsSafe, it is one at which a serializable transaction needs no tracking.
func (a *Attempt) Snapshot(needsSafe bool) (mvcc.Timestamp, error) {
	if err := a.Err(); err != nil {
		return 0, err
	}
	a.hasSnapshot = a.hasSnapshot || needsSafe
	if !a.hasSnapshot {
		return a.s.Clock.Durable(), nil
	}
	request := a.s.requestSnapshot(needsSafe)
	if err := a.s.await(a.owner, request.answered); err != nil || needsSafe && !request.answer.Safe {
		return 0, a.Fail(Conflicted)
	}
	a.isCurrent = true
	a.ready = 0
	if a.began.IsZero() {
		a.began = time.Unix(0, request.answer.WallTime)
	}
	return mvcc.Timestamp(request.answer.Time), nil
}

// Time returns the SQL leader's time of day as of the first snapshot. Without one, the attempt has failed.
func (a *Attempt) Time() time.Time {
	switch {
	case !a.hasSnapshot:
		_ = a.Fail(NeedsSnapshot)
	case a.began.IsZero():
		const needsSafe = false
		if _, err := a.Snapshot(needsSafe); err != nil {
			_ = a.Fail(Conflicted)
		}
	}
	if a.began.IsZero() {
		return time.Now()
	}
	return a.began
}

// Prepare waits until a shard's store holds the latest snapshot.
func (a *Attempt) Prepare(shard int) error {
	source, bit := a.s.shards[shard], uint64(1)<<shard
	if !source.IsLocal() && a.read&bit != 0 {
		a.remoteReads++
		if a.remoteReads > maxRemoteReads {
			return a.Fail(NeedsLeader)
		}
	}
	a.read |= bit
	if a.ready&bit != 0 {
		return a.Err()
	}
	a.ready |= bit
	start := time.Now()
	if source.Await() != nil {
		return a.Fail(Conflicted)
	}
	a.waited += time.Since(start)
	return a.Err()
}

// Waited returns how long the attempt has waited for this node's replicas to catch up.
func (a *Attempt) Waited() time.Duration { return a.waited }

// End releases the locks, and says whether the attempt's result may be used, for which it may have to ask
// other nodes. hasFailed says that it met some error.
func (a *Attempt) End(hasFailed bool) Outcome {
	if hasFailed || a.outcome == Succeeded && !a.isUnfenced() {
		_ = a.Fail(Conflicted)
	}
	s := a.s
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.attempts, a)
	if a.isAwaited {
		s.send(&pb.Message{Body: &pb.Message_Ended{Ended: a.number}})
	}
	return a.outcome
}

// isUnfenced reports whether the catalog was current when the attempt began, and all that it read was still kept for it.
func (a *Attempt) isUnfenced() bool {
	s := a.s
	if !a.isCurrent { // it has read no table
		nearest := max(0, slices.IndexFunc(s.shards, (*shard).IsLocal))
		return s.shards[nearest].confirmFence() == nil
	}
	for i, source := range s.shards {
		check := source.confirmFence // the reads of another node's shard may have gone to any of its replicas
		if source.IsLocal() {
			check = source.loadFence
		}
		if a.read&(1<<i) != 0 && check() != nil {
			return false
		}
	}
	return true
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
