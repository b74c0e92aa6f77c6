package types

import (
	"encoding/binary"
	"fmt"
	"math/big"
	"unsafe"

	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/types/datetime"
	"github.com/txdb/txdb/sql/types/numeric"
)

// The stored form is a disk format: a tag and what its comment lists. Every
// number but a float is a zigzag varint, and bytes follow their count.
const (
	tagNull     = 0x00
	tagInt      = 0x01 // value
	tagFloat    = 0x02 // 8 bytes, little-endian
	tagString   = 0x03 // bytes
	tagDecimal  = 0x04 // scale, coefficient
	tagBig      = 0x05 // scale, sign, big-endian bytes of the coefficient
	tagSpecial  = 0x06 // numeric.Form
	tagInterval = 0x07 // months, days, microseconds
	tagArray    = 0x08 // count of dimensions, length and lower bound of each, elements
	tagRecord   = 0x09 // count of fields, name, number, collator, type and value of each

	tagTinyInt     = 0x40 // plus a value below 64
	tagShortString = 0x80 // plus a length below 128; the bytes follow
)

// EndOfValues is a byte that no stored value starts with.
const EndOfValues = 0x3F

func appendInts(buf []byte, ns ...int64) []byte {
	for _, n := range ns {
		buf = binary.AppendVarint(buf, n)
	}
	return buf
}

func appendCounted(buf []byte, s string) []byte {
	return append(binary.AppendVarint(buf, int64(len(s))), s...)
}

// AppendValue appends the stored form of v, which describes itself.
func AppendValue(buf []byte, v Value) []byte {
	switch v.kind {
	case kindInt:
		if uint64(v.n) < tagShortString-tagTinyInt {
			return append(buf, tagTinyInt+byte(v.n))
		}
		return binary.AppendVarint(append(buf, tagInt), v.n)
	case kindFloat:
		return binary.LittleEndian.AppendUint64(append(buf, tagFloat), uint64(v.n))
	case kindString:
		if v.n < 128 {
			return append(append(buf, tagShortString+byte(v.n)), v.Str()...)
		}
		return appendCounted(append(buf, tagString), v.Str())
	case kindNumeric:
		x := v.Numeric()
		if x.Form != numeric.Finite {
			return appendInts(append(buf, tagSpecial), int64(x.Form))
		}
		if x.Big == nil {
			return appendInts(append(buf, tagDecimal), int64(x.Scale), x.Small)
		}
		buf = appendInts(append(buf, tagBig), int64(x.Scale), int64(x.Sign()))
		return appendCounted(buf, string(x.Big.Bytes()))
	case kindInterval:
		iv := v.Interval()
		return appendInts(append(buf, tagInterval), int64(iv.Months), int64(iv.Days), iv.Micros)
	case kindArray:
		a := v.Array()
		buf = appendInts(append(buf, tagArray), int64(len(a.Dims)))
		for _, d := range a.Dims {
			buf = appendInts(buf, int64(d.Len), int64(d.Lower))
		}
		for _, elem := range a.Elems {
			buf = AppendValue(buf, elem)
		}
		return buf
	case kindRecord:
		r := v.Record()
		buf = appendInts(append(buf, tagRecord), int64(len(r.Values)))
		for i, f := range r.Fields {
			buf = appendCounted(buf, f.Name)
			buf = appendInts(buf, int64(f.Number), f.Collator.ID())
			buf = appendType(buf, f.Type)
			buf = AppendValue(buf, r.Values[i])
		}
		return buf
	}
	return append(buf, tagNull)
}

