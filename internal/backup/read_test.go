package backup

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	header = "h\x00\x00\x1c" + `{"data_format":1,"shards":1}`
	row    = "v\x01\x06\x04\x02\x00\x00\x00\x01k\x00\x00\x00x"
)

// sealed puts a stream inside right checksums, which would stop all that a fuzzer makes.
func sealed(t *testing.T, stream ...string) *bytes.Buffer {
	var file bytes.Buffer
	w, _ := newBlockWriter(func(piece []byte) error { _, err := file.Write(piece); return err })
	if w.write([]byte(strings.Join(stream, ""))) != nil || w.close() != nil {
		t.Fatal("cannot write to memory")
	}
	return &file
}

func FuzzEntries(f *testing.F) {
	f.Add([]byte(header + row))
	f.Fuzz(func(t *testing.T, stream []byte) {
		file := sealed(t, string(stream))
		read := 0
		r, err := newReader(file, func(int64) error { return nil })
		for err == nil {
			var e entry
			e, err = r.next()
			read += len(e.name) + len(e.value)
		}
		if read > len(stream) || err == io.EOF && file.Len() > 0 {
			t.Errorf("read %d bytes of %d, and left %d", read, len(stream), file.Len())
		}
	})
}

// FuzzRestore goes on to the stores, so it is far slower than FuzzEntries.
func FuzzRestore(f *testing.F) {
	f.Add([]byte(row + "r\x6e\x01\x08s\x00\x00\x00\x00\x00\x00\x00\x07"))
	f.Fuzz(func(t *testing.T, entries []byte) {
		parent := t.TempDir()
		_, err := Restore(t.Context(), sealed(t, header, string(entries)), filepath.Join(parent, "data"), 2, func(int64) {})
		if left, _ := os.ReadDir(parent); (err == nil) != (len(left) == 1) {
			t.Errorf("the error is %v, and %v is left", err, left)
		}
	})
}

func TestMalformedEntriesAreRefused(t *testing.T) {
	for name, entries := range map[string]string{
		"a cut entry":           row[:len(row)-1],
		"an unknown kind":       "z\x00\x00\x00",
		"a short key":           "v\x01\x01\x04\x02\x00\x00\x00x",
		"a short version":       "v\x01\x06\x01\x02\x00\x00\x00\x01k\x00",
		"a version given twice": row + row,
		"a short clock":         "rc\x00\x01x",
		"a garbled transaction": "rx\x01\x03gabc",
	} {
		if _, err := Restore(t.Context(), sealed(t, header, entries), t.TempDir(), 0, func(int64) {}); err == nil {
			t.Errorf("%s was restored", name)
		}
	}
	if _, err := Restore(t.Context(), sealed(t, header, row), t.TempDir(), 0, func(int64) {}); err != nil {
		t.Error(err)
	}
}
