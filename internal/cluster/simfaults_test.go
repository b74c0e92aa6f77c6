package cluster

import (
	"testing"

	"github.com/txdb/txdb/internal/testutil/planted"
)

func TestSimulationCatchesPlantedFaults(t *testing.T) {
	for _, f := range []struct{ name, test, file, correct, faulty string }{
		{"a replaced SQL leader's write is applied", "TestChangeAtEveryStep", "cluster/replica/apply.go",
			"next.Index, next.Term = e.GetIndex(), e.GetTerm()",
			"next.Index, next.Term = e.GetIndex(), e.GetTerm()\n" +
				"if w := writeOf(e); w != nil && w.Position().Epoch < next.Position.Epoch { for c := range w.Batches() { b.Merge(c) } }"},
		{"a new SQL leader keeps a commit that lacks a vote", "TestChangeAtEveryStep", "../twopc/oneround.go",
			"b.DeleteVersion(w.Key, uint64(vote.Commit))", "_ = w"},
		{"a SQL leader answers without confirming its lead", "TestReplacedLeaderIsSilent", "cluster/guard.go",
			"l.unconfirmed.Store(new(time.Now()))", ""},
		{"a write from before the request confirms the lead", "TestReplacedLeaderIsSilent", "cluster/remote/writer.go",
			"started != nil && started.After(t)", "started != nil"},
		{"a round from before the request confirms the lead", "TestReplacedLeaderIsSilent", "cluster/replica/confirm.go",
			"c.latest != nil && c.latest.started.After(after)", "c.latest != nil"},
		{"a write to a shard that can be left out confirms the lead", "TestWriteToAShardThatCanBeLeftOutProvesNothing", "cluster/guard.go",
			" && !e.canGoWithout(shard.Group())", ""},
		{"a settled time covers the shards that were left out", "TestOutageAtEveryStep", "../twopc/partial.go",
			"vote.Shards&leftOut == 0", "leftOut == leftOut"},
		{"a commit in doubt is undone", "TestOutageAtEveryStep", "../twopc/oneround.go", "e.Shards&^c.leftOut", "e.Shards"},
		{"keys in doubt are read", "TestOutageAtEveryStep", "../txn/open.go", "db.refuseKeysInDoubt()", ""},
		{"a decision is forgotten without a participant", "TestOutageAtEveryStep", "../twopc/tworounds.go", "c.leftOut == 0", "true"},
		{"a lookup trusts one replica", "TestReadersSeeEveryCommit", "cluster/replica/lookup.go",
			"entries, ok := r.entriesAfter(index)", "entries, ok := r.entriesAfter(index + 1000)"},
		{"a reader does not wait for its replicas", "TestReadersSeeEveryCommit", "../txn/readers/attempt.go",
			"source.Await() != nil", "false"},
		{"a reader's caches miss the log", "TestReadersSeeEveryCommit", "cluster/replica/watch.go",
			"(*w).Replicated(batch)", "_ = batch"},
		{"a lost reader is not fenced", "TestLostReaderIsFenced", "../txn/readers/registry.go",
			"g.shutOut()\n\tg.remove(r)", "g.remove(r)"},
		{"a new shard misses the writes during its copy", "TestAddingShardResumes", "cluster/move.go",
			"source.Mirror.Store(new(m.mirrorOf(source.Group())))", ""},
		{"a removal misses the writes during its copy", "TestRemovingShardResumes", "cluster/move.go",
			"source.Mirror.Store(new(m.mirrorOf(source.Group())))", ""},
	} {
		t.Run(f.name, func(t *testing.T) {
			planted.Fault{File: f.file, Correct: f.correct, Faulty: f.faulty}.Check(t, f.test, "-count=5")
		})
	}
	t.Run("a barrier keeps the pieces of an unfinished batch", func(t *testing.T) {
		planted.Fault{
			File: "cluster/replica/apply.go", Correct: "dropPieces(b, next) // the rest of them will never come",
			Panic: "the pieces of a large write do not add up",
		}.Check(t, "TestChangeAtEveryStep", "-count=5")
	})
}
