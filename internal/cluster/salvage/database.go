package salvage

// Each replica has a prefix of its shard's log, and the prefixes may end at different times.
// There are three ways to a consistent state:
//
//   - If every shard's log is whole, the stores are as after a crash, and recovery settles them.
//   - The same holds of any prefix if there is only one shard, once it has all slots.
//   - Otherwise each replica records a time up to which it has every commit. The snapshot at
//     the least of those is consistent, unless another replica has collected its versions.
//
// Failing those, recovery runs all the same, and the result may hold parts of transactions.

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/txdb/txdb/internal/cluster/placement"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/twopc"
	"github.com/txdb/txdb/txn/standby"
	"github.com/txdb/txdb/txn/xarecord"
)

// Shard says what was found of one.
type Shard struct {
	Slots int
	// From is the directory whose replica was taken, or "" if there is none.
	From string
	// Copies counts the replicas that were found, and Voters those that the shard had.
	Copies, Voters int
	// Entries counts those of its log, of which the last Unconfirmed are not known to be committed.
	Entries, Unconfirmed uint64
	// Whole says that the copies are a majority, so that no committed entry is missing.
	Whole bool
	// Complete is a time up to which the replica has every commit, or 0 if none is known.
	Complete mvcc.Timestamp
	// Malformed and Misplaced count the versions that cannot be decoded, and those of another shard's slots.
	Malformed, Misplaced int

	store        *storage.Store
	oldest       mvcc.Timestamp // the oldest snapshot that the store can serve
	mayHaveMore  bool           // it may rightly hold versions of other shards' slots
	mayLackSlots bool           // it may have stopped before it had all of the slots that it was given
}

// Report says what a Database holds, and what it may lack.
type Report struct {
	Shards []Shard
	// Whole says that no acknowledged commit is missing.
	Whole bool
	// Complete, unless the data is Whole, is a time up to which the shards that were found have every commit, or 0.
	Complete mvcc.Timestamp
	// Consistent says that each transaction is there whole or not at all, with all that it built on.
	Consistent bool
	// Cut says that the state is the snapshot at Complete, and LeftOut counts the later versions.
	Cut     bool
	LeftOut int
}

// Missing returns the shards of which no replica was found.
func (r *Report) Missing() (shards []int) {
	for number, s := range r.Shards {
		if s.From == "" {
			shards = append(shards, number)
		}
	}
	return shards
}

// Database is what some nodes hold together.
type Database struct {
	Report
	// Dir has the stores, which can only be read, and serve a standby. A missing shard is empty.
	Dir *storage.Dir
	// At is the snapshot to read them at.
	At mvcc.Timestamp

	places []int
}

// Combine makes one database of the nodes, which it uses up. With latest it keeps every
// commit that they hold, even where an earlier snapshot would be consistent.
func Combine(ctx context.Context, nodes []*Node, latest bool) (*Database, error) {
	if err := checkNodes(nodes); err != nil {
		return nil, err
	}
	t, err := latestTopology(nodes)
	if err != nil {
		return nil, err
	}
	db := &Database{places: t.Places}
	var backends []storage.Backend
	for number, slots := range t.SlotCounts()[:t.Shards] {
		s, err := chooseShard(nodes, t, replica.Group(number))
		if err != nil {
			return nil, fmt.Errorf("cannot read shard %d: %w", number, err)
		}
		s.Slots = slots
		db.Shards = append(db.Shards, s)
		backends = append(backends, ownSlots{s.store, &placement.Filter{Places: t.Places, Shard: number}})
	}
	db.Dir = nodes[0].dir.WithBackends(backends, t.Places, nil)
	db.judge(latest)
	if err := db.recover(); err != nil {
		return nil, err
	}
	return db, db.chooseSnapshot(ctx)
}

func chooseShard(nodes []*Node, t placement.Topology, group replica.Group) (s Shard, err error) {
	replicas := replicasOf(nodes, t, group)
	if len(replicas) == 0 {
		s.store, err = nodes[0].dir.EmptyStore(fmt.Sprint(int(group)))
		return s, err
	}
	best := replicas[0]
	var committed uint64
	for _, r := range replicas {
		committed = max(committed, min(r.Committed, best.Applied.Index))
	}
	s = Shard{
		From: best.node.Path, Copies: len(replicas), Voters: len(best.Applied.Voters), Whole: areMajority(replicas),
		Entries: best.Applied.Index - t.FirstIndex[group], Unconfirmed: best.Applied.Index - committed, store: best.Store,
	}
	oldest, closed, timesErr := standby.LoadTimes(s.store)
	settled, settledErr := s.store.LoadNumber(storage.SettledRecord, "")
	own := best.topology
	s.oldest = oldest
	s.mayHaveMore = own.Shards == 0 || own.Layout != t.Layout || own.Purging || own.Draining
	s.mayLackSlots = own.Layout != t.Layout
	if !s.mayLackSlots && best.shardCount == t.Shards {
		s.Complete = max(closed, mvcc.Timestamp(settled))
		if !own.MayLeaveOut { // otherwise collection may have passed a commit that was in doubt, and has since been undone
			s.Complete = max(s.Complete, oldest)
		}
	}
	return s, errors.Join(timesErr, settledErr)
}

