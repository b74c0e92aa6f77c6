package storage

import "sync/atomic"

// Deleting needs room before it frees any: for the log, for a flush, and for the
// output of a compaction. Three things keep that room on a disk that fills up.
//
//  1. Writers stop at a reserve (this file).
//  2. Files end at boundaries, so that no compaction needs more than a part of the
//     reserve (sections.go).
//  3. A compaction fails before it takes what the log needs (guardedFS in fs.go).

// Space says how much room the disk has.
type Space int32

// The amounts of room.
const (
	Ample    Space = iota
	Low            // less than the reserve
	Critical       // less than a quarter of it
)

// The reserve is minReserveBytes or a part of the data, whichever is more, but at most a
// part of the disk. These are the divisors.
const (
	minReserveBytes  = 256 << 20
	reserveOfData    = 50
	maxReserveOfDisk = 5
	// criticalOfReserve gives the part of the reserve below which space is Critical.
	criticalOfReserve = 4
)

// usage is what the stores of a directory know together.
type usage struct {
	tableBytes atomic.Int64
	stores     atomic.Int32 // how many are open
	failedAt   atomic.Int64 // when a flush or compaction last failed, in Unix nanoseconds
}

// room returns the free bytes and the reserve. Both are zero if the file system cannot say.
func (d *Dir) room() (free, reserve uint64) {
	disk, err := d.opts.FS.GetDiskUsage(d.opts.Path)
	if err != nil {
		return 0, 0
	}
	reserve = max(minReserveBytes, uint64(d.TableBytes())/reserveOfData)
	return disk.AvailBytes, min(reserve, disk.TotalBytes/maxReserveOfDisk)
}

// TableBytes returns the size of the stores' files of data, as of a second ago.
func (d *Dir) TableBytes() int64 { return d.usage.tableBytes.Load() }

// Space says how much room the disk has now.
func (d *Dir) Space() Space {
	if d.space != nil {
		return d.space()
	}
	free, reserve := d.room()
	switch {
	case free >= reserve:
		return Ample
	case free >= reserve/criticalOfReserve:
		return Low
	}
	return Critical
}
