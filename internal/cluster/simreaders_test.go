package cluster

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/txdb/txdb/internal/cluster/link"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
	"github.com/txdb/txdb/txn"
	"github.com/txdb/txdb/txn/readers"
)

// A transfer to catalogAccount from account 2 also puts its id in the catalog.
const catalogAccount = accounts - 1

func (t transfer) changesCatalog() bool { return t.From == 2 && t.To == catalogAccount }

func catalogKeyOf(id int) []byte {
	return binary.BigEndian.AppendUint64([]byte{keyspace.Catalog}, uint64(id))
}

func (h *bankEngine) ServeReader(l link.Link) { h.db.Readers().Serve(l) }

// bankReader is a machine's reader.
type bankReader struct {
	db      *txn.DB
	catalog sync.Map // the ids that it has heard of

	mu     sync.RWMutex // shared by attempts
	closed bool
}

// readCounts counts the attempts that have succeeded.
type readCounts struct{ byLookup, bySnapshot atomic.Int64 }

func (m *machine) openReader(dir *storage.Dir, source readers.Source, _ bool) (Reader, error) {
	r := &bankReader{}
	db, err := txn.Open(txn.Config{
		Replicas: dir, Standby: true, Reader: &source, CacheBytes: 1 << 20, Logger: slog.New(slog.DiscardHandler),
		Watch: func(changes []txn.Entry) {
			for _, c := range changes {
				r.catalog.Store(int(binary.BigEndian.Uint64(c.Key[1:])), true)
			}
		},
	})
	if err != nil {
		return nil, err
	}
	r.db = db
	catalog := txn.Span{Place: txn.Pinned(0), Start: []byte{keyspace.Catalog}, End: []byte{keyspace.Catalog + 1}}
	if err := db.FollowCatalog(catalog); err != nil {
		_ = r.Close()
		return nil, err
	}
	m.reader.Store(r)
	return r, nil
}

func (r *bankReader) Ended() <-chan struct{} { return r.db.Subscription().Ended() }

func (r *bankReader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	return r.db.Close()
}

// attempt reports whether work ran to its end, and what it read stands.
func (r *bankReader) attempt(withSnapshot bool, work func(*txn.View) error) bool {
	if r == nil {
		return false
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	if r.closed {
		return false
	}
	client := r.db.NewClient(1)
	defer client.Close()
	client.BeginAttempt(withSnapshot)
	view, err := client.Begin(txn.Options{}).Statement()
	if err == nil {
		err = work(view)
	}
	return client.EndAttempt(err != nil) == readers.Succeeded
}

// heardSoFar returns what clients have heard so far of transfers, and the ids of those that changed the catalog.
func (s *sim) heardSoFar() (outcomes map[int]bool, catalog []int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.outcomes), slices.Clone(s.catalogIDs)
}

func (s *sim) requireCatalog(m *machine, r *bankReader, ids []int) {
	for _, id := range ids {
		if _, known := r.catalog.Load(id); !known {
			s.Errorf("the reader on %s answers without the catalog's change %d", m.Address, id)
		}
	}
}

// lookUp reports whether a machine's reader could look up a transfer, which it must find if a client had heard of its commit.
func (s *sim) lookUp(m *machine, id int) bool {
	r := m.reader.Load()
	outcomes, catalog := s.heardSoFar()
	var found bool
	stands := r.attempt(false, func(v *txn.View) (err error) {
		_, found, err = v.Get(placeOf(id), keyOf(ledger, id), false)
		return err
	})
	if !stands {
		return false
	}
	s.reads.byLookup.Add(1)
	s.requireCatalog(m, r, catalog)
	if committed, isKnown := outcomes[id]; isKnown && committed != found {
		s.Errorf("the client of transfer %d heard committed=%t, and a lookup on %s says otherwise", id, committed, m.Address)
	}
	if found {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.outcomes[id] = true // what was seen must stay
	}
	return true
}

// auditOnReader is audit on a machine's reader.
func (s *sim) auditOnReader(m *machine) bool {
	r := m.reader.Load()
	outcomes, catalog := s.heardSoFar()
	var b books
	stands := r.attempt(true, func(v *txn.View) (err error) {
		b, err = read(v)
		for id := range b.Balances { // again by key, which goes through a cache
			e, _, getErr := v.Get(placeOf(id), keyOf(balances, id), false)
			b.Balances[id], _ = strconv.Atoi(string(e.Value))
			err = cmp.Or(err, getErr)
		}
		return err
	})
	if stands {
		s.reads.bySnapshot.Add(1)
		s.requireCatalog(m, r, catalog)
		s.checkBooks(fmt.Sprint("the reader on ", m.Address), b, outcomes)
	}
	return stands
}

