// Package verify compares the replicas of a shard. It is internal to txdb.
//
// [Compare] freezes all replicas at one log position, and asks each for a hash of its
// data. Where the hashes differ, it splits the range and asks again, which builds a
// hash tree only along the paths to the differences.
package verify

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/txdb/txdb/internal/cluster/remote"
	pb "github.com/txdb/txdb/internal/cluster/remote/storepb"
	"github.com/txdb/txdb/storage"
)

const (
	// fanOut is into how many parts a range that differs is split, until it has one pair.
	fanOut = 16
	// maxFindings is how many are made before ranges are no longer split.
	maxFindings = 32
)

// The outcomes of a Finding, as txdb_verify shows them.
const (
	Agrees      = "agrees"
	Differs     = "differs"
	Repaired    = "repaired"
	Unreachable = "unreachable"
)

// Finding is what is found of a replica. A replica that differs has one for each range.
type Finding struct {
	Shard, Node int
	Outcome     string
	Pairs       int
	// First and Last are the Pebble keys that bound a range, if that is what differs.
	First, Last []byte
	Detail      string
}

// Result is the outcome of comparing one shard.
type Result struct {
	// Findings are in the order of their nodes.
	Findings []Finding
	// Repairable lists the nodes whose replicas a majority outvotes. It is empty if some
	// range has no majority, because rebuilding could then destroy the only good copy.
	Repairable []int
}

// Compare compares a shard's replicas on the given nodes, which are all its voters. It
// holds back the shard's writes while the replicas are frozen.
func Compare(ctx context.Context, shard *remote.Writer, voters []int) (Result, error) {
	c := comparison{shard: shard, voters: len(voters), conns: map[int]*remote.Conn{}, outvoted: map[int]bool{}}
	for _, node := range voters {
		conn, err := shard.Conns.Dial(node) // an idle one that had broken would pass for an unreachable node
		if err != nil {
			c.note(node, Finding{Outcome: Unreachable, Detail: err.Error()})
			continue
		}
		defer conn.Close()
		stop := context.AfterFunc(ctx, conn.Close)
		defer stop()
		c.conns[node] = conn
	}

	c.freezeAll() // this first round drops the replicas that lag, without making writes wait for them
	if err := shard.BetweenWrites(c.freezeAll); err != nil {
		return Result{}, err
	}
	digests := c.compareRange(storage.FirstKey, storage.EndKey)
	for node := range c.conns {
		if !c.outvoted[node] {
			c.note(node, Finding{Outcome: Agrees, Pairs: int(digests[node].GetPairs())})
		}
	}

	slices.SortStableFunc(c.findings, func(a, b Finding) int { return a.Node - b.Node })
	result := Result{Findings: c.findings}
	if !c.lacksMajority {
		result.Repairable = slices.Sorted(maps.Keys(c.outvoted))
	}
	return result, context.Cause(ctx)
}

// comparison is the state of one Compare.
type comparison struct {
	shard         *remote.Writer
	voters        int
	conns         map[int]*remote.Conn // to the nodes that are still in the comparison
	findings      []Finding
	outvoted      map[int]bool
	lacksMajority bool // in some range
}

func (c *comparison) note(node int, f Finding) {
	f.Shard = int(c.shard.Group())
	f.Node = node
	c.findings = append(c.findings, f)
}

// askAll asks all replicas at once. It returns the answers and the errors by node.
func askAll[T any](conns map[int]*remote.Conn, ask func(*remote.Conn) (T, error)) (map[int]T, map[int]error) {
	answers := map[int]T{}
	failures := map[int]error{}
	var mu sync.Mutex
	var calls sync.WaitGroup
	for node, conn := range conns {
		calls.Go(func() {
			answer, err := ask(conn)
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				failures[node] = err
			} else {
				answers[node] = answer
			}
		})
	}
	calls.Wait()
	return answers, failures
}

// freezeAll opens a view of each replica at the shard's latest write, and drops those that cannot.
func (c *comparison) freezeAll() {
	at := c.shard.Position()
	_, failures := askAll(c.conns, func(conn *remote.Conn) (struct{}, error) {
		return struct{}{}, conn.OpenView(c.shard.Group(), at)
	})
	for node, err := range failures {
		c.note(node, Finding{Outcome: Unreachable, Detail: err.Error()})
		delete(c.conns, node)
	}
}

// digestAll returns each replica's digest of a range, and drops those that give none.
func (c *comparison) digestAll(lower, upper []byte) map[int]*pb.Digest {
	digests, failures := askAll(c.conns, func(conn *remote.Conn) (*pb.Digest, error) { return conn.Digest(lower, upper) })
	for node, err := range failures {
		if c.conns[node].Broken() {
			c.note(node, Finding{Outcome: Unreachable, Detail: err.Error()})
		} else {
			c.outvoted[node] = true
			c.note(node, Finding{Outcome: Differs, Detail: "it cannot be read: " + err.Error()})
		}
		delete(c.conns, node)
	}
	return digests
}

// compareRange notes the differences within a range, and returns the digests of all of it.
func (c *comparison) compareRange(lower, upper []byte) map[int]*pb.Digest {
	digests := c.digestAll(lower, upper)
	votes := map[string]int{} // by hash
	for _, d := range digests {
		votes[string(d.GetHash())]++
	}
	differs := len(votes) > 1
	if differs && c.compareParts(digests, lower, upper) {
		return digests
	}

	hasMajority := false
	first, last := keySpan(digests)
	for node, d := range digests {
		agreeing := votes[string(d.GetHash())]
		if agreeing > c.voters/2 {
			hasMajority = true
		} else if differs {
			c.outvoted[node] = true
			detail := fmt.Sprintf("%d of %d replicas hold this", agreeing, c.voters)
			c.note(node, Finding{Outcome: Differs, Pairs: int(d.GetPairs()), First: first, Last: last, Detail: detail})
		}
	}
	if !hasMajority {
		c.lacksMajority = true
	}
	return digests
}

// compareParts splits a range as its fullest replica divides it, and compares each part.
// It reports false if the range is not split any further.
func (c *comparison) compareParts(digests map[int]*pb.Digest, lower, upper []byte) bool {
	fullest, pairs := 0, 0
	for node, d := range digests {
		if int(d.GetPairs()) > pairs {
			fullest, pairs = node, int(d.GetPairs())
		}
	}
	if pairs <= 1 || len(c.findings) >= maxFindings {
		return false
	}
	splits, err := c.conns[fullest].Split(lower, upper, (pairs+fanOut-1)/fanOut)
	if err != nil || len(splits) == 0 {
		return false
	}
	for _, key := range splits {
		c.compareRange(lower, key)
		lower = key
	}
	c.compareRange(lower, upper)
	return true
}

// keySpan returns the lowest and the highest key that any of the replicas has.
func keySpan(digests map[int]*pb.Digest) (first, last []byte) {
	for _, d := range digests {
		if d.GetPairs() == 0 {
			continue
		}
		if first == nil || storage.Compare(d.First, first) < 0 {
			first = d.First
		}
		if last == nil || storage.Compare(d.Last, last) > 0 {
			last = d.Last
		}
	}
	return first, last
}
