package tests

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/txdb/txdb"
	"github.com/txdb/txdb/sqllogictest"
)

// TestSQL runs each sqllogictest file under sql/ as a subtest, on one shard and on three:
//
//	go test ./tests -run TestSQL/joins
//	go test ./tests -run TestSQL/joins/shards=1
//
// "make conformance" replays the same files on PostgreSQL. A record on which txdb differs
// on purpose is marked "onlyif txdb", under a comment that gives the reason.
func TestSQL(t *testing.T) {
	files, err := filepath.Glob("sql/*.test")
	must(t, err)
	if len(files) == 0 {
		t.Fatal("sql/ holds no .test files")
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".test"), func(t *testing.T) {
			t.Parallel()
			onShards(t, func(t *testing.T, shards int) {
				options := sqllogictest.Options{DSN: start(t, txdb.Config{Shards: shards}), Engine: "txdb", Timeout: patience}
				report, err := sqllogictest.Run(t.Context(), options, file)
				must(t, err)
				for _, failure := range report.Total().Failures {
					t.Error(failure)
				}
			})
		})
	}
}
