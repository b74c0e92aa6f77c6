package tests

import (
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/txdb/txdb"
)

// tableFileBytes leaves out the logs, which are reused and never shrink.
func tableFileBytes(t *testing.T, dir string) (total int64) {
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".sst" {
			return err
		}
		if info, err := entry.Info(); err == nil { // a compaction may have removed it
			total += info.Size()
		}
		return nil
	}))
	return total
}

func TestSpaceComesBack(t *testing.T) {
	const (
		noise = "(SELECT string_agg(sha512((random() + g + i)::text::bytea), '') FROM generate_series(1, 16) i)"
		load  = "INSERT INTO t SELECT g, g, " + noise + " FROM generate_series(1, 12000) g"
	)
	for name, steps := range map[string][]string{
		"delete":    {load, "DELETE FROM t", "VACUUM t"},
		"rollback":  {"BEGIN; " + load + "; ROLLBACK", "VACUUM"},
		"update":    {load, "UPDATE t SET v = ''", "VACUUM (FULL) t"},
		"by itself": {load, "DELETE FROM t"},
		"index entries under one key": {
			"CREATE INDEX ON t (n) INCLUDE (v); INSERT INTO t SELECT g, g FROM generate_series(1, 300) g",
			list(40, "UPDATE t SET v = (SELECT "+noise+" FROM (SELECT k + #) s (g)); COMMIT", "; "), "VACUUM FULL",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			c := connect(t, start(t, txdb.Config{Dir: dir, CacheBytes: 16 << 20}))
			c.do("CREATE TABLE t (k int PRIMARY KEY, n int, v bytea)")
			for _, sql := range steps {
				c.do(sql)
			}
			limit := int64(2 << 20)
			if name == "by itself" {
				limit = 4 << 20 // only VACUUM compacts for a smaller gain
			}
			eventually(t, "the space is back", func() bool { return tableFileBytes(t, dir) < limit })
		})
	}
}
