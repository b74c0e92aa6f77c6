package txn

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/twopc"
	"github.com/txdb/txdb/txn/xarecord"
)

// LogRecord is a line of "txdb xa log".
type LogRecord struct {
	// Kind is "prepare" or "decision" for a commit across shards, "prepared"
	// for PREPARE TRANSACTION, or a Heuristic's Outcome.
	Kind   string
	Shard  int // that keeps the record
	Txn    uint64
	GID    string
	At     time.Time // zero for the first of two rounds
	Detail string
}

// CommitLog lists the records of commits that are undecided or not yet forgotten.
func (db *DB) CommitLog() ([]LogRecord, error) {
	if err := db.refuseOnStandby(); err != nil {
		return nil, err
	}
	entries, err := db.commits.Log()
	if err != nil {
		return nil, storage.SQLError(err)
	}
	transactions, err := xarecord.LoadTransactions(db.shard0)
	if err != nil {
		return nil, storage.SQLError(err)
	}
	var log []LogRecord
	for _, e := range entries {
		log = append(log, describeCommitEntry(e))
	}
	for _, saved := range transactions {
		log = append(log, describePrepared(saved))
	}
	for _, h := range db.Heuristics() {
		log = append(log, LogRecord{Kind: h.Outcome(), GID: h.GID, At: h.At})
	}
	return log, nil
}

func describeCommitEntry(e twopc.Entry) LogRecord {
	r := LogRecord{Kind: "decision", Shard: e.Shard, Txn: e.Txn}
	if e.Commit != 0 {
		r.At = TimeOf(e.Commit)
	}
	switch {
	case e.Kind == storage.DecisionRecord:
		r.Detail = "commit"
	case e.Shard == e.Coordinator:
		// In one round, the coordinator's vote is a decision that depends on the others.
		r.Detail = fmt.Sprintf("commit, once shard(s) %s have prepared", listParticipants(e))
	default:
		r.Kind = "prepare"
		r.Detail = fmt.Sprintf("%d write(s), coordinated by shard %d", len(e.Writes), e.Coordinator)
	}
	return r
}

func listParticipants(vote twopc.Entry) string {
	var shards []string
	for shard := vote.Coordinator + 1; shard < storage.MaxShards; shard++ {
		if vote.Shards.Has(shard) {
			shards = append(shards, strconv.Itoa(shard))
		}
	}
	return strings.Join(shards, ", ")
}

func describePrepared(saved *xarecord.Transaction) LogRecord {
	var writes int64
	for _, r := range saved.Relations {
		writes += r.Writes
	}
	detail := fmt.Sprintf("%s, %d write(s)", Level(saved.Level), writes)
	return LogRecord{Kind: "prepared", Txn: saved.Id, GID: string(saved.Gid), At: time.Unix(0, saved.PreparedAt), Detail: detail}
}
