package cluster

import (
	"archive/zip"
	"errors"
	"flag"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

var writeSample = flag.String("write-sample", "", "write this missing file under testdata/")

const sampleTransfers = 50

// Each sample has the disks of three nodes that crashed under an earlier build, with
// a shard added and writes still in their logs. It is never written again.
func TestStoredSamples(t *testing.T) {
	if *writeSample != "" {
		t.Run("write", storeSample)
	}
	samples, _ := filepath.Glob("testdata/*.zip")
	if len(samples) == 0 {
		t.Fatal("there is no sample")
	}
	for _, sample := range samples {
		t.Run(sample, func(t *testing.T) {
			s := newSim(t, 1)
			archive, err := zip.OpenReader(sample)
			s.must(err)
			for _, m := range s.addFounders(3, 2) {
				disk, err := fs.Sub(archive, m.Address)
				s.must(errors.Join(err, unpack(disk, m.disk)))
			}
			s.must(archive.Close())
			s.start(s.all()...)
			var b books
			s.eventually("the books are read", func() bool { b, _ = s.ask(s.all()[0], order{}); return b.Ledger != nil })
			if err := b.unbalanced(); err != nil || len(b.Ledger) != sampleTransfers {
				t.Errorf("the ledger has %d transfers, and %v", len(b.Ledger), err)
			}
			s.lastID = 30_000 // above those of the sample
			s.requireProgress(s.all()...)
			s.requireAgreement()
			s.requireOwnVersions()
		})
	}
}

func unpack(from fs.FS, to vfs.FS) error {
	return fs.WalkDir(from, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return errors.Join(err, to.MkdirAll("/"+name, 0o700))
		}
		data, readErr := fs.ReadFile(from, name)
		file, err := to.Create("/"+name, vfs.WriteCategoryUnspecified)
		if err == nil {
			_, err = file.Write(data)
			err = errors.Join(err, file.Close())
		}
		return errors.Join(err, readErr)
	})
}

func storeSample(t *testing.T) {
	s := newSim(t, 1)
	s.start(s.addFounders(3, 2)...)
	s.commit(s.all()[0], sampleTransfers/2)
	s.addShard()
	s.awaitReady()
	s.commit(s.all()[0], sampleTransfers/2)
	file, err := os.OpenFile(filepath.Join("testdata", *writeSample), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	s.must(err)
	archive := zip.NewWriter(file)
	for _, m := range s.all() {
		s.crash(m)
	}
	for _, m := range s.all() {
		s.pack(archive, m, "/data")
	}
	s.must(errors.Join(archive.Close(), file.Close()))
}

func (s *sim) pack(archive *zip.Writer, m *machine, name string) {
	info, err := m.disk.Stat(name)
	s.must(err)
	if info.IsDir() {
		children, err := m.disk.List(name)
		s.must(err)
		for _, child := range children {
			s.pack(archive, m, path.Join(name, child))
		}
		return
	}
	from, err := m.disk.Open(name)
	s.must(err)
	to, err := archive.Create(m.Address + name)
	s.must(err)
	_, err = io.Copy(to, from)
	s.must(errors.Join(err, from.Close()))
}
