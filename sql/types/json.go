package types

import (
	"github.com/txdb/txdb/sql/types/json"
	"github.com/txdb/txdb/sql/types/jsonpath"
)

var jsonCodec = textOnlyCodec(parseJSON, printString)

func parseJSON(_ *Type, _ *Style, text string) (Value, error) {
	_, err := json.Parse(text)
	return NewString(text), err
}

// NewJSONB returns a jsonb value.
func NewJSONB(b json.Binary) Value { return NewString(string(b)) }

// JSONB returns the jsonb that v holds.
func (v Value) JSONB() json.Binary { return json.Load(v.Str()) }

// InPresentForm returns v, which may be NULL, with any jsonb in it that is held as text converted.
// The results of two copies of a value have the same stored form.
func (t *Type) InPresentForm(v Value) Value {
	switch {
	case v.IsNull():
	case t.Underlying() == JSONB:
		return NewJSONB(v.JSONB())
	case t.Elem == JSONB:
		v, _ = v.Array().Map(func(elem Value) (Value, error) { return JSONB.InPresentForm(elem), nil }) // nothing fails
	}
	return v
}

var jsonbTextCodec = textOnlyCodec(parseJSONB, printJSONB)

func parseJSONB(_ *Type, _ *Style, text string) (Value, error) {
	b, err := json.ParseBinary(text)
	return NewJSONB(b), err
}

func printJSONB(_ *Type, _ *Style, buf []byte, v Value) []byte { return v.JSONB().AppendText(buf) }

var pathTextCodec = textOnlyCodec(parseJSONPath, printString)

func parseJSONPath(_ *Type, _ *Style, text string) (Value, error) {
	path, err := jsonpath.Parse(text)
	if err != nil {
		return Null, err
	}
	return NewString(path.String()), nil
}

var jsonbCodec, pathCodec = versionedCodec(jsonbTextCodec), versionedCodec(pathTextCodec)

// versionedCodec returns a codec whose binary form is its text after a version byte.
func versionedCodec(c codec) codec {
	const version = 1
	receive := func(t *Type, s *Style, data []byte) (Value, error) {
		if len(data) == 0 || data[0] != version {
			return Null, errBinary()
		}
		return c.receive(t, s, data[1:])
	}
	send := func(t *Type, s *Style, buf []byte, v Value) []byte { return c.send(t, s, append(buf, version), v) }
	return codec{parse: c.parse, print: c.print, receive: receive, send: send}
}

// appendJSONBKey sorts an empty array first, as PostgreSQL does at the top level.
func appendJSONBKey(buf []byte, b json.Binary) []byte {
	if b == json.EmptyArray {
		return append(buf, 0)
	}
	return appendJSONItemKey(buf, b)
}

func appendJSONItemKey(buf []byte, b json.Binary) []byte {
	buf = append(buf, byte(b.Kind())+1)
	if b.Kind() == json.Number {
		return appendNumericKey(buf, b.Number())
	}
	if b.Kind().IsScalar() {
		return appendBytesKey(buf, b.Text())
	}
	buf = appendIntKey(buf, int64(b.Len()))
	for i := range b.Len() {
		buf = appendBytesKey(buf, b.Key(i))
		buf = appendJSONItemKey(buf, b.At(i))
	}
	return buf
}
