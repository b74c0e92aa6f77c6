package tests

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/txdb/txdb"
	"github.com/txdb/txdb/internal/backup"
	"github.com/txdb/txdb/internal/check"
	"github.com/txdb/txdb/internal/testutil/harness"
)

// fingerprint covers the name, time and content of every file in a directory.
func fingerprint(t *testing.T, dir string) string {
	hash := sha256.New()
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		content, _ := os.ReadFile(path) // a folder has none
		_, err = fmt.Fprintf(hash, "%s %s %s", path, info.ModTime(), content)
		return err
	}))
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// expectRescue checks and rescues a sample's nodes, which must stay as they are.
func expectRescue(t *testing.T, sample, root string) {
	before := fingerprint(t, nodeDir(root, 0))
	requireSound(t, nodeDir(root, 0))
	dir := t.TempDir()
	rescued, err := backup.Rescue(t.Context(), []string{nodeDir(root, 0), nodeDir(root, 1)}, dir, false, func(int64) {})
	must(t, err)
	equal(t, rescued.Whole && rescued.Consistent, true)
	equal(t, fingerprint(t, nodeDir(root, 0)), before)
	play(t, start(t, txdb.Config{Dir: dir}), script(t, sample, "expect.txt"))
}

func TestDamagedNodeIsPassedOver(t *testing.T) {
	const sample = "formats/1-release"
	root := unpackSample(t, sample)
	files, err := filepath.Glob(nodeDir(root, 2) + "/shard-1/*.sst")
	must(t, err)
	for _, file := range files {
		content, err := os.ReadFile(file)
		must(t, err)
		content[10] ^= 1
		must(t, os.WriteFile(file, content, 0o600))
	}
	report, err := check.Directory(t.Context(), nodeDir(root, 2), func(string, int64) {})
	must(t, err)
	if len(report.Problems) == 0 || !strings.Contains(report.Problems[0], nodeDir(root, 2)) {
		t.Errorf("check gives %q", report.Problems)
	}
	dir := t.TempDir()
	rescued, err := backup.Rescue(t.Context(), []string{nodeDir(root, 2), nodeDir(root, 0)}, dir, false, func(int64) {})
	must(t, err)
	equal(t, rescued.Shards[1].From, nodeDir(root, 0))
	equal(t, rescued.Whole, false)
	requireSound(t, dir)
}

// testRescueCommands loses two of three disks.
func testRescueCommands(t *testing.T, binary string) {
	run := func(succeeds bool, want string, args ...string) {
		t.Helper()
		out, err := exec.Command(binary, args...).CombinedOutput()
		if (err == nil) != succeeds || !strings.Contains(string(out), want) {
			t.Fatalf("txdb %s gives %v, and not %q:\n%s", args, err, want, out)
		}
	}
	c := &harness.Cluster{Binary: binary, Dir: t.TempDir()}
	t.Cleanup(func() { must(t, c.Stop()) })
	must(t, c.Start(t.Context(), 3, 3))
	survivor, dir := c.Nodes[0].Dir, filepath.Join(t.TempDir(), "rescued")
	play(t, c.URL("postgres"), `
		a: CREATE TABLE t (k int PRIMARY KEY, v int UNIQUE)
		a: INSERT INTO t SELECT g, g FROM generate_series(1, 100) g`)
	run(true, "Shard 2 is removed", "cluster", "remove-shard", "--dsn", c.URL("postgres"))
	run(true, "agrees", "cluster", "verify", "--dsn", c.URL("postgres"))
	run(false, "in use", "rescue", "--to", dir, survivor)
	run(false, "in use", "check", "--data", survivor)
	for _, node := range c.Nodes {
		must(t, node.Kill())
	}

	before := fingerprint(t, survivor)
	run(true, "100 row(s)", "check", "--data", survivor)
	run(false, "must stay as it is", "rescue", "--to", survivor+"/new", survivor)
	run(false, "are both node", "rescue", "--to", dir, survivor, survivor)
	run(false, "not a txdb data directory", "rescue", "--to", dir, c.Dir)
	run(true, "The result is consistent", "rescue", "--to", dir, survivor)
	run(false, "is not empty", "rescue", "--to", dir, survivor)
	run(false, "belongs to one process", "rescue", "--to", t.TempDir(), dir)
	run(true, "INCONSISTENT", "rescue", "--latest", "--to", t.TempDir(), survivor)
	equal(t, fingerprint(t, survivor), before)
	requireSound(t, dir)
	play(t, found(t, 1, txdb.Config{Dir: dir})[0].URL(), `
		a: SELECT sum(v) FROM t => 5050
		a: INSERT INTO t VALUES (101, 1) => 23505`)
}
