package storage

import (
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

func openPath(path string, shards int) (*Dir, error) {
	return Open(Options{Path: path, FS: vfs.Default, Shards: shards, CacheBytes: 8 << 20, Logger: slog.New(slog.DiscardHandler)})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refuses(t *testing.T, path string, shards int, message string) {
	t.Helper()
	if _, err := openPath(path, shards); err == nil || !strings.Contains(err.Error(), message) {
		t.Errorf("got %v, want an error with %q", err, message)
	}
}

func TestComparer(t *testing.T) {
	var prefixes, suffixes [][]byte
	for _, key := range []string{"", "\x00", "a", "a\x00", "a\x00\x09", "a\xff", "abcdefghi", "abcdefghij", "b"} {
		prefixes = append(prefixes, AppendBare(nil, []byte(key)))
	}
	for _, stamp := range []uint64{0, 1, 256, 1 << 63} {
		suffixes = append(suffixes, AppendVersioned(nil, nil, stamp)[1:])
	}
	must(t, pebble.CheckComparer(comparer, prefixes, suffixes))
}

func TestDirectoryRemembersItsShardsAndRecords(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "data")
	d, err := openPath(path, 3)
	must(t, err)
	d.Stores[2].Save(NumberRecord(CounterRecord, "n", 7), Record{DropRecord, "\x02\x00", []byte{}})
	leftover := filepath.Join(d.TempPath(), "sort")
	must(t, os.WriteFile(leftover, nil, 0o600))
	refuses(t, path, 0, "in use by another server")
	must(t, d.Close())
	refuses(t, path, 2, "has 3 shard(s), but 2 were asked for")

	d, err = openPath(path, 0)
	must(t, err)
	n, err := d.Stores[2].LoadNumber(CounterRecord, "n")
	must(t, err)
	drops, err := d.Stores[2].LoadAll(DropRecord)
	must(t, err)
	if n != 7 || len(drops) != 1 || drops[0].Name != "\x02\x00" || d.ShardOf(5) != 2 {
		t.Errorf("got counter %d, drops %v, and shard %d for slot 5", n, drops, d.ShardOf(5))
	}
	if _, err := os.Stat(leftover); err == nil {
		t.Error("a temporary file survived the restart")
	}
	must(t, d.Close())
}

func TestDamagedDirectoryIsRefused(t *testing.T) {
	write := func(text string) func(string) error {
		return func(path string) error { return os.WriteFile(filepath.Join(path, manifestName), []byte(text), 0o600) }
	}
	remove := func(name string) func(string) error {
		return func(path string) error { return os.RemoveAll(filepath.Join(path, name)) }
	}
	for message, damage := range map[string]func(path string) error{
		"has format version 99": write(`{"format": 99, "shards": "anything"}`),
		"is damaged":            write(`{"format": 1, "sha`),
		"slot map is not valid": write(`{"format": 1, "shards": 2, "slots": [0]}`),
		"cannot open shard 1":   remove("shard-1"),
		"cannot open shard 0":   remove(manifestName),
	} {
		path := t.TempDir()
		d, err := openPath(path, 2)
		must(t, err)
		d.Stores[0].Save(NumberRecord(CounterRecord, "n", 7))
		must(t, d.Close())
		must(t, damage(path))
		refuses(t, path, 0, message)
	}
}

func TestSomebodyElsesDirectoryIsLeftAlone(t *testing.T) {
	path := t.TempDir()
	must(t, os.Mkdir(filepath.Join(path, tempName), 0o700))
	refuses(t, path, 0, "not a txdb data directory")
	refuses(t, path, MaxShards+1, "between 1 and 64")
	if entries, _ := os.ReadDir(path); len(entries) != 1 {
		t.Errorf("the directory now holds %v", entries)
	}
}

// The compiler accepts two constants with one value, and recovery would then misread records.
func TestKindsOfRecordAreDistinct(t *testing.T) {
	source, err := os.ReadFile("record.go")
	must(t, err)
	names := map[string]string{}
	for _, match := range regexp.MustCompile(`(\w+) +Kind = '(.)'`).FindAllStringSubmatch(string(source), -1) {
		name, letter := match[1], match[2]
		if other := names[letter]; other != "" {
			t.Errorf("%s and %s are both %q", other, name, letter)
		}
		names[letter] = name
	}
	if names[string(VoteRecord)] != "VoteRecord" {
		t.Errorf("found only the kinds %v", names)
	}
}
