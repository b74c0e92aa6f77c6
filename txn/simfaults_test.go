package txn

import (
	"maps"
	"slices"
	"testing"

	"github.com/txdb/txdb/internal/testutil/planted"
)

var plantedFaults = map[string]planted.Fault{
	"a decision is not synced": {
		File:    "twopc/tworounds.go",
		Correct: "b.Sync() // before any participant applies",
		Faulty:  "b.Write()",
	},
	"a commit in one round is not synced": {
		File:    "twopc/coordinator.go",
		Correct: "storage.StartSyncAll(commit.unsynced)",
		Faulty:  "storage.WriteAll(commit.unsynced...); commit.unsynced = nil",
	},
	"recovery keeps a commit that lacks a vote": {
		File:    "twopc/oneround.go",
		Correct: "b.DeleteVersion(w.Key, uint64(vote.Commit))",
		Faulty:  "_ = w",
	},
	"votes are forgotten without a settled time": {
		File:    "twopc/oneround.go",
		Correct: `b.Put(storage.NumberRecord(storage.SettledRecord, settledName(c.leftOut), uint64(durable)))`,
	},
	"recovery skips the journal": {
		File:    "storage/journal_replay.go",
		Correct: "case number <= s.lastBatch:",
		Faulty:  "case true:",
	},
	"a decision is forgotten too early": {
		File:    "twopc/tworounds.go",
		Correct: "c.syncAll() // before the decisions go",
	},
	"PREPARE TRANSACTION is not synced": {
		File:    "txn/prepare.go",
		Correct: "db.saveBetweenFreezes(record)",
		Faulty:  "b := db.shard0.NewBatch(); b.Put(record); b.Write()",
	},
	"recovery skips decided commits": {
		File:    "twopc/tworounds.go",
		Correct: "part.Writes = e.Writes",
	},
	"recovery skips a prepared transaction's locks": {
		File:    "txn/shard/prepared.go",
		Correct: "range saved.KeyLocks",
		Faulty:  "range saved.KeyLocks[:0]",
	},
	"a reader drops its SSI edge": {
		File:    "txn/ssi/conflict.go",
		Correct: "return tr.addConflict(tx, tx, writer, key)",
		Faulty:  "return nil",
	},
	"a writer drops its SSI edge": {
		File:    "txn/ssi/marks.go",
		Correct: "err = tr.addConflict(tx, reader, tx, narrower(r, n.Range))",
	},
	"repeatable read misses the rows it read": {
		File:    "txn/ssi/marks.go",
		Correct: "write.replaced <= m.tx.Snapshot",
		Faulty:  "false",
	},
	"the feed keeps what a savepoint undid": {
		File:    "txn/txn.go",
		Correct: "t.capture.RollbackTo(sp.captured)",
	},
	"recovery gives up a prepared transaction's stored changes": {
		File:    "txn/feed/stream.go",
		Correct: "f.streams[stream] = 0",
	},
	"the feed is trimmed ahead of a slot": {
		File:    "txn/feed/trim.go",
		Correct: "position = s.info.Restart",
	},
	"recovery skips a prepared transaction's escrow": {
		File:    "txn/escrow/holder.go",
		Correct: "r.replaceRange(Range{})",
	},
	"escrow is not kept for a savepoint": {
		File:    "txn/escrow/holder.go",
		Correct: "next.earlier = before.outcomes()",
	},
	"a reservation leaves no mark": {
		File:    "txn/reserve.go",
		Correct: "if t.ssi == nil {",
		Faulty:  "if true {",
	},
	"collection ignores snapshots": {
		File:    "txn/clock/snapshots.go",
		Correct: "horizon = min(horizon, pinned)",
	},
}

func TestSimulationCatchesPlantedFaults(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(plantedFaults)) {
		t.Run(name, func(t *testing.T) { plantedFaults[name].Check(t, "TestSimulation", "-sim.runs=200") })
	}
	t.Run("a commit takes the name of one that a left-out shard has yet to apply", func(t *testing.T) {
		fault := planted.Fault{File: "txn/outage.go", Correct: "commit.Txn = uint64(db.clock.Reserve(1))"}
		fault.Check(t, "TestDecisionForALeftOutShardDecidesNoLaterCommit")
	})
	// The simulation takes one step at a time, so no commit there overlaps another.
	t.Run("a commit does not wait for one that it builds on", func(t *testing.T) {
		fault := planted.Fault{File: "txn/commit.go", Correct: "if len(db.shards) > 1 {", Faulty: "if false {"}
		fault.Check(t, "TestNothingRestsOnACommitThatLacksAVote")
	})
	t.Run("a reservation does not wait for a commit over several shards", func(t *testing.T) {
		fault := planted.Fault{File: "txn/reserve_commit.go", Correct: "len(t.commit.Parts) == 1", Faulty: "true"}
		fault.Check(t, "TestNoReservationRestsOnACommitThatLacksAVote")
	})
}
