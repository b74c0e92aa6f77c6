package cluster

import (
	"errors"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/txdb/txdb/internal/cluster/salvage"
	"github.com/txdb/txdb/storage"
)

// stop closes a node, whose stores then have all that it applied.
func (s *sim) stop(m *machine) {
	s.Helper()
	s.must(m.node.Swap(nil).Close())
	s.must(syncAll(m.disk, "/data"))
}

func syncAll(disk vfs.FS, name string) error {
	file, err := disk.Open(name)
	if err != nil {
		return err
	}
	err = errors.Join(file.Sync(), file.Close())
	children, _ := disk.List(name) // a file has none
	for _, child := range children {
		err = errors.Join(err, syncAll(disk, path.Join(name, child)))
	}
	return err
}

// glob returns the folders of a node's directory, or the files in them, that match a pattern.
func (s *sim) glob(disk vfs.FS, pattern string) (paths []string) {
	parent := path.Join("/data", path.Dir(pattern))
	names, err := disk.List(parent)
	s.must(err)
	for _, name := range names {
		if matches, _ := path.Match(path.Base(pattern), name); matches {
			paths = append(paths, path.Join(parent, name))
		}
	}
	return paths
}

// replaceFiles makes the files or folders that match a pattern those of another disk, or removes them if that is nil.
func (s *sim) replaceFiles(m *machine, pattern string, from vfs.FS) {
	for _, name := range s.glob(m.disk, pattern) {
		s.must(m.disk.RemoveAll(name))
	}
	if from != nil {
		for _, name := range s.glob(from, pattern) {
			_, err := vfs.Clone(from, m.disk, name, name)
			s.must(err)
		}
	}
	s.must(syncAll(m.disk, "/data"))
}

// TestALostFolderStopsTheNode damages the only copy of the data. Putting back what was taken must bring it all back.
func TestALostFolderStopsTheNode(t *testing.T) {
	s := newSim(t, 1)
	m := s.add("a", Config{Peers: []string{"a"}, Shards: 2, Replicas: 1})
	s.start(m)
	s.stop(m)
	old := m.disk.CrashClone(vfs.CrashCloneCfg{})
	s.start(m)
	s.commit(m, 100) // enough to cut the logs back
	s.addShard()
	s.awaitReady()
	s.stop(m)
	s.start(m) // which writes tables
	s.stop(m)
	whole := m.disk

	for _, c := range []struct {
		pattern string
		from    vfs.FS
		cause   string
		missing []int // the shards that a rescue lacks
	}{
		{pattern: "raft", cause: "raft/, with its log and the node's votes, is lost"},
		{pattern: "raft/*", cause: "raft/, with its log and the node's votes, is lost"},
		{pattern: "raft/*.log", cause: "cannot open raft/: its write-ahead log is missing"},
		{pattern: "raft/*.sst", cause: "cannot open raft/"},
		{pattern: "raft/marker.*", cause: "cannot open raft/"},
		{pattern: "raft", from: old, cause: "raft/ has lost log entries that members/ has applied"},
		{pattern: "members", cause: "members/ is missing or empty"},
		{pattern: "members/marker.*", cause: "cannot open members/"},
		{pattern: "shard-1", cause: "shard-1/ is missing or empty", missing: []int{1}},
		{pattern: "shard-2/*", cause: "shard-2/ is missing or empty", missing: []int{2}},
		{pattern: "shard-1/marker.*", cause: "cannot open shard-1/", missing: []int{1}},
		{pattern: "shard-1", from: old, cause: "shard-1/ has lost data"},
	} {
		t.Log(c.pattern, c.cause)
		m.disk = whole.CrashClone(vfs.CrashCloneCfg{})
		s.replaceFiles(m, c.pattern, c.from)
		isComplete := c.missing == nil && (c.from == nil || c.pattern == "raft")
		s.requireSalvage(s.survivor(m), c.cause, c.missing, isComplete)

		folders := s.glob(m.disk, "[mrs]*")
		err := s.tryStart(t.Context(), m)
		if err == nil || !strings.Contains(err.Error(), c.cause) || !strings.Contains(err.Error(), "txdb rescue") {
			t.Fatalf("the start gives %v", err)
		}
		if now := s.glob(m.disk, "[mrs]*"); len(now) != len(folders) {
			t.Errorf("the start made %q of %q", now, folders)
		}
		s.replaceFiles(m, c.pattern, whole)
		s.start(m)
		s.eventually("the books are read", func() bool { return s.audit(m) })
		s.stop(m)
	}
}

// requireSalvage reads a damaged directory. If its stores are complete, it must give every commit.
func (s *sim) requireSalvage(dir, damage string, missing []int, isComplete bool) {
	s.Helper()
	n, err := salvage.OpenNode(s.Context(), dir)
	s.must(err)
	defer func() { s.must(n.Close()) }()
	if !strings.Contains(strings.Join(n.Damage, "\n"), damage) {
		s.Errorf("the damage is %q", n.Damage)
	}
	const latest = true
	found, err := salvage.Combine(s.Context(), []*salvage.Node{n}, latest)
	s.must(err)
	if !slices.Equal(found.Missing(), missing) || found.Whole != strings.HasPrefix(strings.TrimPrefix(damage, "cannot open "), "members") {
		s.Errorf("the report is %+v", found.Report)
	}
	if isComplete {
		s.requireOutcomes(s.booksOf(found), s.heard())
	}
}

func TestDataThatTheLogsDoNotKnowIsKept(t *testing.T) {
	s := newSim(t, 1)
	m := s.add("a", Config{Peers: []string{"a"}, Shards: 1, Replicas: 1})
	s.start(m)
	s.commit(m, 1)
	s.stop(m)
	_, err := vfs.Clone(m.disk, m.disk, "/data/"+storage.ShardFolder(0), "/data/"+storage.ShardFolder(5))
	s.must(err)
	if err := s.tryStart(t.Context(), m); err == nil || !strings.Contains(err.Error(), "shard-5/ holds data of which raft/ has no record") {
		t.Fatalf("the start gives %v", err)
	}
	for _, pattern := range []string{"raft", "members", "txdb.json"} {
		s.replaceFiles(m, pattern, nil)
	}
	if err := s.tryStart(t.Context(), m); err == nil || !strings.Contains(err.Error(), "has shard-0/ but no txdb.json") {
		t.Fatalf("the start gives %v", err)
	}
}
