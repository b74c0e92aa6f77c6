// Package check verifies a data directory that no server is using. It is
// internal to txdb.
package check

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/registry"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn"
)

// Report says what was checked, and what is wrong.
type Report struct {
	Shards, Files, Tables, Indexes int
	Rows                           int64
	Problems                       []string
	// Outdated names the indexes that were passed over, since they await a rebuild and no query reads them.
	Outdated []string
	// Invalid names those that were passed over because a concurrent build or drop did not finish.
	Invalid []string
	// Uncomputed names those that call stored code. Their entries were checked to lead to rows, but not for their keys.
	Uncomputed []string
	// Node is set for the directory of a cluster's node, unless damage has left too little of it.
	Node *Node
	// Doubts are the problems of indexes on a node whose replicas have no known moment in common, which may be their only cause.
	Doubts []string
}

// Directory recovers a data directory as a server would, and verifies its
// checksums, the place of every key, and every index against its table's rows.
// That of a cluster's node is left unchanged. An error means that the check could not be finished.
func Directory(ctx context.Context, path string, progress func(doing string, rows int64)) (*Report, error) {
	if !storage.IsDataDirectory(path) { // opening it would make one
		return nil, fmt.Errorf("%q is not a txdb data directory", path)
	}
	report := &Report{}
	if storage.IsNodeDirectory(path) {
		return report, report.node(ctx, path, progress)
	}
	progress("Checking files", 0)
	err := storage.Verify(ctx, path, func(file string, damage error) {
		progress("Checking files", 0)
		report.Files++
		if damage != nil {
			report.Problems = append(report.Problems, fmt.Sprintf("%s is damaged: %v", file, damage))
		}
	})
	if err != nil || report.Problems != nil {
		return report, err
	}
	engine, err := executor.Open(txn.Config{Dir: path, Logger: slog.New(slog.DiscardHandler)}, registry.Build())
	if err != nil {
		return report, err
	}
	report.Shards = engine.DB().Shards()
	return report, errors.Join(report.tables(ctx, engine, progress), engine.Close())
}
