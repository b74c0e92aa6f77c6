package txn

import (
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
	"github.com/txdb/txdb/txn/clock"
)

// epochs runs one engine after another on three stores, as a cluster does.
type epochs struct {
	*env
	node   *storage.NodeDir
	stores []*storage.Store
	// writesLeft is how many more batches reach the stores, or negative for all.
	writesLeft int
}

// epochStore is a storage.Backend.
type epochStore struct {
	*storage.Store
	epochs *epochs
}

func (s epochStore) Freeze() storage.View { return s.Store.Freeze() }

func (s epochStore) Submit(changes []byte) func() {
	if s.epochs.writesLeft != 0 {
		s.epochs.writesLeft--
		b := s.NewBatch()
		b.Merge(changes)
		b.Write()
	}
	return func() {}
}

func newEpochs(t *testing.T) *epochs {
	e := &epochs{env: &env{TB: t, cfg: testConfig(Config{maintenancePeriod: time.Hour})}}
	var err error
	e.node, err = storage.OpenNode(storage.Options{Path: "/", FS: vfs.NewMem(), CacheBytes: 8 << 20, Logger: slog.New(slog.DiscardHandler)})
	e.must(err)
	for shard := range 3 {
		store, err := e.node.Shard(shard)
		e.must(err)
		e.stores = append(e.stores, store)
	}
	t.Cleanup(func() {
		e.close()
		e.must(e.node.Close())
	})
	return e
}

// next ends the engine without another write, and opens one that leaves the given shards out.
func (e *epochs) next(leftOut ...int) {
	e.writesLeft = 0
	e.close()
	e.writesLeft = -1
	refusal := func() error { return pgerr.New(pgerr.CannotConnectNow, "the shard is left out") }
	var backends []storage.Backend
	for shard, store := range e.stores {
		backends = append(backends, epochStore{store, e})
		if slices.Contains(leftOut, shard) {
			backends[shard] = &storage.LeftOut{Refusal: refusal, Stop: func() { e.Error("a shard that is left out was written") }}
		}
	}
	e.cfg.Replicas = e.node.WithBackends(backends, storage.NewPlaces(3), func() (space storage.Space) { return space })
	e.cfg.Replicas.SetMayLeaveOut(func() bool { return true })
	if len(leftOut) > 0 {
		e.cfg.Replicas.SetOutageCheck(refusal)
	}
	e.reopen()
}

// commitCut commits what write does, but only so many of the commit's batches reach the stores.
func (e *epochs) commitCut(batches int, write func(*Txn, *View) error) {
	client := e.NewClient(1)
	defer client.Close()
	t := client.Begin(Options{})
	v, err := t.Statement()
	e.must(err)
	e.must(write(t, v))
	e.clock.Reserve(int(time.Hour)) // so that the commit saves no bound
	e.writesLeft = batches
	e.must(t.Commit())
}

func (e *epochs) has(place Place, key []byte) bool {
	client := e.NewClient(1)
	defer client.Close()
	_, found, err := client.Begin(Options{}).Newest().Get(place, key, false)
	e.must(err)
	return found
}

// Both transactions are the first of their engines, and so have the same id.
func TestDecisionForALeftOutShardDecidesNoLaterCommit(t *testing.T) {
	inTwoRounds := func(k int) func(*Txn, *View) error {
		return func(t *Txn, v *View) error {
			_, _ = t.XID() // which fails only on a standby
			return v.Put(placeOf(k), accounts.key(k), number(k))
		}
	}
	e := newEpochs(t)
	e.next()
	e.commitCut(2, inTwoRounds(2)) // prepared and decided
	e.next(2)
	e.commitCut(1, inTwoRounds(1)) // only prepared
	e.next(2)
	e.equal(e.has(placeOf(1), accounts.key(1)), false)
	e.next()
	e.equal(e.has(placeOf(2), accounts.key(2)), true)
}

func TestCatalogIsNeverInDoubt(t *testing.T) {
	descriptor := append([]byte{keyspace.Catalog}, "table"...)
	for batches := range 4 {
		e := newEpochs(t)
		e.next()
		e.commitCut(batches, func(_ *Txn, v *View) error {
			e.must(v.Put(Pinned(0), descriptor, number(1)))
			return v.Put(placeOf(2), accounts.key(2), number(2))
		})
		e.next(2)
		committed := e.has(Pinned(0), descriptor)
		e.equal(committed, batches >= 2)
		e.next()
		e.equal(e.has(placeOf(2), accounts.key(2)), committed)
	}
}

func TestOldVersionsAreCollectedInAnOutage(t *testing.T) {
	e := newEpochs(t)
	e.next(2)
	for value := range 3 {
		e.commitCut(-1, func(_ *Txn, v *View) error { return v.Replace(placeOf(1), accounts.key(1), number(value)) })
	}
	clock.Skew = 4 * time.Hour // past the commits, and the history that a cluster keeps
	defer func() { clock.Skew = 0 }()
	e.Maintain()
	versions := 0
	e.must(e.shards[1].Versions.All(accounts.key(0), accounts.key(2), func([]byte, mvcc.Version) bool {
		versions++
		return true
	}))
	e.equal(versions, 1)
}
