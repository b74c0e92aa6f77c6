package storage

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// FormatVersion is the newest format of the data that this build reads.
//
//   - Version 2 gave databases a locale, and computed values the versions of their
//     rules. Data of version 1 is valid under it as it stands.
//   - Version 3 keeps prepared transactions and heuristic outcomes as protobuf.
//     Package xarecord converts those of earlier versions.
//   - Version 4 has the votes of commits in one round, and the journal. An earlier
//     build would overlook both after a crash.
const FormatVersion = 4

// ClusterFormatVersion is the newest format of what a cluster's node keeps beside the data.
// Version 2 has large writes in pieces. A directory of version 1 is valid under it as it stands.
const ClusterFormatVersion = 2

const manifestName = "txdb.json"

// manifest is the content of txdb.json.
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

// readManifest returns fs.ErrNotExist for a directory that has none yet.
func (d *Dir) readManifest() (m manifest, err error) {
	path := d.join(manifestName)
	f, err := d.opts.FS.Open(path)
	if err != nil {
		return m, err
	}
	text, err := io.ReadAll(f)
	if err := errors.Join(err, f.Close()); err != nil {
		return m, err
	}
	parseErr := json.Unmarshal(text, &m)
	const tooNew = "data directory %q has %s version %d, but this txdb reads only up to version %d; use a newer txdb"
	switch {
	// The versions come first, as a newer format may well fail to parse.
	case m.Format > FormatVersion:
		return m, fmt.Errorf(tooNew, d.opts.Path, "format", m.Format, FormatVersion)
	case m.Cluster > ClusterFormatVersion:
		return m, fmt.Errorf(tooNew, d.opts.Path, "cluster format", m.Cluster, ClusterFormatVersion)
	case parseErr != nil:
		return m, fmt.Errorf("%q is damaged: %w", path, parseErr)
	case m.Cluster != 0 && m.Shards == 0:
		return m, nil // a node that never was a single process has no slot map here
	case !m.isValid():
		return m, fmt.Errorf("%q is damaged: its format, shard count or slot map is not valid", path)
	case d.opts.Shards != 0 && d.opts.Shards != m.Shards:
		return m, fmt.Errorf("data directory %q has %d shard(s), but %d were asked for; the count is fixed when the directory is created",
			d.opts.Path, m.Shards, d.opts.Shards)
	}
	return m, nil
}

func (m manifest) isValid() bool {
	outOfRange := func(shard int) bool { return shard < 0 || shard >= m.Shards }
	return m.Format >= 1 && m.Shards <= MaxShards && len(m.Slots) == Slots && !slices.ContainsFunc(m.Slots, outOfRange)
}

// raiseFormat keeps older builds out of a directory, before this one writes what they would misread.
func (d *Dir) raiseFormat(m *manifest) error {
	if m.Format == FormatVersion {
		return nil
	}
	m.Format = FormatVersion
	return d.writeManifest(*m)
}

// writeManifest replaces the manifest atomically and durably.
func (d *Dir) writeManifest(m manifest) error {
	fs := d.opts.FS
	temp := d.join(manifestName + ".new")
	f, err := fs.Create(temp, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(f).Encode(m), f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := fs.Rename(temp, d.join(manifestName)); err != nil {
		return err
	}
	return syncNewDir(fs, d.opts.Path)
}

// Places is the number of places: the slots, and then one for each shard that a
// table can be pinned to.
const Places = Slots + MaxShards
