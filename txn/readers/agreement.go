package readers

// This file is how the SQL leader keeps readers away from a table, or from the catalog.

import (
	"github.com/txdb/txdb/lockmgr"
	pb "github.com/txdb/txdb/txn/readers/readerspb"
)

// Agreement is complete once each reader has answered a request, or has been shut out.
type Agreement struct {
	registry *Registry
	given    chan struct{} // closed when it is complete

	missing int // Registry.mu guards it
}

// propose sends every reader a request. g.mu must be held.
func (g *Registry) propose(message func() *pb.Message, onReply func(*subscriber, *pb.Message)) *Agreement {
	a := &Agreement{registry: g, given: make(chan struct{}), missing: len(g.readers)}
	if a.missing == 0 {
		close(a.given)
	}
	for r := range g.readers {
		r.awaited[a] = struct{}{}
		r.call(message(), func(reply *pb.Message) {
			onReply(r, reply)
			g.mu.Lock()
			defer g.mu.Unlock()
			delete(r.awaited, a)
			a.give()
		})
	}
	return a
}

// give counts one reader. Registry.mu must be held.
func (a *Agreement) give() {
	a.missing--
	if a.missing == 0 {
		close(a.given)
	}
}

// Await waits until the Agreement is complete, or the owner is interrupted.
func (a *Agreement) Await(owner *lockmgr.Owner) error {
	for !isClosed(a.given) {
		if err := owner.Interrupted(); err != nil {
			return err
		}
		select {
		case <-a.given:
		case <-owner.Woken():
		}
	}
	a.registry.completeFence()
	return nil
}

// AwaitUninterrupted waits until the Agreement is complete.
func (a *Agreement) AwaitUninterrupted() {
	<-a.given
	a.registry.completeFence()
}

// exclusion keeps readers from a table.
type exclusion struct {
	*Agreement
	count int // of the locks and callers that need it
}

// Exclude sends later reads of a table to the SQL leader, until Admit and for as long as an AccessExclusive lock
// on it is held or awaited. Once the Agreement is complete, the table locks of the earlier reads are in the lock table.
func (g *Registry) Exclude(table uint32) *Agreement {
	g.mu.Lock()
	defer g.mu.Unlock()
	e := g.exclusions[table]
	if e == nil {
		message := func() *pb.Message { return &pb.Message{Body: &pb.Message_Exclude{Exclude: table}} }
		installLocks := func(r *subscriber, reply *pb.Message) { g.installLocks(r, table, reply.GetHolders()) }
		e = &exclusion{Agreement: g.propose(message, installLocks)}
		g.exclusions[table] = e
	}
	e.count++
	return e.Agreement
}

// Admit undoes one Exclude.
func (g *Registry) Admit(table uint32) {
	g.mu.Lock()
	defer g.mu.Unlock()
	e := g.exclusions[table]
	e.count--
	if e.count > 0 {
		return
	}
	delete(g.exclusions, table)
	for r := range g.readers {
		r.send(&pb.Message{Body: &pb.Message_Admit{Admit: table}})
	}
}

func (g *Registry) countExclusive(table uint32, delta int) {
	if delta > 0 {
		g.Exclude(table)
	} else {
		g.Admit(table)
	}
}

// installLocks lets the lock manager wait for a reader's attempts, and show them, as it does for its own transactions.
func (g *Registry) installLocks(r *subscriber, table uint32, holders *pb.Holders) {
	for attempt, pid := range holders.GetPids() {
		if r.standIns[attempt] == nil {
			r.standIns[attempt] = g.engine.Locks.NewHolder(pid)
		}
		r.standIns[attempt].InstallShare(table)
	}
}

// Suspend sends all later reads to the SQL leader until Resume. A change of the catalog that waits
// for the Agreement then takes effect on all nodes at one moment.
func (g *Registry) Suspend() *Agreement {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.suspensions++
	message := func() *pb.Message { return &pb.Message{Body: &pb.Message_Suspend{Suspend: &pb.Empty{}}} }
	return g.propose(message, func(*subscriber, *pb.Message) {})
}

// Resume undoes one Suspend, and gives the readers the changes that have been published since.
func (g *Registry) Resume(changes []CatalogChange) {
	resume := &pb.Resume{}
	for _, c := range changes {
		resume.Changes = append(resume.Changes, &pb.CatalogChange{Key: c.Key, Value: c.Value, Commit: uint64(c.Commit)})
	}
	durable := g.engine.Clock.Durable()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.suspensions--
	for r := range g.readers {
		r.send(&pb.Message{Durable: uint64(durable), Body: &pb.Message_Resume{Resume: resume}})
	}
}
