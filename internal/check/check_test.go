package check

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/txdb/txdb"
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/registry"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func execute(t *testing.T, dir, sql string) {
	server := must(txdb.Start(txdb.Config{Dir: dir, Shards: 2}))
	conn := must(pgconn.Connect(t.Context(), server.URL()))
	must(conn.Exec(t.Context(), sql).ReadAll())
	must(0, conn.Close(t.Context()))
	must(0, server.Close())
}

func problems(t *testing.T, dir string) string {
	report, err := Directory(t.Context(), dir, func(string, int64) {})
	if err != nil {
		return err.Error()
	}
	return strings.Join(report.Problems, "\n")
}

// fixture is a sound directory, with the versions of its table and its index.
type fixture struct {
	dir           string
	rows, entries []txn.VersionInfo
}

func newFixture(t *testing.T, index string) (f fixture) {
	f.dir = t.TempDir()
	execute(t, f.dir, `CREATE TABLE t (k int PRIMARY KEY, v text);
		CREATE FUNCTION same(text) RETURNS text IMMUTABLE RETURN $1;
		CREATE INDEX ix ON t `+index+`;
		INSERT INTO t VALUES (1, 'a'), (2, 'b')`)
	engine := must(executor.Open(txn.Config{Dir: f.dir}, registry.Build()))
	for r := range engine.Catalog().Tables() {
		for i, into := range []*[]txn.VersionInfo{&f.rows, &f.entries} {
			must(0, engine.DB().Versions(table.Prefix(r.FileNodes()[i]), func(v txn.VersionInfo) error {
				*into = append(*into, v)
				return nil
			}))
		}
	}
	must(0, engine.Close())
	return f
}

// replace puts one version in the place of another, behind the engine's back.
func (f fixture) replace(old txn.VersionInfo, edit func(*txn.VersionInfo)) {
	dir := must(storage.Open(storage.Options{Path: f.dir, FS: vfs.Default, Logger: slog.Default()}))
	b := dir.Stores[old.Shard].NewBatch()
	b.DeleteVersion(old.Key, uint64(old.Version))
	b.Sync()
	edit(&old)
	if old.Value != nil {
		b = dir.Stores[old.Shard].NewBatch()
		b.SetVersion(old.Key, uint64(old.Version-1), (&mvcc.Content{Place: old.Place, Live: true, Value: old.Value}).Append(nil))
		b.Sync()
	}
	must(0, dir.Close())
}

func TestPlantedFaults(t *testing.T) {
	remove := func(v *txn.VersionInfo) { v.Value = nil }
	for want, plant := range map[string]func(fixture){
		"table postgres.public.t: rows that index ix lacks: 1, the first at (k)=(": func(f fixture) { f.replace(f.entries[0], remove) },
		"entries of index ix that match no row: 1":                                 func(f fixture) { f.replace(f.rows[0], remove) },
		"rows that index ix lacks: 1": func(f fixture) {
			f.replace(f.entries[0], func(v *txn.VersionInfo) { v.Value = f.entries[1].Value })
		},
		"versions on the wrong shard: 1": func(f fixture) { f.replace(f.rows[0], func(v *txn.VersionInfo) { v.Shard ^= 1 }) },
		"rows in the wrong slot: 1":      func(f fixture) { f.replace(f.rows[0], func(v *txn.VersionInfo) { v.Place ^= 2 }) },
		"rows under another key than their own: 1": func(f fixture) {
			f.replace(f.rows[0], func(v *txn.VersionInfo) { v.Value = f.rows[1].Value })
		},
		"a stored value is malformed": func(f fixture) {
			f.replace(f.rows[0], func(v *txn.VersionInfo) { v.Value = v.Value[:len(v.Value)-1] })
		},
		".sst is damaged": func(f fixture) {
			path := must(filepath.Glob(filepath.Join(f.dir, "shard-0", "*.sst")))[0]
			data := must(os.ReadFile(path))
			data[10] ^= 1
			must(0, os.WriteFile(path, data, 0o600))
		},
		"cannot open shard 1": func(f fixture) { must(0, os.RemoveAll(filepath.Join(f.dir, "shard-1"))) },
	} {
		t.Run(want, func(t *testing.T) {
			f := newFixture(t, "(upper(v))")
			if got := problems(t, f.dir); got != "" {
				t.Fatalf("before the fault: %s", got)
			}
			plant(f)
			if !strings.Contains(problems(t, f.dir), want) {
				t.Errorf("got %q", problems(t, f.dir))
			}
		})
	}
}

func TestReindexMends(t *testing.T) {
	f := newFixture(t, "(upper(v))")
	f.replace(f.entries[0], func(v *txn.VersionInfo) { v.Value = nil })
	execute(t, f.dir, "REINDEX INDEX ix")
	if problems(t, f.dir) != "" {
		t.Error(problems(t, f.dir))
	}
}

// The end of a log cannot be told from a write that a crash cut off, so a clean
// stop must leave the last commit somewhere else.
func TestDamageToTheLastCommitIsFound(t *testing.T) {
	dir := t.TempDir()
	const marker = "9f86d081884c7d65"
	execute(t, dir, "CREATE TABLE t (v text) WITH (shard = 1); INSERT INTO t VALUES ('"+marker+"')")
	for _, path := range must(filepath.Glob(filepath.Join(dir, "shard-1", "*"))) {
		data := must(os.ReadFile(path))
		must(0, os.WriteFile(path, bytes.ReplaceAll(data, []byte(marker), []byte(strings.ToUpper(marker))), 0o600))
	}
	if got := problems(t, dir); !strings.Contains(got, "damaged") {
		t.Errorf("got %q", got)
	}
}

func TestEntriesOfAnInvertedIndexAreCounted(t *testing.T) {
	for definition, want := range map[string]string{
		"USING gin (string_to_array(v || ',x', ','))": "rows that index ix lacks: 1",
		"(same(v))": "index ix has 1 entries for 2 rows",
	} {
		f := newFixture(t, definition)
		if got := problems(t, f.dir); got != "" {
			t.Errorf("%s: a sound directory has problems: %s", definition, got)
		}
		f.replace(f.entries[0], func(v *txn.VersionInfo) { v.Value = nil })
		if got := problems(t, f.dir); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", definition, got, want)
		}
	}
}