// judge fills in the report, as far as the shards' records tell.
func (db *Database) judge(latest bool) {
	db.Whole = !slices.ContainsFunc(db.Shards, func(s Shard) bool { return !s.Whole })
	var oldest mvcc.Timestamp
	var limits []mvcc.Timestamp
	for _, s := range db.Shards {
		oldest = max(oldest, s.oldest)
		if s.From != "" && !s.Whole {
			limits = append(limits, s.Complete)
		}
	}
	if len(limits) > 0 {
		db.Complete = slices.Min(limits)
	}
	isPlainRecovery := db.Whole || len(db.Shards) == 1 && !db.Shards[0].mayLackSlots
	db.Cut = !isPlainRecovery && !latest && db.Complete > 0 && db.Complete >= oldest
	db.Consistent = len(db.Missing()) == 0 && (isPlainRecovery || db.Cut)
}

// recover settles the commits that were under way.
func (db *Database) recover() error {
	var stores []*storage.Store
	for _, s := range db.Shards {
		stores = append(stores, s.store)
	}
	for _, lost := range db.Missing() {
		if err := twopc.PresumeVotes(stores, lost); err != nil {
			return err
		}
	}
	for _, store := range stores {
		if err := forgetDecisions(store, db.Complete); err != nil {
			return err
		}
	}
	if _, err := twopc.Recover(stores); err != nil {
		return err
	}
	if !db.Cut && !db.Shards[0].Whole {
		if err := skipRowIDs(stores[0]); err != nil {
			return err
		}
	}
	return xarecord.Migrate(stores[0])
}

// forgetDecisions deletes those of the commits that every replica has. They are named by transaction
// ids, which start again with each engine. So one in a replica that stopped early could commit half
// of a later transaction that another replica has prepared, and with a timestamp that no cut leaves out.
func forgetDecisions(store *storage.Store, complete mvcc.Timestamp) error {
	decisions, err := store.LoadAll(storage.DecisionRecord)
	b := store.NewBatch()
	for _, d := range decisions {
		if mvcc.Timestamp(binary.BigEndian.Uint64(d.Value)) <= complete {
			b.Put(storage.Deletion(d.Kind, d.Name))
		}
	}
	b.Write()
	return err
}

// skipRowIDs raises the bound on hidden row ids, since other shards may have rows from after
// shard 0 ends. A new row with the id of one of those would replace it.
func skipRowIDs(shard0 *storage.Store) error {
	const moreThanWereIssued = 1 << 48
	bound, err := shard0.LoadNumber(storage.RowIDRecord, "")
	shard0.Save(storage.NumberRecord(storage.RowIDRecord, "", bound+moreThanWereIssued))
	return err
}

// chooseSnapshot looks at every version, and sets db.At.
func (db *Database) chooseSnapshot(ctx context.Context) error {
	bound, err := db.Shards[0].store.LoadNumber(storage.ClockRecord, "")
	if err != nil {
		return err
	}
	db.At = max(mvcc.Timestamp(bound), db.Complete, 1)
	for number := range db.Shards {
		if err := db.surveyVersions(ctx, number); err != nil {
			return fmt.Errorf("cannot read shard %d: %w", number, err)
		}
	}
	if db.Cut {
		db.At = db.Complete
	}
	for _, s := range db.Shards {
		s.store.Save(standby.OnlyMoment(db.At)...)
	}
	return nil
}

// surveyVersions counts a shard's odd versions and those that a cut leaves out, and raises db.At above them all.
func (db *Database) surveyVersions(ctx context.Context, number int) error {
	s := &db.Shards[number]
	it, err := s.store.Iterate(storage.FirstVersion, storage.EndKey)
	if err != nil {
		return err
	}
	for valid := it.First(); valid && ctx.Err() == nil; valid = it.Next() {
		_, stamp := storage.SplitVersioned(it.Key())
		db.At = max(db.At, mvcc.Timestamp(stamp))
		shard, isWellFormed := placement.ShardOf(db.places, it.Key(), it.Value())
		switch {
		case !isWellFormed:
			s.Malformed++
		case shard != number && !s.mayHaveMore:
			s.Misplaced++
		case shard == number && db.Cut && mvcc.Timestamp(stamp) > db.Complete:
			db.LeftOut++
		}
	}
	return cmp.Or(it.Error(), it.Close(), ctx.Err())
}

// ownSlots is a storage.Backend that reads a store without the versions of other shards' slots.
type ownSlots struct {
	store  *storage.Store
	filter *placement.Filter
}

func (s ownSlots) Iterate(lower, upper []byte) (storage.Iterator, error) {
	it, err := s.store.Iterate(lower, upper)
	if err != nil {
		return nil, err
	}
	return s.filter.Iterator(it), nil
}

func (s ownSlots) Submit([]byte) func() { panic("a stopped node was written to") }
func (s ownSlots) Freeze() storage.View { return s }
func (s ownSlots) Close() error         { return nil }
func (s ownSlots) Stats() storage.Stats { return storage.Stats{} }
