package replica

import (
	"testing"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
)

func TestALeaderThatContradictsAppliedEntriesIsNoticed(t *testing.T) {
	entry := func(index, term uint64, data string) *pb.Entry {
		return &pb.Entry{Index: &index, Term: &term, Data: []byte(data)}
	}
	hard := &pb.HardState{Term: new(uint64(3))}
	log := raftLog{MemoryStorage: raft.NewMemoryStorage(), set: &Set{}, applied: &Applied{Index: 2}, hard: hard}
	if err := log.Append([]*pb.Entry{entry(1, 1, "a"), entry(2, 2, "b"), entry(3, 3, "not applied")}); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		term           uint64
		previous, next *pb.Entry
		want           bool
	}{
		"a repeat":                {3, entry(1, 1, ""), entry(2, 2, "b"), false},
		"an uncommitted conflict": {4, entry(2, 2, ""), entry(3, 4, "c"), false},
		"a deposed leader":        {1, entry(1, 1, ""), entry(2, 1, "x"), false},
		"another term before":     {4, entry(2, 4, ""), entry(3, 4, "c"), true},
		"another term":            {4, entry(1, 1, ""), entry(2, 4, "b"), true},
		"other data in one term":  {3, entry(1, 1, ""), entry(2, 2, "x"), true},
	} {
		m := &pb.Message{Type: pb.MsgApp.Enum(), Term: &c.term, Entries: []*pb.Entry{c.next}}
		m.Index, m.LogTerm = c.previous.Index, c.previous.Term
		if _, got := log.contradicts(m); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
