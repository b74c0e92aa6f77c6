package operator_test

import (
	"testing"

	"github.com/txdb/txdb/internal/testutil/golden"
)

// TestOperators checks how much work operators do, and the paths that they take when memory is short.
// The results of ordinary queries are tested in tests/sql.
func TestOperators(t *testing.T) {
	golden.Run(t, golden.Options{})
}
