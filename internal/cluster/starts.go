package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/txdb/txdb/internal/cluster/placement"
)

// A node that runs on an old copy of its directory has forgotten votes and
// acknowledged entries, and could form a majority that lacks commits. So each start
// adds a random token to the directory, each link carries both nodes' tokens, and
// a node remembers the latest start of each peer. An old copy lacks that one.

const (
	startsRecordName = "starts"
	// keptStarts is how many tokens a node keeps. A peer that has missed more starts than that cannot check.
	keptStarts = 32
)

// startHistory describes the starts of one directory.
type startHistory struct {
	Count  int      `json:"count"`
	Tokens []uint64 `json:"tokens"` // of the latest starts, in order
}

// peerStart is the latest start that is known of a peer.
type peerStart struct {
	Number int    `json:"number"` // counts from 1
	Token  uint64 `json:"token"`
}

// startRecord is what a directory stores of its own starts and its peers'. It is replaced, never changed.
type startRecord struct {
	Own   startHistory      `json:"own"`
	Peers map[int]peerStart `json:"peers"`
}

// oldCopyError is the refusal of a node whose directory lacks a start.
type oldCopyError string

func (e oldCopyError) Error() string { return string(e) }

// lacks reports whether the directory cannot be the one that made the given start.
func (h startHistory) lacks(s peerStart) bool {
	if s.Number > h.Count {
		return true
	}
	i := len(h.Tokens) - 1 - (h.Count - s.Number)
	hasToken := s.Number > 0 && i >= 0
	return hasToken && h.Tokens[i] != s.Token
}

func (h startHistory) withNewStart() startHistory {
	kept := h.Tokens[max(0, len(h.Tokens)-keptStarts+1):]
	return startHistory{Count: h.Count + 1, Tokens: append(slices.Clone(kept), rand.Uint64())}
}

func (n *Node) loadStarts() error {
	record := &startRecord{}
	if n.dir.Adopted() {
		if _, err := n.loadRecord(startsRecordName, record); err != nil {
			return err
		}
	}
	n.starts.Store(record)
	return nil
}

// saveStarts makes the record durable before anybody hears of it. n.startsMu must be held.
func (n *Node) saveStarts(record startRecord) error {
	if err := n.saveRecord(startsRecordName, record); err != nil {
		return err
	}
	n.starts.Store(&record)
	return nil
}

// checkStarts refuses a peer that runs on an old copy, and otherwise remembers its latest start.
func (n *Node) checkStarts(peer int, h startHistory) error {
	if peer == 0 || peer == n.Number() {
		return nil
	}
	n.startsMu.Lock()
	defer n.startsMu.Unlock()
	s := *n.starts.Load()
	known := s.Peers[peer]
	if h.lacks(known) {
		return oldCopyError(fmt.Sprintf("node %d at %s remembers a start of node %d that its directory does not record",
			n.Number(), n.cfg.Address, peer))
	}
	if h.Count == known.Number || len(h.Tokens) == 0 {
		return nil
	}
	peers := map[int]peerStart{}
	maps.Copy(peers, s.Peers)
	peers[peer] = peerStart{Number: h.Count, Token: h.Tokens[len(h.Tokens)-1]}
	return n.saveStarts(startRecord{Own: s.Own, Peers: peers})
}

// explainOldCopy returns the error that this node stops with when a peer has refused it as an old copy.
func (n *Node) explainOldCopy(refusal oldCopyError) error {
	return fmt.Errorf("data directory %q is an old copy, which could make the cluster lose commits: %w; "+
		"start the node with its latest directory, or with an empty one to join again", n.cfg.Storage.Path, refusal)
}

// recordStart asks the peers whether the directory is current, and only then adds
// this start and tells them of it. So an old copy that is refused leaves no trace.
func (n *Node) recordStart(ctx context.Context) error {
	members, err := n.dir.Members()
	if err != nil {
		return err
	}
	t, err := placement.LoadTopology(members)
	if err != nil {
		return err
	}
	var peers []destination
	for node, m := range t.Nodes {
		if node != n.Number() && m.Address != n.cfg.Address {
			peers = append(peers, destination{node, m.Address})
		}
	}
	peers, err = n.greet(ctx, peers)
	if err != nil {
		return err
	}
	if err := n.addStart(); err != nil {
		return err
	}
	_, err = n.greet(ctx, peers)
	return err
}

func (n *Node) addStart() error {
	n.startsMu.Lock()
	defer n.startsMu.Unlock()
	s := n.starts.Load()
	return n.saveStarts(startRecord{Own: s.Own.withNewStart(), Peers: s.Peers})
}

// greet says hello to all peers at once, and returns those that answered. It fails if one refuses this node as an old copy.
func (n *Node) greet(ctx context.Context, peers []destination) (answered []destination, err error) {
	errs := make([]error, len(peers))
	var calls sync.WaitGroup
	for i, peer := range peers {
		calls.Go(func() { _, errs[i] = n.call(ctx, peer, helloRequest) })
	}
	calls.Wait()
	for i, err := range errs {
		if refusal, ok := errors.AsType[oldCopyError](err); ok {
			return nil, n.explainOldCopy(refusal)
		}
		if err == nil {
			answered = append(answered, peers[i])
		}
	}
	return answered, nil
}

// stopAsOldCopy ends the process if the node is refused only after it has started, by a
// peer that was down at the time. During the start, recordStart returns the refusal.
func (n *Node) stopAsOldCopy(refusal oldCopyError) {
	if n.hasStarted() && n.ctx.Err() == nil {
		n.dir.Fatal(n.explainOldCopy(refusal))
	}
}
