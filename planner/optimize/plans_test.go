package optimize_test

import (
	"context"
	"regexp"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/txdb/txdb/internal/testutil/golden"
)

// TestPlans compares the plans of the queries in testdata with those recorded there.
// The tables are small enough for ANALYZE to read whole, so the statistics are the same in every run.
func TestPlans(t *testing.T) {
	golden.Run(t, golden.Options{Setup: "testdata/schema.sql", Commands: map[string]golden.Command{"plan": explain}})
}

// shardsLine is the same for every scan, as the server has one shard.
var shardsLine = regexp.MustCompile(`(?m)^ *Shards: .*\n`)

func explain(ctx context.Context, conn *pgconn.PgConn, sql string) (string, error) {
	text, err := golden.Query(ctx, conn, "EXPLAIN (COSTS OFF) "+sql)
	return shardsLine.ReplaceAllString(text, ""), err
}