// DecodeValue reads one stored value. Its strings alias buf.
func DecodeValue(buf []byte) (v Value, rest []byte) {
	switch tag := buf[0]; {
	case tag >= tagShortString:
		end := 1 + int(tag-tagShortString)
		return NewString(unsafeString(buf[1:end])), buf[end:]
	case tag >= tagTinyInt:
		return NewInt(int64(tag - tagTinyInt)), buf[1:]
	case tag == tagInt:
		n, end := varintAt(buf, 1)
		return NewInt(n), buf[end:]
	case tag == tagDecimal:
		scale, end := varintAt(buf, 1)
		n, end := varintAt(buf, end)
		return NewNumeric(numeric.Number{Scale: int32(scale), Small: n}), buf[end:]
	case tag == tagFloat:
		return Value{kind: kindFloat, n: int64(binary.LittleEndian.Uint64(buf[1:]))}, buf[9:]
	case tag == tagNull:
		return Null, buf[1:]
	}
	d := decoder{buf[1:]}
	v = d.compound(buf[0])
	return v, d.buf
}

// SkipValue returns what follows the first stored value.
func SkipValue(buf []byte) []byte {
	switch tag := buf[0]; {
	case tag >= tagShortString:
		return buf[1+int(tag-tagShortString):]
	case tag >= tagTinyInt:
		return buf[1:]
	case tag == tagInt:
		return buf[varintEnd(buf, 1):]
	case tag == tagDecimal:
		return buf[varintEnd(buf, varintEnd(buf, 1)):]
	}
	_, rest := DecodeValue(buf)
	return rest
}

// varintAt reads the varint at an offset, and returns where it ends. Unlike binary.Varint it is small enough to be inlined.
func varintAt(buf []byte, i int) (n int64, end int) {
	var zigzag uint64
	for shift := 0; ; shift += 7 {
		b := buf[i]
		i++
		zigzag |= uint64(b&0x7F) << (shift & 63)
		if b < 0x80 {
			return int64(zigzag>>1) ^ -int64(zigzag&1), i
		}
	}
}

func varintEnd(buf []byte, i int) int {
	for buf[i] >= 0x80 {
		i++
	}
	return i + 1
}

// unsafeString returns b as a string without copying it. b must not change afterwards.
func unsafeString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// decoder reads the parts of a stored value in order. Each method consumes what it returns, so the order of the calls
// in an expression is that of the stored form.
type decoder struct{ buf []byte }

func (d *decoder) int() int64 {
	n, size := binary.Varint(d.buf)
	d.buf = d.buf[size:]
	return n
}

func (d *decoder) counted() []byte {
	n := d.int()
	b := d.buf[:n]
	d.buf = d.buf[n:]
	return b
}

func (d *decoder) value() (v Value) {
	v, d.buf = DecodeValue(d.buf)
	return v
}

// compound reads a value that DecodeValue has no fast path for.
func (d *decoder) compound(tag byte) Value {
	switch tag {
	case tagString:
		return NewString(unsafeString(d.counted()))
	case tagBig:
		scale := d.int()
		sign := d.int()
		c := new(big.Int).SetBytes(d.counted())
		if sign < 0 {
			c.Neg(c)
		}
		return NewNumeric(numeric.FromBig(c, int(scale)))
	case tagSpecial:
		return NewNumeric(numeric.Number{Form: numeric.Form(d.int())})
	case tagInterval:
		return NewInterval(datetime.Interval{Months: int32(d.int()), Days: int32(d.int()), Micros: d.int()})
	case tagArray:
		dims := make([]Dim, d.int())
		for i := range dims {
			dims[i] = Dim{Len: int32(d.int()), Lower: int32(d.int())}
		}
		elems := make([]Value, countElems(dims))
		for i := range elems {
			elems[i] = d.value()
		}
		return NewArray(&Array{Elems: elems, Dims: dims})
	case tagRecord:
		n := d.int()
		r := &Record{Fields: make([]Field, n), Values: make([]Value, n)}
		for i := range n {
			r.Fields[i] = Field{
				Name: string(d.counted()), Number: int(d.int()), Collator: locale.CollatorWithID(d.int()), Type: d.fieldType(),
			}
			r.Values[i] = d.value()
		}
		return NewRecord(r)
	}
	panic(fmt.Sprintf("stored value has unknown tag %#x", tag))
}
