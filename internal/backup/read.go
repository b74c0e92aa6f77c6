package backup

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/txdb/txdb/storage"
)

var errMalformed = errors.New("the backup is malformed, although its checksums are right")

// entry is an entry of a backup. Its bytes are valid until the next is read.
type entry struct {
	kind        byte
	number      uint64
	name, value []byte
}

type reader struct {
	Header
	stream *bufio.Reader
	body   bytes.Buffer
}

// newReader reads as far as the header. advance is as for blockReader.
func newReader(source io.Reader, advance func(offset int64) error) (*reader, error) {
	blocks, err := newBlockReader(source, advance)
	if err != nil {
		return nil, err
	}
	r := &reader{stream: bufio.NewReaderSize(blocks, 64<<10)}
	e, err := r.next()
	switch {
	case err != nil && err != io.EOF:
		return nil, err
	case e.kind != headerEntry:
		return nil, errMalformed
	}
	if err := json.Unmarshal(e.value, &r.Header); err != nil || r.Shards < 1 {
		return nil, errMalformed
	}
	if r.DataFormat > storage.FormatVersion {
		return nil, fmt.Errorf("the backup holds data of format version %d, but this txdb reads only up to version %d; use a newer txdb",
			r.DataFormat, storage.FormatVersion)
	}
	return r, nil
}

// next returns io.EOF after the last entry of a whole file.
func (r *reader) next() (e entry, err error) {
	e.kind, err = r.stream.ReadByte()
	if err != nil {
		return e, err
	}
	err = r.readAfterKind(&e)
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		return e, errMalformed // the stream ends inside the entry
	}
	return e, err
}

func (r *reader) readAfterKind(e *entry) (err error) {
	var nameLength, valueLength uint64
	for _, n := range []*uint64{&e.number, &nameLength, &valueLength} {
		*n, err = binary.ReadUvarint(r.stream)
		if err != nil {
			return err
		}
	}
	if max(nameLength, valueLength) > math.MaxInt32 {
		return errMalformed
	}
	// The buffer grows only as bytes arrive, whatever the lengths claim.
	r.body.Reset()
	for missing := int(nameLength + valueLength); missing > 0; {
		part, err := r.stream.Peek(min(missing, r.stream.Size()))
		if err != nil {
			return err
		}
		r.body.Write(part)
		_, _ = r.stream.Discard(len(part)) // they are buffered
		missing -= len(part)
	}
	e.name = r.body.Bytes()[:nameLength]
	e.value = r.body.Bytes()[nameLength:]
	return nil
}
