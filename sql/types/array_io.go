package types

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

var arrayCodec = codec{parseArray, printArray, receiveArray, sendArray}

// arrayParser reads an array literal. dims holds the declared bounds, or grows
// as the braces reveal them, with -1 for a length not yet known.
type arrayParser struct {
	elem       *Type
	style      *Style
	text, rest string
	dims       []Dim
	declared   bool
	depthKnown bool
	elems      []Value
}

func (p *arrayParser) malformed(detail string) error {
	return pgerr.New(pgerr.InvalidTextRepresentation, `malformed array literal: "%s"`, p.text).WithDetail("%s", detail)
}

func (p *arrayParser) mismatch() error {
	if p.declared {
		return p.malformed("Specified array dimensions do not match array contents.")
	}
	return p.malformed("Multidimensional arrays must have sub-arrays with matching dimensions.")
}

func (p *arrayParser) unexpected() error {
	if p.rest == "" {
		return p.malformed("Unexpected end of input.")
	}
	if strings.IndexByte("{},", p.rest[0]) < 0 {
		return p.malformed("Unexpected array element.")
	}
	return p.malformed(fmt.Sprintf(`Unexpected "%c" character.`, p.rest[0]))
}

// take skips spaces, and then c if it comes next.
func (p *arrayParser) take(c string) (found bool) {
	p.rest, found = strings.CutPrefix(strings.TrimLeft(p.rest, spaces), c)
	return found
}

func errTooManyDims() error {
	return pgerr.New(pgerr.ProgramLimitExceeded, "number of array dimensions exceeds the maximum allowed (%d)", MaxDims)
}

func parseArray(t *Type, s *Style, text string) (Value, error) {
	p := &arrayParser{elem: t.Elem, style: s, text: text, rest: text}
	for p.take("[") {
		if err := p.bounds(); err != nil {
			return Null, err
		}
	}
	switch {
	case p.declared && !p.take("="):
		return Null, p.malformed(`Missing "=" after array dimensions.`)
	case p.take("{"):
	case p.declared:
		return Null, p.malformed(`Array contents must start with "{".`)
	default:
		return Null, p.malformed(`Array value must start with "{" or dimension information.`)
	}
	if err := p.list(0); err != nil {
		return Null, err
	}
	if strings.TrimLeft(p.rest, spaces) != "" {
		return Null, p.malformed("Junk after closing right brace.")
	}
	return Shaped(p.elems, p.dims...), nil
}

func (p *arrayParser) bound(missing string) (int64, error) {
	end := len(p.rest) - len(strings.TrimLeft(p.rest, "+-0123456789"))
	n, err := strconv.ParseInt(p.rest[:end], 10, 32)
	if err != nil && n == 0 {
		return 0, p.malformed(missing)
	}
	if err != nil {
		return 0, pgerr.New(pgerr.ProgramLimitExceeded, "array bound is out of integer range")
	}
	p.rest = p.rest[end:]
	return n, nil
}

func (p *arrayParser) bounds() error {
	if len(p.dims) == MaxDims {
		return errTooManyDims()
	}
	low := int64(1)
	high, err := p.bound(`"[" must introduce explicitly-specified array dimensions.`)
	if err == nil && p.take(":") {
		low = high
		high, err = p.bound("Missing array dimension value.")
	}
	switch {
	case err != nil:
		return err
	case !p.take("]"):
		return p.malformed(`Missing "]" after array dimensions.`)
	case high < low:
		return errSubscript("upper bound cannot be less than lower bound")
	case high == math.MaxInt32:
		return pgerr.New(pgerr.ProgramLimitExceeded, "array upper bound is too large: %d", high)
	case high-low >= math.MaxInt32:
		return ErrArraySize()
	}
	p.dims = append(p.dims, spanning(low, high))
	p.declared = true
	p.depthKnown = true
	return nil
}

// list reads up to the brace that closes the given dimension.
func (p *arrayParser) list(dim int) error {
	if dim == MaxDims {
		return errTooManyDims()
	}
	if dim == len(p.dims) {
		if p.depthKnown {
			return p.mismatch()
		}
		p.dims = append(p.dims, Dim{Len: -1, Lower: 1})
	}
	var count int32
	for ; !p.take("}"); count++ {
		if count > 0 && !p.take(",") {
			return p.unexpected()
		}
		var err error
		if p.take("{") {
			err = p.list(dim + 1)
		} else if err = p.element(); err == nil && dim != len(p.dims)-1 {
			err = p.mismatch()
		}
		if err != nil {
			return err
		}
	}
	if known := p.dims[dim].Len; known >= 0 && known != count {
		return p.mismatch()
	}
	p.dims[dim].Len = count
	return nil
}

