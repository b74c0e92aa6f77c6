package cluster

import (
	"bytes"
	"io"
	"testing"

	"github.com/txdb/txdb/internal/cluster/link"
)

func TestALargeValueOfASnapshotTakesSeveralChunks(t *testing.T) {
	near, far := link.Pipe()
	value := bytes.Repeat([]byte("0123456789"), batchBytes/3)
	written := make(chan error)
	go func() {
		_, err := (&chunkStream{link: near, timeout: longWait}).Write(value)
		written <- err
	}()
	in := &chunkStream{link: far, timeout: longWait}
	got := make([]byte, len(value))
	first, err := in.Read(got)
	if err != nil || first != batchBytes {
		t.Errorf("the first chunk has %d bytes, and %v", first, err)
	}
	if _, err := io.ReadFull(in, got[first:]); err != nil || !bytes.Equal(got, value) {
		t.Errorf("the value arrives changed, and %v", err)
	}
	if err := <-written; err != nil {
		t.Error(err)
	}
}
