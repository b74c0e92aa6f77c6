package tests

import (
	"archive/zip"
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/txdb/txdb"
)

var writeSample = flag.String("write-sample", "", "write the missing sample.zip of this directory under formats/")

func script(t *testing.T, sample, name string) string {
	text, err := os.ReadFile(filepath.Join(sample, name))
	must(t, err)
	return string(text)
}

func unpackSample(t *testing.T, sample string) (root string) {
	archive, err := zip.OpenReader(filepath.Join(sample, "sample.zip"))
	must(t, err)
	root = t.TempDir()
	must(t, os.CopyFS(root, archive))
	must(t, archive.Close())
	return root
}

// expectSample checks a directory, serves it, and checks what that leaves.
func expectSample(t *testing.T, sample, dir string) {
	requireSound(t, dir)
	t.Run("served", func(t *testing.T) { play(t, start(t, txdb.Config{Dir: dir}), script(t, sample, "expect.txt")) })
	requireSound(t, dir)
}

// Each sample.zip holds a data directory and a backup that an earlier build wrote
// by fill.txt. They are never written again.
func TestStoredSamples(t *testing.T) {
	samples, _ := filepath.Glob("formats/*")
	equal(t, len(samples) > 0, true)
	for _, sample := range samples {
		if filepath.Base(sample) == *writeSample {
			storeSample(t, sample)
		}
		root := unpackSample(t, sample)
		t.Run(sample+"/data", func(t *testing.T) { expectSample(t, sample, filepath.Join(root, "data")) })
		file, err := os.ReadFile(filepath.Join(root, "backup"))
		must(t, err)
		t.Run(sample+"/backup", func(t *testing.T) { expectSample(t, sample, restore(t, file, 2)) })
	}
}

func storeSample(t *testing.T, sample string) {
	root := t.TempDir()
	t.Run("fill", func(t *testing.T) {
		url := start(t, txdb.Config{Dir: filepath.Join(root, "data"), Shards: 3})
		play(t, url, script(t, sample, "fill.txt"))
		must(t, os.WriteFile(filepath.Join(root, "backup"), takeBackup(t, url), 0o600))
	})
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	must(t, archive.AddFS(os.DirFS(root)))
	must(t, archive.Close())
	file, err := os.OpenFile(filepath.Join(sample, "sample.zip"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	must(t, err)
	_, err = packed.WriteTo(file)
	must(t, err)
	must(t, file.Close())
}

func TestBackupCarriesEverything(t *testing.T) {
	const sample = "formats/1"
	url := start(t, txdb.Config{Shards: 3})
	play(t, url, script(t, sample, "fill.txt"))
	file := takeBackup(t, url)
	for _, shards := range []int{0, 1, 5} {
		t.Run(fmt.Sprint("shards=", shards), func(t *testing.T) { expectSample(t, sample, restore(t, file, shards)) })
	}
}
