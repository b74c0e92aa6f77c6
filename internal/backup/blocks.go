package backup

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/golang/snappy"
)

// FormatVersion is the newest layout of the file that this build reads.
const FormatVersion = 1

const (
	magic      = "txdb backup\n"
	blockBytes = 1 << 20 // before compression
	versionLen = 4       // of the format version that follows magic
	lengthLen  = 4       // of the length that starts each block
)

var errTruncated = errors.New("the backup is cut short")

// checksumChain is the checksum of a block and all before it.
type checksumChain [sha256.Size]byte

func (c *checksumChain) extend(block []byte) {
	hash := sha256.New()
	hash.Write(c[:])
	hash.Write(block)
	hash.Sum(c[:0])
}

// blockWriter cuts a stream into blocks, and passes each on as one piece of the file.
type blockWriter struct {
	emit                func(piece []byte) error
	sum                 checksumChain
	pending, compressed []byte
}

func newBlockWriter(emit func([]byte) error) (*blockWriter, error) {
	w := &blockWriter{emit: emit}
	start := binary.BigEndian.AppendUint32([]byte(magic), FormatVersion)
	w.sum.extend(start)
	return w, emit(start)
}

func (w *blockWriter) write(parts ...[]byte) error {
	for _, part := range parts {
		for len(part) > 0 {
			n := min(len(part), blockBytes-len(w.pending))
			w.pending = append(w.pending, part[:n]...)
			part = part[n:]
			if len(w.pending) == blockBytes {
				if err := w.flush(); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (w *blockWriter) flush() error {
	w.compressed = snappy.Encode(w.compressed[:cap(w.compressed)], w.pending)
	w.pending = w.pending[:0]
	return w.block(w.compressed)
}

func (w *blockWriter) block(data []byte) error {
	block := make([]byte, 0, lengthLen+len(data)+len(w.sum))
	block = binary.BigEndian.AppendUint32(block, uint32(len(data)))
	block = append(block, data...)
	w.sum.extend(block)
	return w.emit(append(block, w.sum[:]...))
}

// close ends the file with an empty block.
func (w *blockWriter) close() error {
	if err := w.flush(); err != nil {
		return err
	}
	return w.block(nil)
}

// blockReader returns a file's stream. It gives out no byte that it has not
// verified, and io.EOF only at the end of a whole file.
type blockReader struct {
	source io.Reader
	// advance is told how much of the file has been read, and may stop the reading.
	advance       func(offset int64) error
	offset        int64
	sum           checksumChain
	block, buffer []byte
	unread        []byte
	err           error
}

func newBlockReader(source io.Reader, advance func(int64) error) (*blockReader, error) {
	r := &blockReader{source: source, advance: advance}
	start := make([]byte, len(magic)+versionLen)
	err := r.fill(start)
	version := binary.BigEndian.Uint32(start[len(magic):])
	switch {
	case err != nil && !errors.Is(err, errTruncated):
		return nil, err
	case !bytes.HasPrefix(start, []byte(magic)):
		return nil, errors.New("this is not a txdb backup")
	case err == nil && version > FormatVersion:
		return nil, fmt.Errorf("the backup has format version %d, but this txdb reads only up to version %d; use a newer txdb",
			version, FormatVersion)
	}
	r.sum.extend(start)
	return r, err
}

func (r *blockReader) fill(p []byte) error {
	n, err := io.ReadFull(r.source, p)
	r.offset += int64(n)
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		return fmt.Errorf("%w: it ends after %d bytes", errTruncated, r.offset)
	}
	return err
}

func (r *blockReader) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.err = r.next()
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// next reads and verifies a block, and puts its content in r.unread.
func (r *blockReader) next() (err error) {
	damaged := fmt.Errorf("the backup is damaged or altered: the block at byte %d fails its checksum", r.offset)
	var length [lengthLen]byte
	if err := r.fill(length[:]); err != nil {
		return err
	}
	size := int64(binary.BigEndian.Uint32(length[:]))
	if size > int64(snappy.MaxEncodedLen(blockBytes)) {
		return damaged
	}
	var stored checksumChain
	r.block = append(r.block[:0], length[:]...)
	r.block = append(r.block, make([]byte, size)...)
	compressed := r.block[lengthLen:]
	if err := r.fill(compressed); err != nil {
		return err
	}
	if err := r.fill(stored[:]); err != nil {
		return err
	}
	r.sum.extend(r.block)
	if r.sum != stored {
		return damaged
	}
	if err := r.advance(r.offset); err != nil {
		return err
	}
	if size == 0 {
		return r.end()
	}
	if n, err := snappy.DecodedLen(compressed); err != nil || n > blockBytes {
		return damaged
	}
	r.buffer, err = snappy.Decode(r.buffer[:cap(r.buffer)], compressed)
	if err != nil {
		return damaged
	}
	r.unread = r.buffer
	return nil
}

// end returns io.EOF, unless something follows the last block.
func (r *blockReader) end() error {
	if _, err := io.ReadFull(r.source, make([]byte, 1)); err != nil {
		return err
	}
	return fmt.Errorf("the backup is damaged or altered: something follows its end at byte %d", r.offset)
}
