package cluster

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/storage"
)

// The hash tree is built only where replicas differ, by splitting a range in
// fanOut until it has leafPairs or mostRanges have been named.
const (
	fanOut, leafPairs = 16, 1
	mostRanges        = 32
)

// The outcomes of verifying a replica.
const (
	Agrees      = "agrees"
	Differs     = "differs"
	Repaired    = "repaired"
	Unreachable = "unreachable"
)

// Finding is what Verify says of a replica. One that differs has one for each range.
type Finding struct {
	Shard, Node int
	Outcome     string
	Pairs       int
	// First and Last are the Pebble keys that bound a range, if that is what differs.
	First, Last []byte
	Detail      string
}

// digest sums up a range of one replica.
type digest struct {
	Hash        [sha256.Size]byte
	Pairs       int
	First, Last []byte
}

// isShared leaves out the record of how far the replica has got, which counts Raft's own entries.
func isShared(key []byte) bool { return !bytes.HasPrefix(key, []byte{0, byte(storage.ReplicaRecord)}) }

func digestOf(it storage.Iterator) (d digest) {
	hash := sha256.New()
	var pair storage.Pairs
	for valid := it.First(); valid; valid = it.Next() {
		if !isShared(it.Key()) {
			continue
		} else if d.Pairs++; d.First == nil {
			d.First = bytes.Clone(it.Key())
		}
		pair, d.Last = pair[:0].Append(it.Key(), it.Value()), append(d.Last[:0], it.Key()...)
		hash.Write(pair)
	}
	hash.Sum(d.Hash[:0])
	return d
}

func appendSplits(keys storage.Pairs, it storage.Iterator, step int) storage.Pairs {
	for valid, seen := it.First(), 0; valid; valid = it.Next() {
		if !isShared(it.Key()) {
			continue
		} else if seen > 0 && seen%max(step, 1) == 0 {
			keys = keys.Append(it.Key(), nil)
		}
		seen++
	}
	return keys
}

// Verify compares the replicas of every shard. With repair, it rebuilds those that
// differ from a majority.
func (a *Admin) Verify(ctx context.Context, repair bool) (findings []Finding, err error) {
	repaired := false
	for _, s := range a.epoch.shards {
		c := comparison{shard: s, voters: s.reign.survey().group(s.group).Voters}
		if err := c.run(ctx); err != nil {
			return nil, err
		}
		for _, id := range c.voters {
			if repair && c.odd[id.Node()] && !c.undecided {
				if err := s.reign.rebuild(ctx, s.group, id); err != nil {
					return nil, err
				}
				repaired = true
				for i, f := range c.findings {
					if f.Node == id.Node() {
						c.findings[i].Outcome = Repaired
					}
				}
			}
		}
		findings = append(findings, c.findings...)
	}
	if repaired {
		nudge(a.epoch.renew) // the engine may have cached what it read there
	}
	return findings, nil
}

func (r *reign) rebuild(ctx context.Context, group replica.Group, id replica.ID) error {
	r.log.Warn("rebuilding a replica that differs", "group", group, "node", id.Node())
	r.mu.Lock()
	r.evictions[group] = id
	r.mu.Unlock()
	r.await(ctx, func(s survey) bool { return !s.group(group).Has(id) && s.isReplicated(group) })
	return context.Cause(ctx)
}

// comparison is of one shard's replicas at one position.
type comparison struct {
	shard    *shardStore
	voters   []replica.ID
	views    map[int]*storeLink
	findings []Finding
	odd      map[int]bool
	// undecided says that in some range no majority agrees.
	undecided bool
}

func (c *comparison) note(node int, f Finding) {
	f.Shard, f.Node = int(c.shard.group), node
	c.findings = append(c.findings, f)
}

