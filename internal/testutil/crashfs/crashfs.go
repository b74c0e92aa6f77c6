// Package crashfs gives tests a disk in memory whose operations they can see or fail, and
// whose power they can cut at any of them. It is internal to txdb.
package crashfs

import (
	"io"
	"math/rand/v2"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

// Disk is a vfs.FS.
type Disk struct {
	vfs.FS
	mem    *vfs.MemFS
	before func(errorfs.Op) error
	// Some of MemFS's methods take a read lock twice, and deadlock with CrashClone.
	cloning sync.Mutex
}

// New wraps a crashable MemFS. before is called ahead of each operation, and its error fails that.
func New(mem *vfs.MemFS, before func(errorfs.Op) error) *Disk {
	return &Disk{FS: errorfs.Wrap(mem, errorfs.InjectorFunc(before)), mem: mem, before: before}
}

// Link is not watched.
func (d *Disk) Link(from, to string) error {
	d.cloning.Lock()
	defer d.cloning.Unlock()
	return d.mem.Link(from, to)
}

// Lock is not watched.
func (d *Disk) Lock(name string) (io.Closer, error) {
	d.cloning.Lock()
	defer d.cloning.Unlock()
	return d.mem.Lock(name)
}

// ReuseForWrite also watches the recycled file, which errorfs does not.
func (d *Disk) ReuseForWrite(from, to string, category vfs.DiskWriteCategory) (vfs.File, error) {
	d.cloning.Lock()
	defer d.cloning.Unlock()
	f, err := d.mem.ReuseForWrite(from, to, category)
	if err != nil {
		return nil, err
	}
	return errorfs.WrapFile(f, errorfs.InjectorFunc(func(op errorfs.Op) error {
		op.Path = to
		return d.before(op)
	})), nil
}

// Crashed returns the disk after a power cut that spares some percent of the unsynced data.
func (d *Disk) Crashed(percent int, seed uint64) *vfs.MemFS {
	d.cloning.Lock()
	defer d.cloning.Unlock()
	return d.mem.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: percent, RNG: rand.New(rand.NewPCG(seed, 0))})
}

// IsSync reports whether an operation is the sync of a file.
func IsSync(op errorfs.Op) bool {
	return op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData
}
