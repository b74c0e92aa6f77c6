//go:build conformance

package conformance

import (
	"path/filepath"
	"testing"

	"github.com/txdb/txdb/internal/testutil/harness"
)

// TestSchemas loads real applications' schemas, and takes each from txdb to PostgreSQL with pg_dump.
func TestSchemas(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(*suites, "schemas", "*.sql"))
	if len(files) == 0 {
		t.Fatalf("no schemas under %q", *suites)
	}
	onShards(t, []int{1, 3}, func(t *testing.T, server *harness.Server) {
		p := &pair{txdb: server, postgres: startPostgres(t)}
		for _, file := range files {
			t.Run(filepath.Base(file), func(t *testing.T) {
				txdb, original := p.create(t)
				_, restored := p.create(t)
				original.psql("", "-f", file)
				txdb.psql("", "-f", file)
				restored.psql(txdb.dump())
				requireSame(t, restored.dump("--schema-only"), original.dump("--schema-only"))
			})
		}
	})
}