// latestID returns the highest id of a transfer whose outcome is known.
func (s *sim) latestID() int {
	outcomes, _ := s.heardSoFar()
	return slices.Max(append(slices.Collect(maps.Keys(outcomes)), 0))
}

func (s *sim) commitTransfer(m *machine, from, to, shard int) (id int) {
	s.Helper()
	s.eventually("a transfer commits", func() bool { return s.transfer(m, from, to, shard) })
	return s.latestID()
}

// TestReadersSeeEveryCommit reads on every machine just after each commit, when most replicas have yet to apply it.
func TestReadersSeeEveryCommit(t *testing.T) {
	for _, nodes := range []int{3, 5} {
		t.Run(fmt.Sprint(nodes, " nodes"), func(t *testing.T) {
			s := newSim(t, 1)
			s.start(s.addFounders(nodes, 3)...)
			s.awaitReady()
			var id int
			for i := range 30 {
				id = s.commitTransfer(s.sqlLeader(), []int{0, 2, largeAccount}[i%3], catalogAccount, i%2+1)
				for _, m := range s.all() {
					s.lookUp(m, id)
				}
				s.auditOnReader(s.all()[i%nodes])
			}
			for _, m := range s.all() {
				mayHaveNone := func() bool { return nodes == 3 && m == s.sqlLeader() }
				s.eventually(m.Address+" looks up", func() bool { return mayHaveNone() || s.lookUp(m, id) })
				s.eventually(m.Address+" reads at a snapshot", func() bool { return mayHaveNone() || s.auditOnReader(m) })
			}
		})
	}
}

// TestLostReaderIsFenced has a reader that does not notice the end of its link, and still reaches the replicas.
func TestLostReaderIsFenced(t *testing.T) {
	s := newSim(t, 1)
	machines := s.addFounders(3, 1)
	slow := machines[2]
	mute := &muteLink{}
	slow.OpenReader = func(dir *storage.Dir, source readers.Source, onSQLLeader bool) (Reader, error) {
		source.Link = mute.wrap(source.Link)
		return slow.openReader(dir, source, onSQLLeader)
	}
	s.start(machines...)
	id := s.commitTransfer(machines[0], 0, 1, 0)
	s.eventually("the node looks up", func() bool {
		if s.sqlLeader() == slow {
			s.crashAndRestart(slow)
		}
		return s.lookUp(slow, id)
	})

	mute.begin()
	defer mute.end()
	s.commitTransfer(machines[0], 2, catalogAccount, 0)
	s.lookUp(slow, id)
}

// muteLink can close the far end of a link, while the near end hears nothing of that or of anything else.
type muteLink struct {
	mu      sync.Mutex
	current link.Link
	muted   chan struct{} // closed by end
}

func (m *muteLink) wrap(l link.Link) link.Link {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.current = l
	return mutable{l, m}
}

func (m *muteLink) begin() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.muted = make(chan struct{})
	m.current.Close()
}

func (m *muteLink) end() { close(m.muted) }

type mutable struct {
	link.Link
	mute *muteLink
}

func (l mutable) Recv() ([]byte, error) {
	message, err := l.Link.Recv()
	l.mute.mu.Lock()
	muted := l.mute.muted
	l.mute.mu.Unlock()
	if muted != nil {
		<-muted
	}
	return message, err
}

// TestShardZeroConfirmsOnlyTheLatestEpoch asks as the SQL leader of a large cluster does before it replies.
func TestShardZeroConfirmsOnlyTheLatestEpoch(t *testing.T) {
	s := newSim(t, 1)
	s.start(s.addFounders(4, 1)...)
	isConfirmed := func(e *epoch) bool {
		check := e.checkAfter(time.Now())
		<-check.done
		return check.isCurrent
	}
	var old *epoch
	s.administer("an epoch is confirmed", func(a *Admin) bool {
		old = a.epoch
		return isConfirmed(old)
	})
	notify(old.restart)
	s.administer("a later epoch is confirmed", func(a *Admin) bool { return a.epoch != old && isConfirmed(a.epoch) })
	if isConfirmed(old) {
		t.Error("the old epoch is still confirmed")
	}
}
