// Package bitstring holds the values of the types bit and varbit.
package bitstring

import (
	"cmp"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/txdb/txdb/sql/pgerr"
)

// Bits is the stored form of a bit string, a disk format: its bits from the top of the first byte on,
// zeros to fill the last byte, and then one byte with the number of those zeros.
type Bits string

// MaxLen is the most bits in a string: as many as have a text form that fits in a value.
const MaxLen = 1<<30 - 1

// FromBytes returns the first n bits of b, which has no byte more than they need and is overwritten.
func FromBytes(b []byte, n int) Bits {
	unused := 8*len(b) - n
	if unused > 0 {
		b[len(b)-1] &= 0xFF << unused
	}
	return Bits(append(b, byte(unused)))
}

// Bytes returns the bits, with zeros to fill the last byte.
func (s Bits) Bytes() string { return string(s[:len(s)-1]) }

// Len returns the number of bits.
func (s Bits) Len() int { return 8*(len(s)-1) - int(s[len(s)-1]) }

// Compare orders bit strings as their digits.
func Compare(a, b Bits) int {
	return cmp.Or(strings.Compare(a.Bytes(), b.Bytes()), cmp.Compare(a.Len(), b.Len()))
}

// At returns bit i, counting from 0 at the left.
func (s Bits) At(i int) byte { return s[i/8] >> (7 - i%8) & 1 }

// With returns s with bit i changed.
func (s Bits) With(i int, bit byte) Bits {
	changed := []byte(s)
	changed[i/8] ^= (s.At(i) ^ bit) << (7 - i%8)
	return Bits(changed)
}

// Ones returns the number of bits that are set.
func (s Bits) Ones() (count int) {
	for i := range len(s) - 1 {
		count += bits.OnesCount8(s[i])
	}
	return count
}

func errTooLong() error {
	return pgerr.New(pgerr.ProgramLimitExceeded, "bit string length exceeds the maximum allowed (%d)", MaxLen)
}

// Parse reads binary digits, which may follow a B, or hexadecimal digits after an X.
func Parse(text string) (Bits, error) {
	width, kind := 1, "binary"
	if text != "" && strings.ContainsAny(text[:1], "xX") {
		width, kind = 4, "hexadecimal"
	}
	if text != "" && strings.ContainsAny(text[:1], "bBxX") {
		text = text[1:]
	}
	n := width * len(text)
	if n > MaxLen {
		return "", errTooLong()
	}
	b := make([]byte, (n+7)/8)
	for i := range len(text) {
		digit, err := strconv.ParseUint(text[i:i+1], 1<<width, 8)
		if err != nil {
			r, _ := utf8.DecodeRuneInString(text[i:])
			return "", pgerr.New(pgerr.InvalidTextRepresentation, `"%c" is not a valid %s digit`, r, kind)
		}
		b[i*width/8] |= byte(digit) << (8 - width - i*width%8)
	}
	return FromBytes(b, n), nil
}

// AppendDigits appends the text form.
func (s Bits) AppendDigits(buf []byte) []byte {
	for i := range s.Len() {
		buf = append(buf, '0'+s.At(i))
	}
	return buf
}

// byteFrom returns the eight bits that start at i, taking those outside the string as zeros.
func (s Bits) byteFrom(i int) byte {
	at := func(index int) uint16 {
		if index < 0 || index >= len(s)-1 {
			return 0
		}
		return uint16(s[index])
	}
	return byte((at(i>>3)<<8 | at(i>>3+1)) >> (8 - i&7))
}

// Window returns the n bits that start at from, taking those outside the string as zeros.
// So it also shifts, cuts and pads.
func (s Bits) Window(from, n int) Bits {
	b := make([]byte, (n+7)/8)
	for i := range b {
		b[i] = s.byteFrom(from + 8*i)
	}
	return FromBytes(b, n)
}

// Combine applies a bitwise operation to two strings of one length.
func Combine(a, b Bits, operation func(x, y byte) byte) Bits {
	combined := []byte(a.Bytes())
	for i := range combined {
		combined[i] = operation(a[i], b[i])
	}
	return FromBytes(combined, a.Len())
}

// Concat returns a followed by b.
func Concat(a, b Bits) (Bits, error) {
	n := a.Len() + b.Len()
	if n > MaxLen {
		return "", errTooLong()
	}
	return Combine(a.Window(0, n), b.Window(-a.Len(), n), func(x, y byte) byte { return x | y }), nil
}

// FromInt returns the last n bits of a number, whose sign extends to the left.
func FromInt(number int64, n int) Bits {
	b := make([]byte, (n+7)/8)
	for i := range b {
		if below := n - 8*(i+1); below >= 0 {
			b[i] = byte(number >> below)
		} else {
			b[i] = byte(number << -below)
		}
	}
	return FromBytes(b, n)
}

// Uint returns the number that at most 64 bits spell.
func (s Bits) Uint() (number uint64) {
	for i := range s.Len() {
		number = number<<1 | uint64(s.At(i))
	}
	return number
}
