package storage

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// FormatVersion is the newest format of the data that this build reads.
//
//   - Version 2 gave databases a locale, and computed values the versions of their
//     rules. Data of version 1 is valid under it as it stands.
//   - Version 3 keeps prepared transactions and heuristic outcomes as protobuf.
//     Package xarecord converts those of earlier versions.
const FormatVersion = 3

// ClusterFormatVersion is the same for what a cluster's node keeps beside that.
const ClusterFormatVersion = 1

const manifestName = "txdb.json"

type manifest struct {
	Format int   `json:"format"`
	Shards int   `json:"shards"`
	Slots  []int `json:"slots"` // the shard of each slot
	// Cluster is set in a node's directory. Shards and Slots then describe only the
	// data that it had before, if any.
	Cluster int `json:"cluster,omitempty"`
}

// places returns the shard of each place. A restore may have left fewer shards
// than a table was pinned to.
func (m manifest) places() []int {
	places := slices.Clone(m.Slots)
	for pin := range MaxShards {
		places = append(places, pin%m.Shards)
	}
	return places
}

func newManifest(shards int) manifest {
	m := manifest{Format: FormatVersion, Shards: shards, Slots: make([]int, Slots)}
	for slot := range m.Slots {
		m.Slots[slot] = slot % shards
	}
	return m
}

func (d *Dir) readManifest() (m manifest, err error) {
	path := d.join(manifestName)
	f, err := d.opts.FS.Open(path)
	if err != nil {
		return m, err
	}
	text, err := io.ReadAll(f)
	err = errors.Join(err, f.Close())
	if err != nil {
		return m, err
	}
	err = json.Unmarshal(text, &m)
	outOfRange := func(shard int) bool { return shard < 0 || shard >= m.Shards }
	switch {
	case m.Format > FormatVersion:
		return m, fmt.Errorf("data directory %q has format version %d, but this txdb reads only up to version %d; use a newer txdb",
			d.opts.Path, m.Format, FormatVersion)
	case m.Cluster > ClusterFormatVersion:
		return m, fmt.Errorf("data directory %q has cluster format version %d, but this txdb reads only up to version %d; use a newer txdb",
			d.opts.Path, m.Cluster, ClusterFormatVersion)
	case err != nil:
		return m, fmt.Errorf("%q is damaged: %w", path, err)
	case m.Cluster != 0 && m.Shards == 0:
	case m.Format < 1 || m.Shards > MaxShards || len(m.Slots) != Slots || slices.ContainsFunc(m.Slots, outOfRange):
		return m, fmt.Errorf("%q is damaged: its format, shard count or slot map is not valid", path)
	case d.opts.Shards != 0 && d.opts.Shards != m.Shards:
		return m, fmt.Errorf("data directory %q has %d shard(s), but %d were asked for; the count is fixed when the directory is created",
			d.opts.Path, m.Shards, d.opts.Shards)
	}
	return m, nil
}

// raiseFormat keeps older builds out of a directory, before this one writes what they would misread.
func (d *Dir) raiseFormat(m *manifest) error {
	if m.Format == FormatVersion {
		return nil
	}
	m.Format = FormatVersion
	return d.writeManifest(*m)
}

func (d *Dir) writeManifest(m manifest) error {
	fs, draft := d.opts.FS, d.join(manifestName+".new")
	f, err := fs.Create(draft, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(f).Encode(m), f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := fs.Rename(draft, d.join(manifestName)); err != nil {
		return err
	}
	return syncNewDir(fs, d.opts.Path)
}

// syncNewDir syncs a directory that may itself be new. If its parent cannot be read, it is not.
func syncNewDir(fs vfs.FS, path string) error {
	if err := syncDir(fs, fs.PathJoin(path, "..")); err != nil && !errors.Is(err, os.ErrPermission) {
		return err
	}
	return syncDir(fs, path)
}

// refuseForeignFiles keeps a mistyped path from being taken over. Without a
// manifest, only what an interrupted first start leaves behind may be there.
func (d *Dir) refuseForeignFiles() error {
	names, err := d.opts.FS.List(d.opts.Path)
	if err != nil || slices.Contains(names, manifestName) {
		return err
	}
	started := slices.Contains(names, lockName)
	for _, name := range names {
		ours := name == lockName || name == tempName || name == manifestName+".new" || strings.HasPrefix(name, "shard-")
		if harmless := started && ours || name == "lost+found" || strings.HasPrefix(name, "."); !harmless {
			return fmt.Errorf("%q is not a txdb data directory and is not empty: it holds %q but no %s", d.opts.Path, name, manifestName)
		}
	}
	return nil
}
