package geometry

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/txdb/txdb/sql/pgerr"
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

// Encode implements Shape.
func (s Segment) Encode() string { return encode(s.From.X, s.From.Y, s.To.X, s.To.Y) }

// DecodeSegment undoes Encode.
func DecodeSegment(data string) Segment {
	return Segment{DecodePoint(data), DecodePoint(data[pointSize:])}
}

// Encode implements Shape.
func (l Line) Encode() string { return encode(l.A, l.B, l.C) }

// DecodeLine undoes Encode.
func DecodeLine(data string) Line {
	return Line{numberAt(data, 0), numberAt(data, 1), numberAt(data, 2)}
}

// ReceiveLine is DecodeLine for a client's data.
func ReceiveLine(data string) Line {
	return DecodeLine(data).validated(pgerr.InvalidBinaryRepresentation)
}

// Encode implements Shape.
func (c Circle) Encode() string { return encode(c.Center.X, c.Center.Y, c.Radius) }

// DecodeCircle undoes Encode.
func DecodeCircle(data string) Circle { return Circle{DecodePoint(data), numberAt(data, 2)} }

// ReceiveCircle is DecodeCircle for a client's data.
func ReceiveCircle(data string) Circle {
	c := DecodeCircle(data)
	if c.Radius < 0 {
		pgerr.Raise(pgerr.New(pgerr.InvalidBinaryRepresentation, `invalid radius in external "circle" value`))
	}
	return c
}

// countSize is that of the number of points, which comes before them.
const countSize = 4

func encodePoints(prefix []byte, points []Point) string {
	buf := binary.BigEndian.AppendUint32(slices.Grow(prefix, countSize+len(points)*pointSize), uint32(len(points)))
	for _, p := range points {
		buf = appendNumbers(buf, p.X, p.Y)
	}
	return string(buf)
}

// checkPoints checks a client's list of points, which starts at an offset.
func checkPoints(typeName, data string, offset int) {
	size := offset + countSize
	if len(data) >= size {
		count := int(int32(binary.BigEndian.Uint32([]byte(data[offset:size]))))
		if count <= 0 || count >= math.MaxInt32/pointSize {
			pgerr.Raise(pgerr.New(pgerr.InvalidBinaryRepresentation, `invalid number of points in external "%s" value`, typeName))
		}
		size += count * pointSize
	}
	if len(data) < size {
		pgerr.Raise(pgerr.New(pgerr.ProtocolViolation, "insufficient data left in message"))
	}
	if len(data) > size {
		pgerr.Raise(pgerr.New(pgerr.InvalidBinaryRepresentation, "incorrect binary data format"))
	}
}

// Encode implements Shape.
func (p Polygon) Encode() string { return encodePoints(nil, p) }

// DecodePolygon undoes Encode.
func DecodePolygon(data string) Polygon {
	p := make(Polygon, (len(data)-countSize)/pointSize)
	for i := range p {
		p[i] = DecodePoint(data[countSize+i*pointSize:])
	}
	return p
}

// ReceivePolygon is DecodePolygon for a client's data.
func ReceivePolygon(data string) Polygon {
	checkPoints("polygon", data, 0)
	return DecodePolygon(data)
}

// Encode implements Shape.
func (p Path) Encode() string {
	if p.Closed {
		return encodePoints([]byte{1}, p.Points)
	}
	return encodePoints([]byte{0}, p.Points)
}

// DecodePath undoes Encode.
func DecodePath(data string) Path { return Path{DecodePolygon(data[1:]), data[0] != 0} }

// ReceivePath is DecodePath for a client's data.
func ReceivePath(data string) Path {
	checkPoints("path", data, 1)
	return DecodePath(data)
}
