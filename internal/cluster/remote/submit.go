package remote

// This file is how a Writer finds a replica that takes a write, when this node's does not at once.

import (
	"context"
	"errors"
	"time"

	"github.com/txdb/txdb/internal/cluster/replica"
)

// toleratedLag is how many writes this node's replica may be behind, and still be worth waiting for.
const toleratedLag = 8

// replicate tries until some replica has applied a write. It never gives up on a barrier,
// which waits for the shard to have a majority, nor on the members group. Batches that were only
// offered wait out an outage too. localFailed says that this node's replica has just been tried.
func (w *Writer) replicate(write replica.Write, localFailed bool) error {
	mayGiveUp := !write.Position().IsBarrier() && w.group != replica.Members
	limit := time.Duration(write.TimeoutFactor()) * w.cfg.GiveUpAfter
	start := time.Now()
	for w.ctx.Err() == nil {
		err := w.tryEachReplica(write, localFailed)
		localFailed = false
		if !w.isFinal(err) && w.Outage() != nil && !w.IsAwaited() {
			start = time.Now()
		}
		if w.isFinal(err) || mayGiveUp && time.Since(start) > limit {
			return err
		}
		w.cfg.pause(w.ctx)
	}
	return w.ctx.Err()
}

// isFinal reports whether, after this result, it is pointless to try another replica.
func (w *Writer) isFinal(err error) bool {
	return err == nil || errors.Is(err, replica.ErrStaleEpoch) || w.ctx.Err() != nil
}

// tryEachReplica starts with this node's, if that keeps up, because it can then be read at once.
func (w *Writer) tryEachReplica(write replica.Write, localFailed bool) error {
	local := w.cfg.Cluster.LocalNode()
	localFirst := !localFailed && w.localKeepsUp(write)
	err := errNoReplica
	if localFirst {
		err = w.submitTo(local, write)
	}
	if w.isFinal(err) || w.group == replica.Members { // the SQL leader leads that group itself
		return err
	}
	for _, node := range w.cfg.Cluster.Voters(w.group) {
		if node == local && (localFirst || localFailed) {
			continue
		}
		err = w.submitTo(node, write)
		if w.isFinal(err) {
			break
		}
	}
	return err
}

// localKeepsUp reports whether this node has a replica that would apply a write, or refuse it, soon.
func (w *Writer) localKeepsUp(write replica.Write) bool {
	local := w.cfg.Cluster.LocalReplica(w.group)
	if local == nil {
		return false
	}
	if write.Position().IsBarrier() {
		return w.cfg.Cluster.IsCurrent(w.group, local.ID)
	}
	status := local.Status()
	has, needs := status.Applied.Position, w.Position()
	switch {
	case status.Leader == 0:
		return false
	case has.Epoch > needs.Epoch:
		return true // it refuses at once
	case has.Epoch == needs.Epoch:
		return has.Seq+toleratedLag >= needs.Seq
	}
	return needs.IsBarrier() && status.Applied.Has(local.ID) // it is a member that has yet to apply the barrier
}

func (w *Writer) submitTo(node int, write replica.Write) error {
	timeout := time.Duration(write.TimeoutFactor()) * w.cfg.WriteTimeout
	if node == w.cfg.Cluster.LocalNode() {
		return w.submitLocally(write, timeout)
	}
	conn, err := w.Conns.Get(node)
	if err != nil {
		return err
	}
	defer w.Conns.Put(conn)
	return conn.submit(w.group, write, timeout)
}

func (w *Writer) submitLocally(write replica.Write, timeout time.Duration) error {
	local := w.cfg.Cluster.LocalReplica(w.group)
	if local == nil {
		return replica.ErrStopped
	}
	ctx, cancel := context.WithTimeout(w.ctx, timeout)
	defer cancel()
	return local.Submit(ctx, write)
}
