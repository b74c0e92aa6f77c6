package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/txdb/txdb/storage"
)

// A node that runs on an old copy of its directory has forgotten votes and
// acknowledged entries, and could form a majority that lacks commits. So each start
// adds a random token to the directory, each link carries both nodes' tokens, and
// a node remembers the latest start of each peer. An old copy lacks that one.

const (
	startsName = "starts"
	// keptStarts is how many tokens a node keeps. A peer that has missed more starts than that cannot check.
	keptStarts = 32
)

// startHistory is the starts of one directory.
type startHistory struct {
	Count  int      `json:"count"`
	Tokens []uint64 `json:"tokens"` // of the latest, in order
}

// start is one of a peer's.
type start struct {
	Number int    `json:"number"`
	Token  uint64 `json:"token"`
}

// starts is what a directory records of its own starts and its peers'. Each version is immutable.
type starts struct {
	Own   startHistory  `json:"own"`
	Peers map[int]start `json:"peers"`
}

// oldCopy is the refusal of a node whose directory lacks a start.
type oldCopy string

func (e oldCopy) Error() string { return string(e) }

// lacks reports whether the directory cannot be the one that made the given start.
func (h startHistory) lacks(s start) bool {
	i := len(h.Tokens) - 1 - (h.Count - s.Number)
	return s.Number > h.Count || s.Number > 0 && i >= 0 && h.Tokens[i] != s.Token
}

func (h startHistory) withNewStart() startHistory {
	kept := h.Tokens[max(0, len(h.Tokens)-keptStarts+1):]
	return startHistory{h.Count + 1, append(slices.Clone(kept), rand.Uint64())}
}

func (n *Node) loadStarts() error {
	var s starts
	n.starts.Store(&s)
	if !n.dir.Adopted() {
		return nil
	}
	logs, err := n.dir.Logs()
	if err != nil {
		return err
	}
	saved, err := logs.Load(storage.NodeRecord, startsName)
	if saved == nil {
		return err
	}
	return json.Unmarshal(saved, &s)
}

// saveStarts makes the record durable before anybody hears of it. n.startsMu must be held.
func (n *Node) saveStarts(s starts) error {
	logs, err := n.dir.Logs()
	if err != nil {
		return err
	}
	logs.Save(storage.Record{Kind: storage.NodeRecord, Name: startsName, Value: toJSON(s)})
	n.starts.Store(&s)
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
		return oldCopy(fmt.Sprintf("node %d at %s remembers a start of node %d that its directory does not record",
			n.Number(), n.cfg.Address, peer))
	}
	if h.Count == known.Number || len(h.Tokens) == 0 {
		return nil
	}
	peers := map[int]start{}
	maps.Copy(peers, s.Peers)
	peers[peer] = start{h.Count, h.Tokens[len(h.Tokens)-1]}
	return n.saveStarts(starts{s.Own, peers})
}

// asOldCopy returns the error that a node must stop with if a peer's answer says that it is an old copy, or else nil.
func (n *Node) asOldCopy(answer error) error {
	if _, refused := errors.AsType[oldCopy](answer); !refused {
		return nil
	}
	return fmt.Errorf("data directory %q is an old copy, which could make the cluster lose commits: %w; "+
		"start the node with its latest directory, or with an empty one to join again", n.cfg.Storage.Path, answer)
}

// recordStart asks the peers whether the directory is current, and only then adds
// this start and tells them of it. So an old copy that is refused leaves no trace.
func (n *Node) recordStart(ctx context.Context) error {
	members, err := n.dir.Members()
	if err != nil {
		return err
	}
	t, err := loadTopology(members)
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
	return n.saveStarts(starts{s.Own.withNewStart(), s.Peers})
}

// greet calls the peers at once, and returns those that answered.
func (n *Node) greet(ctx context.Context, peers []destination) (answered []destination, err error) {
	answers := make([]error, len(peers))
	var calls sync.WaitGroup
	for i, peer := range peers {
		calls.Go(func() { answers[i] = n.call(ctx, peer, helloService, nil, nil) })
	}
	calls.Wait()
	for i, answer := range answers {
		if refusal := n.asOldCopy(answer); refusal != nil {
			return nil, refusal
		} else if answer == nil {
			answered = append(answered, peers[i])
		}
	}
	return answered, nil
}

// stopIfOldCopy is for a node that meets a peer who knows better only after it has started.
func (n *Node) stopIfOldCopy(answer error) {
	select {
	case <-n.started:
	default:
		return // recordStart reports it
	}
	if err := n.asOldCopy(answer); err != nil && n.ctx.Err() == nil {
		n.dir.Fatal(err)
	}
}
