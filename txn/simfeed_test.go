package txn

// This file is the simulation's replication slot. It must give exactly the commits that its consumer has not confirmed, in order.

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/txdb/txdb/txn/feed"
)

const (
	simSlot, simConsumer = "sim", 1000
	simChunkBytes        = 200
)

func (s *sim) createSlot() {
	c := s.begin(ReadCommitted)
	slot, err := c.CreateSlot(feed.SlotInfo{Name: simSlot}, nil)
	s.must(err)
	slot.Release()
	c.Rollback()
	s.hasSlot = true
}

// capturing adds to a write its change for the feed. Some are large enough to be stored ahead of the commit.
func (s *sim) capturing(c *simClient, k, value int, write func() error) func() error {
	change := feed.Change{Kind: feed.Update, Object: uint32(k), Old: number(value)}
	if value%16 == 0 {
		change.New = bytes.Repeat([]byte{'x'}, simChunkBytes)
	}
	return func() error {
		if err := write(); err != nil || !c.Captures() {
			return err
		}
		return c.Capture(change)
	}
}

// consume confirms some commits durably.
func (s *sim) consume() {
	count := s.rng.IntN(8)
	s.note("the slot's consumer takes up to %d commits", count)
	s.durably(func() {
		slot, err := s.feed.Acquire(simSlot, simConsumer)
		s.must(err)
		defer slot.Release()
		got, position := s.readSlot(slot, count)
		pending := s.unconfirmed()
		s.equal(strings.Join(got, " "), strings.Join(pending[:min(count, len(pending))], " "))
		slot.Confirm(position)
		const now = true
		s.must(s.feed.Maintain(now))
		s.confirmed += len(got)
	})
}

// readSlot words at most count commits, and returns the position after them.
func (e *env) readSlot(slot *feed.Slot, count int) (commits []string, position Timestamp) {
	reader, _, err := e.ReadFeed(slot, 0)
	e.must(err)
	defer reader.Close()
	for len(commits) < count {
		commit, err := reader.Next(latest)
		e.must(err)
		if commit == nil {
			break
		}
		writes := map[int]int{}
		e.must(reader.Changes(commit, func(c feed.Change) error {
			writes[int(c.Object)] = valueOf(Entry{Value: c.Old})
			return nil
		}))
		commits = append(commits, describeWrites(writes))
	}
	return commits, reader.Position()
}

// describeSlot words all that the slot, if there is one, has to give.
func (e *env) describeSlot() []string {
	slot, err := e.feed.Acquire(simSlot, simConsumer)
	if err != nil {
		return nil
	}
	defer slot.Release()
	commits, _ := e.readSlot(slot, math.MaxInt)
	return commits
}

func describeWrites(writes map[int]int) string {
	text := "feed"
	for _, k := range slices.Sorted(maps.Keys(writes)) {
		text += fmt.Sprintf(":%d=%d", k, writes[k])
	}
	return text
}

// unconfirmed is describeSlot for the model.
func (m *model) unconfirmed() (commits []string) {
	for i, t := range m.committed {
		writes := maps.Clone(t.writes)
		for k := range t.reserved {
			writes[k] = m.states[i+1][k]
		}
		if m.hasSlot && len(writes) > 0 {
			commits = append(commits, describeWrites(writes))
		}
	}
	return commits[m.confirmed:]
}
