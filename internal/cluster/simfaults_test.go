package cluster

import (
	"testing"

	"github.com/txdb/txdb/internal/testutil/planted"
)

func TestSimulationCatchesPlantedFaults(t *testing.T) {
	for _, f := range []struct{ name, test, file, correct, faulty string }{
		{"a replaced SQL leader's write is applied", "TestChangeAtEveryStep", "cluster/replica/apply.go",
			"len(w) > 0 && w.Position().follows(next.Position) {\n\t\t\tnext.Position = w.Position()",
			"len(w) > 0 && (w.Position().follows(next.Position) || w.Position().Epoch < next.Position.Epoch) {\n" +
				"if w.Position().follows(next.Position) { next.Position = w.Position() }"},
		{"a new SQL leader keeps a commit that lacks a vote", "TestChangeAtEveryStep", "../twopc/oneround.go",
			"b.DeleteVersion(w.Key, uint64(vote.Commit))", "_ = w"},
		{"a SQL leader answers without confirming its lead", "TestReplacedLeaderIsSilent", "cluster/guard.go",
			"l.pending.Store(lt.members.Confirm())", ""},
		{"a new shard misses the writes during its copy", "TestAddingShardResumes", "cluster/move.go",
			"source.Mirror.Store(new(m.mirrorOf(source.Group())))", ""},
		{"a removal misses the writes during its copy", "TestRemovingShardResumes", "cluster/move.go",
			"source.Mirror.Store(new(m.mirrorOf(source.Group())))", ""},
	} {
		t.Run(f.name, func(t *testing.T) {
			planted.Fault{File: f.file, Correct: f.correct, Faulty: f.faulty}.Check(t, f.test, "-count=5")
		})
	}
}
