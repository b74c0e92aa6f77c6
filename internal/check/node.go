package check

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/txdb/txdb/internal/cluster/salvage"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/registry"
	"github.com/txdb/txdb/txn"
)

// Node says what the directory of a cluster's node holds.
type Node struct {
	Number int // 0 if its logs are lost
	salvage.Report
}

// node checks the directory of a cluster's node, without changing it. Without shard 0 it
// has no catalog to read rows by, and without every shard, its indexes lack entries.
func (r *Report) node(ctx context.Context, path string, progress func(doing string, rows int64)) (err error) {
	progress("Checking files", 0)
	node, err := salvage.OpenNode(ctx, path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, node.Close()) }()
	r.Files = node.Files
	r.Problems = node.Damage
	const latest = false
	db, err := salvage.Combine(ctx, []*salvage.Node{node}, latest)
	if err != nil {
		return err
	}
	r.Node = &Node{Number: node.Node, Report: db.Report}
	r.Shards = len(db.Shards) - len(db.Missing())
	for number, s := range db.Shards {
		if s.Malformed > 0 {
			r.Problems = append(r.Problems, fmt.Sprintf("shard %d: malformed versions: %d", number, s.Malformed))
		}
		if s.Misplaced > 0 {
			r.Problems = append(r.Problems, fmt.Sprintf("shard %d: versions that belong on another shard: %d", number, s.Misplaced))
		}
	}
	if db.Shards[0].From == "" {
		return nil
	}
	engine, err := executor.Open(txn.Config{Replicas: db.Dir, Standby: true, Logger: slog.New(slog.DiscardHandler)}, registry.Build())
	if err != nil {
		return err
	}
	return errors.Join(r.tables(ctx, engine, progress), engine.Close())
}
