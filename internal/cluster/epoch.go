package cluster

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
)

// shardsName names the record, in every shard, of how many shards its latest writer knew.
const shardsName = "shards"

// epoch is the life of one engine. Once its context has ended, it writes nothing
// and no client hears from it, whatever the engine goes on to believe.
type epoch struct {
	reign    *reign
	number   uint64
	topology topology // as it began
	ctx      context.Context
	fail     context.CancelCauseFunc
	shards   []*shardStore
	host     Host
	tasks    sync.WaitGroup
	renew    chan struct{} // asks for a planned end
}

var errPlannedEnd = errors.New("it is changing epochs")

// runEpoch returns when the epoch has ended. With staying, it does not give way to a successor at once.
func (r *reign) runEpoch(number uint64, staying bool) {
	e := &epoch{reign: r, number: number, topology: r.survey().topology, renew: make(chan struct{}, 1)}
	e.ctx, e.fail = context.WithCancelCause(r.ctx)
	defer e.tasks.Wait()
	defer e.fail(errPlannedEnd)
	if err := e.open(); err != nil {
		e.fail(err)
		if r.ctx.Err() == nil {
			r.log.Error("cannot open the database", "error", err)
			r.obstruct(errNotNow("It cannot open the database: %s", pgerr.From(err).Message))
			sleep(r.ctx, r.attempt)
		}
		return
	}
	r.log.Info("serving as the arbiter", "term", r.term, "epoch", number&(1<<epochBits-1), "shards", len(e.shards))
	r.admitSessions(e)
	if e.topology.Purging {
		e.tasks.Go(e.purge)
	}
	filled := make(chan *fill)
	e.tasks.Go(func() { e.fillWhenAsked(filled) })
	complete := e.awaitEnd(filled, staying)
	r.obstruct(errNotNow("It is changing epochs"))
	if e.ctx.Err() == nil {
		ctx, cancel := context.WithTimeout(e.ctx, r.dismiss)
		e.host.HandBack(ctx)
		cancel()
	} else if r.ctx.Err() == nil {
		r.log.Warn("the epoch has ended", "error", context.Cause(e.ctx))
	}
	if err := e.host.Close(); err != nil {
		r.log.Error("cannot close the database", "error", err)
	} else if complete != nil {
		complete.switchOver()
	}
}

// open fences every shard before it reads any, so that what it recovers is final.
func (e *epoch) open() (err error) {
	r := e.reign
	backends := make([]storage.Backend, e.topology.Shards)
	for shard := range backends {
		s := &shardStore{writer: r.newWriter(e.ctx, e.fail, replica.Group(shard), e.number)}
		if e.topology.Purging {
			s.owner.Store(&owner{e.topology.Places, shard})
		}
		e.tasks.Go(s.wait)
		e.shards, backends[shard] = append(e.shards, s), s
	}
	for _, s := range e.shards {
		r.obstruct(errNotNow("It is waiting for a majority of the replicas of %v", s.group))
		if !s.awaitFence() {
			return context.Cause(e.ctx)
		}
	}
	r.obstruct(errNotNow("It is recovering"))
	dir := r.dir.WithBackends(backends, e.topology.Places, r.leastSpace)
	var batches []storage.Batch
	for _, store := range dir.Stores {
		b := store.NewBatch()
		b.Put(storage.NumberRecord(storage.NodeRecord, shardsName, uint64(len(backends))))
		batches = append(batches, b)
	}
	storage.WriteAll(batches...)
	e.host, err = r.cfg.Open(dir, &Admin{e})
	return err
}

// awaitEnd returns the new shard, if that is why the epoch must end.
func (e *epoch) awaitEnd(filled <-chan *fill, staying bool) *fill {
	r := e.reign
	for start := time.Now(); staying && time.Since(start) < r.gone || len(r.successors()) == 0; {
		select {
		case f := <-filled:
			return f
		case <-e.renew:
			return nil
		case <-e.ctx.Done():
			return nil
		case <-time.After(r.tick):
		}
	}
	return nil
}

// leastSpace is that of the fullest disk among the live nodes.
func (r *reign) leastSpace() (space storage.Space) {
	for _, state := range r.survey().nodes {
		if state.live {
			space = max(space, state.Space)
		}
	}
	return space
}
