package types

import (
	"errors"
	"math"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/geometry"
)

// A value of a geometric type is held as its binary form.

var (
	pointCodec         = shapeCodec((*geometry.Reader).Point, geometry.DecodePoint, geometry.DecodePoint)
	boxCodec           = shapeCodec((*geometry.Reader).Box, geometry.DecodeBox, geometry.ReceiveBox)
	lsegCodec          = shapeCodec((*geometry.Reader).Segment, geometry.DecodeSegment, geometry.DecodeSegment)
	lineCodec          = shapeCodec((*geometry.Reader).Line, geometry.DecodeLine, geometry.ReceiveLine)
	geometricPathCodec = shapeCodec((*geometry.Reader).Path, geometry.DecodePath, geometry.ReceivePath)
	polygonCodec       = shapeCodec((*geometry.Reader).Polygon, geometry.DecodePolygon, geometry.ReceivePolygon)
	circleCodec        = shapeCodec((*geometry.Reader).Circle, geometry.DecodeCircle, geometry.ReceiveCircle)
)

const boxOID = 603

// NewShape returns a value of a geometric type.
func NewShape[S geometry.Shape](shape S) Value { return NewString(shape.Encode()) }

// Delimiter returns what separates values of the type in the text of an array. It is pg_type.typdelim.
func (t *Type) Delimiter() string {
	switch t = t.Underlying(); {
	case t.Elem != nil:
		return t.Elem.Delimiter()
	case t.OID == boxOID:
		return ";"
	}
	return ","
}

// shapeCodec makes the codec of a geometric type. decode reads a value, and receive what a client has sent.
func shapeCodec[S geometry.Shape](read func(*geometry.Reader) S, decode, receive func(string) S) codec {
	return codec{
		parse: func(t *Type, _ *Style, text string) (Value, error) {
			shape, err := geometry.Parse(text, parseCoordinate, read)
			if errors.Is(err, geometry.ErrSyntax) {
				return Null, t.errSyntax(text)
			}
			return NewShape(shape), err
		},
		print: func(_ *Type, s *Style, buf []byte, v Value) []byte {
			return decode(v.Str()).AppendText(buf, func(buf []byte, n float64) []byte { return printFloat(Float8, s, buf, NewFloat(n)) })
		},
		receive: func(t *Type, _ *Style, data []byte) (_ Value, err error) {
			defer pgerr.Catch(&err)
			if t.Len > 0 {
				pgerr.Check(checkBinarySize(t, data))
			}
			return NewShape(receive(unsafeString(data))), nil
		},
		send: printString,
	}
}

func parseCoordinate(text string) (float64, error) {
	v, err := parseFloat(Float8, nil, text)
	if pgerr.Is(err, pgerr.InvalidTextRepresentation) {
		return 0, geometry.ErrSyntax
	}
	if math.IsNaN(v.Float()) {
		const quietNaN = 0x7FF8 << 48 // as C reads it, which Go's differs from by a bit
		return math.Float64frombits(quietNaN), nil
	}
	return v.Float(), err
}