func (c *comparison) run(ctx context.Context) error {
	c.views, c.odd = map[int]*storeLink{}, map[int]bool{}
	for _, node := range nodesOf(c.voters) {
		l, err := c.shard.links.open(node)
		if err != nil {
			c.note(node, Finding{Outcome: Unreachable, Detail: err.Error()})
			continue
		}
		defer l.Close()
		defer context.AfterFunc(ctx, l.Close)()
		c.views[node] = l
	}
	// The first round finds the replicas that lag, without making writes wait for them.
	c.freeze()
	if err := c.shard.hold(c.freeze); err != nil {
		return err
	}
	pairs := c.compare(storage.FirstKey, storage.EndKey)
	for node := range c.views {
		if !c.odd[node] {
			c.note(node, Finding{Outcome: Agrees, Pairs: pairs[node].Pairs})
		}
	}
	slices.SortStableFunc(c.findings, func(a, b Finding) int { return a.Node - b.Node })
	return context.Cause(ctx)
}

// askAll leaves out of the comparison each replica that fails.
func (c *comparison) askAll(req request, lower, upper []byte) map[int][]byte {
	var asking sync.WaitGroup
	var mu sync.Mutex
	replies, failures := map[int][]byte{}, map[int]error{}
	req.Group = c.shard.group
	for node, l := range c.views {
		asking.Go(func() {
			reply, err := l.ask(req, lower, upper, 0)
			mu.Lock()
			defer mu.Unlock()
			replies[node] = reply
			if err != nil {
				failures[node] = err
			}
		})
	}
	asking.Wait()
	for node, err := range failures {
		if c.views[node].broken || req.Op == freezeOp {
			c.note(node, Finding{Outcome: Unreachable, Detail: err.Error()})
		} else {
			c.odd[node] = true
			c.note(node, Finding{Outcome: Differs, Detail: "it cannot be read: " + err.Error()})
		}
		delete(c.views, node)
		delete(replies, node)
	}
	return replies
}

func (c *comparison) freeze() { c.askAll(request{Op: freezeOp, At: c.shard.position()}, nil, nil) }

func (c *comparison) compare(lower, upper []byte) map[int]digest {
	digests, votes, fullest := map[int]digest{}, map[[sha256.Size]byte]int{}, 0
	var span digest
	for node, reply := range c.askAll(request{Op: digestOp}, lower, upper) {
		var d digest
		_ = json.Unmarshal(reply, &d) // a malformed one differs
		digests[node] = d
		votes[d.Hash]++
		if d.Pairs > span.Pairs {
			fullest, span.Pairs = node, d.Pairs
		}
		if d.Pairs > 0 && (span.First == nil || storage.Compare(d.First, span.First) < 0) {
			span.First = d.First
		}
		if d.Pairs > 0 && (span.Last == nil || storage.Compare(d.Last, span.Last) > 0) {
			span.Last = d.Last
		}
	}
	agreed := slices.ContainsFunc(nodesOf(c.voters), func(node int) bool { return votes[digests[node].Hash] > len(c.voters)/2 })
	if len(votes) <= 1 {
		c.undecided = c.undecided || !agreed
		return digests
	} else if span.Pairs > leafPairs && len(c.findings) < mostRanges && c.descend(fullest, span.Pairs, lower, upper) == nil {
		return digests
	}
	c.undecided = c.undecided || !agreed
	for node, d := range digests {
		if votes[d.Hash] <= len(c.voters)/2 {
			c.odd[node] = true
			c.note(node, Finding{Outcome: Differs, Pairs: d.Pairs, First: span.First, Last: span.Last,
				Detail: fmt.Sprintf("%d of %d replicas hold this", votes[d.Hash], len(c.voters))})
		}
	}
	return digests
}

// descend compares the parts of a range, as one replica divides it.
func (c *comparison) descend(node, pairs int, lower, upper []byte) error {
	step := (pairs + fanOut - 1) / fanOut
	splits, err := c.views[node].ask(request{Op: splitOp, Count: uint32(step)}, lower, upper, 0)
	if err != nil || len(splits) == 0 {
		return errors.Join(errors.New("the range cannot be split"), err)
	}
	for key := range storage.Pairs(splits).All() {
		c.compare(lower, key)
		lower = key
	}
	c.compare(lower, upper)
	return nil
}
