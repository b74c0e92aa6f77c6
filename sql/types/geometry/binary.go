package geometry

import (
	"encoding/binary"
	"math"
)

// Shape is a value of a geometric type.
type Shape interface {
	// Encode returns the protocol's binary form, which is also the form on disk.
	Encode() string
	// AppendText appends the text form.
	AppendText(buf []byte, number AppendNumber) []byte
}

// The sizes of the binary forms of a number and of a point.
const (
	numberSize = 8
	pointSize  = 2 * numberSize
)

func appendNumbers(buf []byte, numbers ...float64) []byte {
	for _, n := range numbers {
		buf = binary.BigEndian.AppendUint64(buf, math.Float64bits(n))
	}
	return buf
}

func encode(numbers ...float64) string {
	return string(appendNumbers(make([]byte, 0, 2*pointSize), numbers...))
}

func numberAt(data string, i int) float64 {
	return math.Float64frombits(binary.BigEndian.Uint64([]byte(data[i*numberSize:][:numberSize])))
}

// Encode implements Shape.
func (p Point) Encode() string { return encode(p.X, p.Y) }

// DecodePoint undoes Encode.
func DecodePoint(data string) Point { return Point{numberAt(data, 0), numberAt(data, 1)} }

// Encode implements Shape.
func (b Box) Encode() string { return encode(b.High.X, b.High.Y, b.Low.X, b.Low.Y) }

// DecodeBox undoes Encode.
func DecodeBox(data string) Box { return Box{DecodePoint(data), DecodePoint(data[pointSize:])} }

// ReceiveBox is DecodeBox for a client's data, which may have any two opposite corners.
func ReceiveBox(data string) Box {
	b := DecodeBox(data)
	return NewBox(b.Low, b.High)
}