func (p *arrayParser) element() error {
	if p.rest == "" || p.rest[0] == ',' || p.rest[0] == '}' {
		return p.unexpected()
	}
	if len(p.elems) == MaxElems {
		return ErrArraySize()
	}
	text, literal, err := p.elementText()
	v := Null
	if err == nil && (literal || !strings.EqualFold(text, "null")) {
		v, err = p.elem.Parse(p.style, text)
	}
	p.elems = append(p.elems, v)
	p.depthKnown = true
	return err
}

// elementText reports as literal an element with quotes or escapes, which
// cannot be NULL.
func (p *arrayParser) elementText() (text string, literal bool, err error) {
	const badQuoting = "Incorrectly quoted array element."
	quoted := p.take(`"`)
	var out []byte
	significant := 0
	for ; p.rest != ""; p.rest = p.rest[1:] {
		switch c := p.rest[0]; {
		case c == '\\' && len(p.rest) > 1:
			p.rest = p.rest[1:]
			literal = true
			out = append(out, p.rest[0])
			significant = len(out)
		case c == '"' && quoted:
			p.rest = strings.TrimLeft(p.rest[1:], spaces)
			if p.rest != "" && strings.IndexByte("{},", p.rest[0]) < 0 {
				return "", false, p.malformed(badQuoting)
			}
			return alias(out), true, nil
		case c == '"':
			return "", false, p.malformed(badQuoting)
		case c == '{' && !quoted:
			return "", false, p.unexpected()
		case (c == ',' || c == '}') && !quoted:
			return alias(out[:significant]), literal, nil
		default:
			out = append(out, c)
			if !isSpace(c) {
				significant = len(out)
			}
		}
	}
	return "", false, p.unexpected()
}

// AppendDims appends bounds as in [1:2][0:3].
func AppendDims(buf []byte, dims []Dim) []byte {
	for _, d := range dims {
		buf = fmt.Appendf(buf, "[%d:%d]", d.Lower, d.Upper())
	}
	return buf
}

