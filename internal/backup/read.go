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

// entry's bytes are good until the next is read.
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
	switch e, err := r.next(); {
	case err != nil && err != io.EOF:
		return nil, err
	case e.kind != headerEntry || json.Unmarshal(e.value, &r.Header) != nil || r.Shards < 1:
		return nil, errMalformed
	case r.DataFormat > storage.FormatVersion:
		return nil, fmt.Errorf("the backup holds data of format version %d, but this txdb reads only up to version %d; use a newer txdb", r.DataFormat, storage.FormatVersion)
	}
	return r, nil
}

// next returns io.EOF after the last entry of a whole file.
func (r *reader) next() (e entry, err error) {
	e.kind, err = r.stream.ReadByte()
	if err != nil {
		return e, err
	}
	var nameLength, valueLength uint64
	for _, n := range []*uint64{&e.number, &nameLength, &valueLength} {
		if err == nil {
			*n, err = binary.ReadUvarint(r.stream)
		}
	}
	if max(nameLength, valueLength) > math.MaxInt32 {
		return e, errMalformed
	}
	// The buffer grows only as bytes arrive, whatever the lengths claim.
	for r.body.Reset(); err == nil && uint64(r.body.Len()) < nameLength+valueLength; {
		var part []byte
		part, err = r.stream.Peek(int(min(nameLength+valueLength-uint64(r.body.Len()), uint64(r.stream.Size()))))
		r.body.Write(part)
		_, _ = r.stream.Discard(len(part)) // they are buffered
	}
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		return e, errMalformed
	} else if err != nil {
		return e, err
	}
	e.name, e.value = r.body.Bytes()[:nameLength], r.body.Bytes()[nameLength:]
	return e, nil
}
