//go:build conformance

package conformance

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/txdb/txdb/internal/testutil/harness"
	"github.com/txdb/txdb/internal/testutil/sqlgen"
)

var (
	firstSeed = flag.Uint64("first-seed", 0, "the first seed of generated statements")
	seeds     = flag.Uint64("seeds", 40, "how many seeds to run, of 300 statements each")
)

func startPostgres(t *testing.T, settings ...string) *harness.Server {
	// The server may run as another user, who cannot enter t.TempDir.
	dir, err := os.MkdirTemp("", "postgres")
	if err == nil {
		err = os.Chmod(dir, 0o755)
	}
	if err != nil {
		t.Fatal(err)
	}
	settings = append(settings, "fsync=off", "jit=off", "max_prepared_transactions=10", "timezone=UTC")
	server, err := harness.Postgres(*postgres).Start(t.Context(), filepath.Join(dir, "data"), settings...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(server.Stop(), os.RemoveAll(dir)); err != nil {
			t.Error(err)
		}
	})
	return server
}

func TestEverydayQueries(t *testing.T) {
	oracle := startPostgres(t)
	onShards(t, []int{1, 3}, func(t *testing.T, server *harness.Server) {
		for seed := *firstSeed; seed < *firstSeed+min(*seeds, 5); seed++ {
			_, err := sqlgen.CompareEveryday(t.Context(), seed, 500,
				sqlgen.Server{Name: "PostgreSQL", URL: oracle.URL("postgres"), Indexed: true},
				sqlgen.Server{Name: "txdb", URL: server.URL("postgres"), Indexed: true})
			if err != nil {
				t.Error(err)
			}
		}
	})
}

func TestGeneratedStatements(t *testing.T) {
	oracle := startPostgres(t)
	onShards(t, []int{1, 3}, func(t *testing.T, server *harness.Server) {
		total := 0
		for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
			withRows, err := sqlgen.Compare(t.Context(), seed, 300,
				sqlgen.Server{Name: "PostgreSQL", URL: oracle.URL("postgres"), Indexed: true},
				sqlgen.Server{Name: "txdb", URL: server.URL("postgres"), Indexed: true},
				sqlgen.Server{Name: "txdb without indexes", URL: server.URL("postgres")})
			total += withRows
			if err != nil {
				t.Error(err)
			}
		}
		t.Logf("%d statements returned rows", total)
	})
}

func TestGeneratedInterleavings(t *testing.T) {
	stage := func(t *testing.T, url string) *sqlgen.Stage {
		s, err := sqlgen.NewStage(t.Context(), url)
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	oracle := startPostgres(t)
	onShards(t, []int{1, 3}, func(t *testing.T, server *harness.Server) {
		theirs := stage(t, oracle.URL("postgres"))
		ours := stage(t, server.URL("postgres")+"&txdb.repeatable_read=snapshot")
		total := 0
		for seed := *firstSeed; seed < *firstSeed+*seeds*5; seed++ {
			waited, err := sqlgen.Interleave(t.Context(), seed, theirs, ours)
			total += waited
			if err != nil {
				t.Error(err)
			}
		}
		if err := errors.Join(theirs.Close(t.Context()), ours.Close(t.Context())); err != nil || total == 0 {
			t.Errorf("%d waits, %v", total, err)
		}
		t.Logf("%d waits were compared", total)
	})
}
