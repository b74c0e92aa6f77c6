package spill

import (
	"errors"
	"os"
	"syscall"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/pgerr"
)

// file is an unnamed temporary file, made on first use.
type file struct {
	f     *os.File
	size  int64
	claim quota.Claim
}

// append writes data at the end of the file, and returns where it starts.
func (f *file) append(budget *Budget, data []byte) (offset int64, err error) {
	if budget.DiskFull != nil && budget.DiskFull() {
		return 0, fileError(syscall.ENOSPC)
	}
	if err := f.claim.Resize(budget.Disk, f.size+int64(len(data))); err != nil {
		return 0, err
	}
	if f.f == nil {
		if err := f.create(budget.Dir); err != nil {
			return 0, fileError(err)
		}
	}
	offset = f.size
	if _, err := f.f.WriteAt(data, offset); err != nil {
		return 0, fileError(err)
	}
	f.size += int64(len(data))
	return offset, nil
}

// create removes the file's name at once, so that a crash leaves nothing behind.
func (f *file) create(dir string) (err error) {
	f.f, err = os.CreateTemp(dir, "spill")
	if err != nil {
		return err
	}
	return os.Remove(f.f.Name())
}

func (f *file) close() {
	if f.f != nil {
		_ = f.f.Close() // nothing in it is wanted
	}
	f.claim.Release()
	*f = file{}
}

func fileError(err error) error {
	code := pgerr.IOError
	if errors.Is(err, syscall.ENOSPC) {
		code = pgerr.DiskFull
	}
	return pgerr.New(code, "could not use a temporary file: %v", err)
}
