package cluster

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/txdb/txdb/internal/cluster/placement"
	"github.com/txdb/txdb/internal/cluster/remote"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
)

// epoch is the life of one Engine on the SQL leader. Once its context has ended, it
// writes nothing and no client hears from it, whatever the engine goes on to do.
type epoch struct {
	leader   *leaderTerm
	number   uint64
	topology placement.Topology // as the epoch began
	ctx      context.Context
	fail     context.CancelCauseFunc
	shards   []*remote.Store
	engine   Engine
	tasks    sync.WaitGroup
	restart  chan struct{} // asks for a planned end
	checks   epochChecks

	leftOut     []replica.Group // fixed before the engine opens: see leftout.go
	mayLeaveOut atomic.Bool     // true whenever the topology's MayLeaveOut may be
}

var errPlannedEnd = errors.New("it is changing epochs")

// runEpoch opens an engine, and returns when it has closed. transferFailed says that this
// node has just tried in vain to pass the lead on, and so should serve for a while.
func (lt *leaderTerm) runEpoch(number uint64, transferFailed bool) {
	e := &epoch{leader: lt, number: number, topology: lt.state().Topology, restart: make(chan struct{}, 1)}
	e.ctx, e.fail = context.WithCancelCause(lt.ctx)
	defer func() { lt.unconfirmed = e.unconfirmedWrites() }()
	defer e.tasks.Wait()
	defer e.fail(errPlannedEnd)

	if err := e.open(); err != nil {
		e.fail(err)
		if lt.ctx.Err() == nil {
			lt.cannotOpen.Store(true)
			lt.log.Error("cannot open the database", "error", err)
			lt.refuseSessions(errNotNow("It cannot open the database: %s", pgerr.From(err).Message))
			sleep(lt.ctx, lt.timing.call)
		}
		return
	}
	lt.log.Info("serving as the arbiter", "term", lt.term, "epoch", number&(1<<epochBits-1), "shards", len(e.shards))
	lt.admitSessions(e)
	copied := make(chan *slotMove)
	for _, shard := range e.leftOut {
		e.tasks.Go(func() { e.restartWhenBack(shard) })
	}
	if len(e.leftOut) == 0 {
		e.startMoves(copied)
	}

	move := e.awaitEnd(copied, transferFailed)
	if err := e.closeEngine(); err != nil {
		lt.log.Error("cannot close the database", "error", err)
	} else if move != nil {
		move.switchOver()
	}
}

// startMoves starts or resumes the adding or removing of a shard.
func (e *epoch) startMoves(copied chan<- *slotMove) {
	if e.topology.Purging {
		e.tasks.Go(e.purge)
	}
	if e.topology.Draining {
		e.tasks.Go(func() { e.drain(copied) })
	} else {
		e.tasks.Go(func() { e.fillWhenAsked(copied) })
	}
}

// open puts a barrier in the log of every shard that it uses before it reads any, so that what the engine recovers is final.
func (e *epoch) open() (err error) {
	lt := e.leader
	for shard := range e.topology.Shards {
		s := &remote.Store{Writer: remote.NewWriter(e.ctx, e.fail, lt.stores, replica.Group(shard), e.number)}
		if e.topology.Purging || e.topology.Draining {
			s.Filter.Store(&placement.Filter{Places: e.topology.Places, Shard: shard})
		}
		e.tasks.Go(s.Wait)
		e.shards = append(e.shards, s)
	}
	if err := e.awaitBarriers(); err != nil {
		return err
	}
	e.tasks.Go(e.failIfStuck)

	lt.refuseSessions(errNotNow("It is recovering"))
	dir := lt.node.dir.WithBackends(e.backends(lt.unconfirmed), e.topology.Places, lt.fullestDisk)
	dir.SetOutageCheck(e.checkAllShards)
	dir.SetMayLeaveOut(e.mayLeaveOut.Load)
	var batches []storage.Batch
	for _, store := range dir.Stores {
		if store.IsLeftOut() {
			continue
		}
		b := store.NewBatch()
		b.Put(placement.ShardCountRecord(e.topology.Shards), e.topology.Record()) // they say which slots a replica holds
		batches = append(batches, b)
	}
	storage.WriteAll(batches...)
	e.engine, err = lt.node.cfg.OpenEngine(dir, &Admin{node: lt.node, epoch: e})
	return err
}

// awaitEnd waits until the epoch fails, is asked to restart, has copied the slots of a move,
// or should make way for another node. It returns the move, if that is the reason.
func (e *epoch) awaitEnd(copied <-chan *slotMove, transferFailed bool) *slotMove {
	lt := e.leader
	start := time.Now()
	for {
		mayTransfer := !transferFailed || time.Since(start) >= lt.timing.gone
		if mayTransfer && len(lt.successors()) > 0 {
			return nil
		}
		if lt.state().Draining && !e.topology.Draining {
			return nil
		}
		select {
		case move := <-copied:
			return move
		case <-e.restart:
			return nil
		case <-e.ctx.Done():
			return nil
		case <-time.After(lt.timing.tick):
		}
	}
}

// closeEngine first lets open transactions finish, if the epoch is still alive.
func (e *epoch) closeEngine() error {
	lt := e.leader
	lt.refuseSessions(errNotNow("It is changing epochs"))
	if e.ctx.Err() == nil {
		ctx, cancel := context.WithTimeout(e.ctx, lt.timing.handBack)
		defer cancel()
		e.engine.HandBack(ctx)
	} else if lt.ctx.Err() == nil {
		lt.log.Warn("the epoch has ended", "error", context.Cause(e.ctx))
	}
	return e.engine.Close()
}
