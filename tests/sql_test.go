package tests

import (
	"testing"

	"github.com/txdb/txdb"
	"github.com/txdb/txdb/sqllogictest"
)

// TestSQL runs the sqllogictest files under sql/.
func TestSQL(t *testing.T) {
	onShards(t, func(t *testing.T, shards int) {
		report, err := sqllogictest.Run(t.Context(), sqllogictest.Options{DSN: start(t, txdb.Config{Shards: shards}), Timeout: patience}, "sql")
		must(t, err)
		for _, failure := range report.Total().Failures {
			t.Error(failure)
		}
	})
}
