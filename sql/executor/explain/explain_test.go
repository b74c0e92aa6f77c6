package explain_test

import (
	"testing"

	"github.com/txdb/txdb/internal/testutil/golden"
)

// TestExplain checks EXPLAIN's options and formats. The choice of plans is tested in planner/optimize.
func TestExplain(t *testing.T) {
	golden.Run(t, golden.Options{Shards: 3, Setup: "testdata/schema.sql"})
}
