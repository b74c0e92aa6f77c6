package storage

import (
	"slices"
	"sort"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// Deleting needs room before it frees any: for the log, for a flush, and for the
// output of a compaction. Three things keep that room on a disk that fills up.
// Writers stop at a reserve. Files are cut so that no compaction needs more than a
// part of the reserve. And a compaction fails before it takes what the log needs.

// Space says how much room the disk has.
type Space int32

// The amounts of room.
const (
	Ample    Space = iota
	Low            // less than the reserve
	Critical       // less than a quarter of it
)

const (
	leastReserve = 256 << 20
	// leastSection keeps files from being cut into tiny ones.
	leastSection = 4 << 20
	// failurePause is the wait between a failed flush or compaction and the next.
	failurePause = time.Second
	// spaceCheckBytes is how much a compaction writes between two looks at the disk.
	spaceCheckBytes = 1 << 20
)

// usage is what the stores of a directory know together.
type usage struct {
	tableBytes atomic.Int64
	stores     atomic.Int32
	failedAt   atomic.Int64 // in Unix nanoseconds
}

// room returns the free bytes and the reserve: 256 MB or a fiftieth of the data, and
// at most a fifth of the disk. Both are zero if the file system cannot say.
func (d *Dir) room() (free, reserve uint64) {
	disk, err := d.opts.FS.GetDiskUsage(d.opts.Path)
	if err != nil {
		return 0, 0
	}
	return disk.AvailBytes, min(max(leastReserve, uint64(d.TableBytes())/50), disk.TotalBytes/5)
}

// TableBytes returns the size of the stores' files of data, as of a second ago.
func (d *Dir) TableBytes() int64 { return d.usage.tableBytes.Load() }

// Space asks the file system.
func (d *Dir) Space() Space {
	if d.space != nil {
		return d.space()
	}
	switch free, reserve := d.room(); {
	case free >= reserve:
		return Ample
	case free >= reserve/4:
		return Low
	}
	return Critical
}

// measure brings the directory's usage and the store's sections up to date. Only the reclaimer calls it.
func (s *Store) measure(m *pebble.Metrics) {
	size := m.Total().TablesSize
	s.dir.usage.tableBytes.Add(size - s.tableBytes)
	changed := size != s.tableBytes
	s.tableBytes = size

	free, reserve := s.dir.room()
	// Every store may be compacting at once.
	limit := max(max(free, reserve)/4/uint64(s.dir.usage.stores.Load()), leastSection)
	switch {
	case reserve == 0 || uint64(size) <= limit:
		s.cuts.Store(nil)
	case changed || s.cuts.Load() == nil:
		if levels, err := s.db.SSTables(); err == nil {
			cuts := chooseCuts(slices.Concat(levels...), s.loadCuts(), limit)
			s.cuts.Store(&cuts)
		}
	}
}

func (s *Store) loadCuts() [][]byte {
	if cuts := s.cuts.Load(); cuts != nil {
		return *cuts
	}
	return nil
}

// chooseCuts divides the key space into sections of about limit bytes at most. It
// prefers the old cuts, since a file that crosses one joins two sections in a compaction.
func chooseCuts(files []pebble.SSTableInfo, old [][]byte, limit uint64) (cuts [][]byte) {
	slices.SortFunc(files, func(a, b pebble.SSTableInfo) int { return Compare(a.Smallest.UserKey, b.Smallest.UserKey) })
	var section uint64
	for _, f := range files {
		start := f.Smallest.UserKey
		for ; len(old) > 0 && Compare(old[0], start) <= 0; old = old[1:] {
			if section >= limit/4 {
				cuts, section = append(cuts, old[0]), 0
			}
		}
		isNew := len(cuts) == 0 || Compare(cuts[len(cuts)-1], start) < 0
		if section > 0 && section+f.Size > limit && isNew {
			cuts, section = append(cuts, slices.Clone(start)), 0
		}
		section += f.Size
	}
	return cuts
}

// nextCut is Pebble's SpanPolicyFunc: a file that starts at key must end before the key returned.
func (s *Store) nextCut(key []byte) (pebble.SpanPolicy, []byte, error) {
	cuts := s.loadCuts()
	i := sort.Search(len(cuts), func(i int) bool { return Compare(cuts[i], key) > 0 })
	if i == len(cuts) {
		return pebble.SpanPolicy{}, nil, nil
	}
	return pebble.SpanPolicy{}, cuts[i], nil
}

// Pebble's names for the writers of a file.
const (
	flushCategory      = "pebble-memtable-flush"
	compactionCategory = "pebble-compaction"
)

// sparingFS makes background work wait after a failure, which Pebble would retry
// at once, and keeps compactions and loads from taking the last of the disk.
type sparingFS struct {
	vfs.FS
	dir *Dir
}

func (fs sparingFS) Unwrap() vfs.FS { return fs.FS }

func (fs sparingFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if category == flushCategory || category == compactionCategory {
		time.Sleep(failurePause - time.Since(time.Unix(0, fs.dir.usage.failedAt.Load())))
	}
	f, err := fs.FS.Create(name, category)
	if err == nil && (category == compactionCategory || category == loadCategory) {
		f = &sparingFile{File: f, dir: fs.dir}
	}
	return f, err
}

type sparingFile struct {
	vfs.File
	dir       *Dir
	unchecked int
}

func (f *sparingFile) Write(data []byte) (int, error) {
	f.unchecked += len(data)
	if f.unchecked >= spaceCheckBytes {
		f.unchecked = 0
		if free, reserve := f.dir.room(); free < reserve/4 {
			return 0, syscall.ENOSPC
		}
	}
	return f.File.Write(data)
}