func printArray(t *Type, s *Style, buf []byte, v Value) []byte {
	a := v.Array()
	if slices.ContainsFunc(a.Dims, func(d Dim) bool { return d.Lower != 1 }) {
		buf = append(AppendDims(buf, a.Dims), '=')
	}
	return a.AppendNested(buf, "{", ",", "}", func(buf []byte, elem Value) []byte {
		if elem.IsNull() {
			return append(buf, "NULL"...)
		}
		start := len(buf)
		buf = t.Elem.AppendText(s, buf, elem)
		if text := buf[start:]; len(text) > 0 && !bytes.ContainsAny(text, `{},"\`+spaces) && !bytes.EqualFold(text, []byte("null")) {
			return buf
		}
		return appendQuoted(buf[:start], string(buf[start:]), false)
	})
}

// appendQuoted escapes quotes and backslashes, by doubling or with a backslash.
func appendQuoted(buf []byte, s string, double bool) []byte {
	buf = append(buf, '"')
	for _, c := range []byte(s) {
		if c == '"' && double {
			buf = append(buf, c)
		} else if c == '"' || c == '\\' {
			buf = append(buf, '\\')
		}
		buf = append(buf, c)
	}
	return append(buf, '"')
}

// AppendNested appends the elements, with brackets around each dimension.
func (a *Array) AppendNested(buf []byte, open, comma, end string, appendElem func([]byte, Value) []byte) []byte {
	buf = append(buf, open...)
	for i := 0; len(a.Dims) > 0 && i < int(a.Dims[0].Len); i++ {
		if i > 0 {
			buf = append(buf, comma...)
		}
		if len(a.Dims) == 1 {
			buf = appendElem(buf, a.Elems[i])
		} else {
			sub := a.Subarray(i)
			buf = sub.AppendNested(buf, open, ",", end, appendElem)
		}
	}
	return append(buf, end...)
}

// Subarray returns item i, counting from 0, of the first dimension. In a
// one-dimensional array that is one element and no dimensions.
func (a *Array) Subarray(i int) Array {
	size := len(a.Elems) / int(a.Dims[0].Len)
	return Array{Elems: a.Elems[i*size : (i+1)*size], Dims: a.Dims[1:]}
}

func appendWords(buf []byte, words ...uint32) []byte {
	for _, w := range words {
		buf = binary.BigEndian.AppendUint32(buf, w)
	}
	return buf
}

// appendSized appends a binary value after its length, which is -1 for NULL.
func appendSized(t *Type, s *Style, buf []byte, v Value) []byte {
	buf = appendWords(buf, math.MaxUint32)
	if start := len(buf); !v.IsNull() {
		buf = t.AppendBinary(s, buf, v)
		binary.BigEndian.PutUint32(buf[start-4:], uint32(len(buf)-start))
	}
	return buf
}

func sendArray(t *Type, s *Style, buf []byte, v Value) []byte {
	a := v.Array()
	hasNull := NewBool(slices.ContainsFunc(a.Elems, Value.IsNull))
	buf = appendWords(buf, uint32(len(a.Dims)), uint32(hasNull.n), t.Elem.OID)
	for _, d := range a.Dims {
		buf = appendWords(buf, uint32(d.Len), uint32(d.Lower))
	}
	for _, elem := range a.Elems {
		buf = appendSized(t.Elem, s, buf, elem)
	}
	return buf
}

func receiveArray(t *Type, s *Style, data []byte) (Value, error) {
	if len(data) < 12 {
		return Null, errShortBinary()
	}
	ndims := signed(data[:4])
	flags := signed(data[4:8])
	elemOID := binary.BigEndian.Uint32(data[8:])
	data = data[12:]
	switch {
	case ndims < 0:
		return Null, pgerr.New(pgerr.InvalidBinaryRepresentation, "invalid number of dimensions: %d", ndims)
	case ndims > MaxDims:
		return Null, errTooManyDims()
	case flags&^1 != 0:
		return Null, pgerr.New(pgerr.InvalidBinaryRepresentation, "invalid array flags")
	case elemOID != t.Elem.OID && t.Elem.Category != CategoryEnum:
		return Null, pgerr.New(pgerr.DatatypeMismatch, "binary data has array element type %d instead of expected %d (%s)",
			elemOID, t.Elem.OID, t.Elem)
	case len(data) < 8*int(ndims):
		return Null, errShortBinary()
	}
	dims := make([]Dim, ndims)
	for i := range dims {
		dims[i] = Dim{int32(signed(data[:4])), int32(signed(data[4:8]))}
		data = data[8:]
	}
	n, err := CheckDims(dims)
	if err != nil {
		return Null, err
	}
	elems := make([]Value, 0, min(n, len(data)/4))
	for range n {
		if len(data) < 4 {
			return Null, errShortBinary()
		}
		size, elem := int(signed(data[:4])), Null
		data = data[4:]
		if size < -1 || size > len(data) {
			return Null, pgerr.New(pgerr.InvalidBinaryRepresentation, "insufficient data left in message")
		}
		if size >= 0 {
			elem, err = t.Elem.ParseBinary(s, data[:size])
			if err != nil {
				return Null, err
			}
			data = data[size:]
		}
		elems = append(elems, elem)
	}
	if len(data) > 0 {
		return Null, errBinary()
	}
	return Shaped(elems, dims...), nil
}

// Vector returns an int2vector or oidvector, whose subscripts start at 0.
func Vector(elems []Value) Value { return Shaped(elems, Dim{Len: int32(len(elems))}) }

var vectorCodec = codec{
	parse: func(t *Type, s *Style, text string) (Value, error) {
		var elems []Value
		for word := range strings.FieldsSeq(text) {
			elem, err := t.Elem.Parse(s, word)
			if err != nil {
				return Null, err
			}
			elems = append(elems, elem)
		}
		return Vector(elems), nil
	},
	print: func(t *Type, s *Style, buf []byte, v Value) []byte {
		return v.Array().AppendNested(buf, "", " ", "", func(buf []byte, elem Value) []byte { return printInt(t, s, buf, elem) })
	},
	receive: receiveArray,
	send:    sendArray,
}
