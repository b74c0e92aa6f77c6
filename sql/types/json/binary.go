package json

import (
	"strings"

	"github.com/txdb/txdb/sql/types/numeric"
)

// Binary is a jsonb value, and a [Value]. Each item in it is a Binary too, so taking one copies nothing.
//
// This is a disk format. The first byte is a tag, and the rest depends on the Kind:
//
//	null, boolean, number   its canonical text
//	string                  its bytes, without quotes or escapes
//	array                   its parts, which are the elements, and then the offset at which each part ends
//	object                  the same, where the parts are each key's bytes and then its value, in the order of compareKeys
//
// Offsets count from the tag, and are little-endian. The last one is also where the offsets start, which gives their
// number. An empty array or object is its tag alone.
type Binary string

// A tag is tagBase, plus the Kind, plus the bytes in an offset (1, 2 or 4, and 0 if there are none) above widthShift.
// No JSON text starts with such a byte.
const (
	tagBase    = 0x80
	kindMask   = 0x07
	widthShift = 3
)

// The values that have no parameters.
const (
	NullValue   Binary = "\x80null"
	False       Binary = "\x83false"
	True        Binary = "\x83true"
	EmptyArray  Binary = "\x84"
	EmptyObject Binary = "\x85"
)

// Load returns the jsonb value that is held as the given bytes. Data formats before 3 hold its canonical text.
func Load(stored string) Binary {
	if stored[0] >= tagBase {
		return Binary(stored)
	}
	n, _ := Read(stored) // it was checked when it was stored
	buf, _ := n.appendBinary(nil, noLimit)
	return Binary(buf)
}

// Kind implements Value.
func (b Binary) Kind() Kind { return Kind(b[0] & kindMask) }

func (b Binary) width() int { return int(b[0]-tagBase) >> widthShift }

func (b Binary) offsetAt(position int) int {
	switch b.width() {
	case 1:
		return int(b[position])
	case 2:
		return int(b[position]) | int(b[position+1])<<8
	}
	return int(b[position]) | int(b[position+1])<<8 | int(b[position+2])<<16 | int(b[position+3])<<24
}

// offsets returns the position of the first offset.
func (b Binary) offsets() int { return b.offsetAt(len(b) - b.width()) }

// bounds returns where part i starts and ends.
func (b Binary) bounds(i int) (start, end int) {
	position := b.offsets() + i*b.width()
	if i == 0 {
		return 1, b.offsetAt(position)
	}
	return b.offsetAt(position - b.width()), b.offsetAt(position)
}

func (b Binary) part(i int) Binary {
	start, end := b.bounds(i)
	return b[start:end]
}

// Len implements Value.
func (b Binary) Len() int {
	if b.width() == 0 {
		return 0
	}
	parts := (len(b) - b.offsets()) / b.width()
	if b.Kind() == Object {
		return parts / 2
	}
	return parts
}

// Key implements Value.
func (b Binary) Key(i int) string {
	if b.Kind() != Object {
		return ""
	}
	return string(b.part(2 * i))
}

// At returns an array's element, or the value of an object's member.
func (b Binary) At(i int) Binary {
	if b.Kind() == Object {
		return b.part(2*i + 1)
	}
	return b.part(i)
}

// Item implements Value.
func (b Binary) Item(i int) Value { return b.At(i) }

// compareKeys orders the keys of an object, by length and then by bytes.
func compareKeys(a, b string) int {
	if len(a) != len(b) {
		return len(a) - len(b)
	}
	return strings.Compare(a, b)
}

// search returns the index that a key has in an object, or would have.
func (b Binary) search(key string) (i int, found bool) {
	for end := b.Len(); i < end; {
		middle := (i + end) / 2
		switch order := compareKeys(key, string(b.part(2*middle))); {
		case order == 0:
			return middle, true
		case order < 0:
			end = middle
		default:
			i = middle + 1
		}
	}
	return i, false
}

// Find implements Value.
func (b Binary) Find(key string) int {
	if b.Kind() != Object {
		return -1
	}
	if i, found := b.search(key); found {
		return i
	}
	return -1
}

// Text implements Value.
func (b Binary) Text() string {
	if b.Kind().IsScalar() {
		return string(b[1:])
	}
	return b.String()
}

func (b Binary) String() string { return string(b.AppendText(nil)) }

// Number returns the value of a number.
func (b Binary) Number() numeric.Number {
	x, _ := numeric.Parse(b.Text()) // canonical numbers are in range
	return x
}
