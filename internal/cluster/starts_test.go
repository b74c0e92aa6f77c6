package cluster

import (
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func TestAnOldCopyIsRefused(t *testing.T) {
	s := newSim(t, 1)
	machines := s.addFounders(3, 1)
	s.start(machines...)
	a, b, c := machines[0], machines[1], machines[2]
	s.crash(b)
	old := b.disk.CrashClone(vfs.CrashCloneCfg{})
	s.start(b)
	s.eventually("c has heard of the start", func() bool {
		_, err := b.node.Load().call(s.Context(), destination{address: c.Address}, helloRequest)
		return err == nil
	})
	s.crash(c)
	s.commit(a, 5)
	s.crash(a)
	s.crash(b)

	latest := b.disk
	b.disk = old
	s.start(c)
	b.tick = longWait // so that a busy machine does not make the call time out
	if err := s.tryStart(s.Context(), b); err == nil || !strings.Contains(err.Error(), "is an old copy") {
		t.Fatalf("got %v", err)
	}

	b.tick = simTick
	b.disk = latest
	s.start(a, b)
	s.requireProgress(machines...)
}

func TestStartHistory(t *testing.T) {
	var h startHistory
	var seen []peerStart
	for range keptStarts + 5 {
		h = h.withNewStart()
		seen = append(seen, peerStart{h.Count, h.Tokens[len(h.Tokens)-1]})
	}
	for _, s := range append(seen, peerStart{}) {
		if h.lacks(s) {
			t.Errorf("the history lacks its own start %d", s.Number)
		}
	}
	original, restartedCopy := h.withNewStart(), h.withNewStart()
	latest := peerStart{original.Count, original.Tokens[keptStarts-1]}
	for name, old := range map[string]startHistory{
		"unstarted":     h,
		"started":       restartedCopy,
		"started twice": restartedCopy.withNewStart(),
		"empty":         {},
	} {
		if !old.lacks(latest) {
			t.Errorf("a copy that is %s passes", name)
		}
	}
}
