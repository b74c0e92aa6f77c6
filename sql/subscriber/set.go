// Package subscriber runs subscriptions. Each has one background worker, which first copies the
// tables that await that, and then applies the publisher's transactions in their order.
//
// Invariant: a local commit holds whole transactions of the publisher together with the position
// after them, or one table's copy together with the position of its snapshot. A worker starts from
// those positions alone, and confirms none to the publisher before it is durable. So whatever is
// killed when, each change is applied once.
package subscriber

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/txdb/txdb/sql/admin"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/upstream"
)

// Set is the subscriptions of one engine. Its zero value has none running.
type Set struct {
	launch func(admin.Job)

	mu       sync.Mutex
	statuses map[catalog.OID]*status
}

// status is what others see of a subscription's worker, and what outlasts one. Set.mu guards it.
type status struct {
	// worker is nil between two runs. restarted says that it was terminated for a change of the subscription.
	worker    admin.Worker
	restarted bool
	// At most one of these is set. copying is the subscription as the running copy found it, and table the one that it is at.
	stream  *upstream.Stream
	copying *catalog.Subscription
	table   catalog.OID

	// failure is why it last stopped, until it gets past that.
	failure failure
	counts  counts
}

type failure struct {
	err  *pgerr.Error
	time time.Time
	// finish is the LSN of the transaction that could not be applied, if any.
	finish uint64
}

// counts are those of pg_stat_subscription_stats.
type counts struct {
	applyErrors, copyErrors int64
	conflicts               [conflictKinds]int64
	reset                   time.Time
}

// Start launches the workers of the enabled subscriptions, and from then on follows the catalog.
func (s *Set) Start(server admin.Server) {
	s.launch = server.Launch
	server.Engine().WatchSubscriptions(s.changed)
	for sub := range server.Engine().Catalog().Subscriptions() {
		s.changed(nil, sub)
	}
}

// workerSettings let the publisher's text be read as it was meant, and keep a table's owner from planting functions.
var workerSettings = [][2]string{
	{"session_replication_role", "replica"}, {"search_path", ""}, {"IntervalStyle", "postgres"}, {"DateStyle", "ISO, MDY"},
}

func (s *Set) job(sub *catalog.Subscription) admin.Job {
	return admin.Job{
		Name: fmt.Sprintf("subscription %d", sub.OID), BackendType: "logical replication apply worker",
		Database: sub.Parent, Role: sub.Owner, Settings: workerSettings,
		Run: func(w admin.Worker) error { return s.run(w, sub.OID, sub.Owner) },
	}
}

// changed follows a commit. A copy may have taken hours, so it goes on if it can, and its worker then looks again.
func (s *Set) changed(before, after *catalog.Subscription) {
	if after != nil && after.Enabled {
		s.launch(s.job(after))
	}
	if before == nil {
		return
	}
	s.update(before.OID, func(st *status) {
		if st.copying == nil || !suitsCopy(st.copying, after) {
			st.restart()
		}
		if after == nil {
			delete(s.statuses, before.OID)
		}
	})
}

// suitsCopy reports whether a copy that began under one state of a subscription is right under another, which may be nil.
func suitsCopy(began, now *catalog.Subscription) bool {
	isDropped := func(publication string) bool { return !slices.Contains(now.Publications, publication) }
	return now != nil && now.Enabled && now.Connection == began.Connection && now.Slot == began.Slot && now.Owner == began.Owner &&
		now.RunAsOwner == began.RunAsOwner && now.PasswordRequired == began.PasswordRequired &&
		!slices.ContainsFunc(began.Publications, isDropped)
}

// Restart makes a subscription's worker disconnect and start again.
func (s *Set) Restart(sub *catalog.Subscription) {
	if s.launch != nil && sub.Enabled {
		s.launch(s.job(sub))
		s.update(sub.OID, (*status).restart)
	}
}

func (st *status) restart() {
	if st.worker != nil {
		st.restarted = true
		st.worker.Terminate()
	}
}

// update calls change with a subscription's status, if it has one.
func (s *Set) update(oid catalog.OID, change func(*status)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if st := s.statuses[oid]; st != nil {
		change(st)
	}
}

// status returns a copy.
func (s *Set) status(oid catalog.OID) (copied status) {
	s.update(oid, func(st *status) { copied = *st })
	return copied
}

// register makes a worker known, so that a change of its subscription ends it.
func (s *Set) register(oid catalog.OID, w admin.Worker) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ensureStatus(oid).worker = w
}

// ensureStatus needs s.mu held.
func (s *Set) ensureStatus(oid catalog.OID) *status {
	if s.statuses == nil {
		s.statuses = map[catalog.OID]*status{}
	}
	if s.statuses[oid] == nil {
		s.statuses[oid] = &status{}
	}
	return s.statuses[oid]
}
