package copyfmt

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// The binary format is a header, rows and a trailer. Integers are big-endian.
//
//	header   binarySignature, flags (4 bytes), the length of an extension (4), the extension
//	row      the number of fields (2), and for each its length (4) and its bytes
//	trailer  endOfRows in place of the number of fields
const (
	binarySignature   = "PGCOPY\n\xff\r\n\x00"
	headerFieldsBytes = 8  // the flags and the length of the extension
	endOfRows         = -1 // as a number of fields
	nullLength        = -1 // as the length of a field
)

// read returns the next n bytes, which are valid until the next call.
func (r *Reader) read(n int) ([]byte, error) {
	if n > maxRowBytes {
		return nil, rowTooLong()
	}
	r.lines.buf = slices.Grow(r.lines.buf[:0], n)[:n]
	_, err := io.ReadFull(r.in, r.lines.buf)
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		return nil, badFormat("unexpected EOF in COPY data")
	}
	return r.lines.buf, err
}

func (r *Reader) readBinaryHeader() error {
	header, err := r.read(len(binarySignature) + headerFieldsBytes)
	if pgerr.Is(err, pgerr.BadCopyFileFormat) || err == nil && string(header[:len(binarySignature)]) != binarySignature {
		return badFormat("COPY file signature not recognized")
	}
	if err != nil {
		return err
	}
	header = header[len(binarySignature):]
	if binary.BigEndian.Uint16(header) != 0 { // a reader must understand the upper 16 flags, and may ignore the rest
		return badFormat("unrecognized critical flags in COPY file header")
	}
	extensionBytes := binary.BigEndian.Uint32(header[4:])
	_, err = r.read(int(extensionBytes))
	return err
}

func (r *Reader) nextBinary(row []types.Value) error {
	if !r.started {
		r.started = true
		if err := r.readBinaryHeader(); err != nil {
			return err
		}
	}
	r.lines.number++
	if _, err := r.in.Peek(1); err != nil {
		return err // the trailer may be left out
	}
	data, err := r.read(2)
	if err != nil {
		return err
	}
	switch count := int(int16(binary.BigEndian.Uint16(data))); count {
	case len(r.columns):
	case endOfRows:
		if _, err := r.in.Peek(1); err != nil {
			return err
		}
		return badFormat("received copy data after EOF marker")
	default:
		return badFormat("row field count is %d, expected %d", count, len(r.columns))
	}
	for i := range r.columns {
		row[i], err = r.readBinaryValue(&r.columns[i])
		if err != nil {
			e := pgerr.From(err)
			e.Where = fmt.Sprintf("%s, column %s", r.Where(), r.columns[i].Name)
			return e
		}
	}
	return nil
}

func (r *Reader) readBinaryValue(column *Column) (types.Value, error) {
	data, err := r.read(4)
	if err != nil {
		return types.Null, err
	}
	size := int32(binary.BigEndian.Uint32(data))
	if size == nullLength {
		return types.Null, column.Type.Check(r.style, types.Null)
	}
	if size < 0 {
		return types.Null, badFormat("invalid field size")
	}
	data, err = r.read(int(size))
	if err != nil {
		return types.Null, err
	}
	v, err := column.Type.ParseBinary(r.style, data)
	if err != nil || column.Typmod < 0 {
		return v, err
	}
	return column.Type.ApplyTypmod(v, column.Typmod, false)
}

func (w *Writer) appendBinaryRow(buf []byte, row []types.Value) []byte {
	buf = binary.BigEndian.AppendUint16(buf, uint16(len(w.columns)))
	for i, column := range w.columns {
		buf = append(buf, 0xff, 0xff, 0xff, 0xff) // nullLength, until a value's length overwrites it
		if !row[i].IsNull() {
			start := len(buf)
			buf = column.Type.AppendBinary(w.style, buf, row[i])
			binary.BigEndian.PutUint32(buf[start-4:], uint32(len(buf)-start))
		}
	}
	return buf
}
