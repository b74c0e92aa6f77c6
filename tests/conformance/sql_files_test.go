//go:build conformance

package conformance

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/txdb/txdb/sqllogictest"
)

// TestSQLFilesOnPostgres replays tests/sql on PostgreSQL, which shows that the results those files
// expect of txdb are PostgreSQL's. It skips the records that are marked "onlyif txdb".
func TestSQLFilesOnPostgres(t *testing.T) {
	files, err := filepath.Glob("../sql/*.test")
	if err != nil || len(files) == 0 {
		t.Fatalf("found no files in ../sql: %v", err)
	}
	options := sqllogictest.Options{DSN: startPostgres(t).URL("postgres")}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".test"), func(t *testing.T) {
			report, err := sqllogictest.Run(t.Context(), options, file)
			if err != nil {
				t.Fatal(err)
			}
			for _, failure := range report.Total().Failures {
				t.Error(failure)
			}
		})
	}
}
