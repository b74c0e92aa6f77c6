package types

import (
	"cmp"

	"github.com/txdb/txdb/sql/types/json"
	"github.com/txdb/txdb/sql/types/jsonpath"
)

var jsonCodec = textual(func(_ *Type, _ *Style, text string) (Value, error) {
	_, err := json.Parse(text)
	return NewString(text), err
}, printString)

// NewJSONB returns the jsonb of a tree.
func NewJSONB(n *json.Node) (Value, error) {
	text, err := n.AppendCanonical(nil)
	if err == nil {
		_, err = json.Read(alias(text)) // an edit may have nested it too deeply
	}
	return NewString(alias(text)), err
}

var jsonbText = textual(func(_ *Type, _ *Style, text string) (Value, error) {
	n, err := json.Parse(text)
	err = cmp.Or(err, json.CheckEscapes(text))
	if err != nil {
		return Null, err
	}
	canonical, err := n.AppendCanonical(nil)
	return NewString(alias(canonical)), err
}, printString)

var pathText = textual(func(_ *Type, _ *Style, text string) (Value, error) {
	path, err := jsonpath.Parse(text)
	if err != nil {
		return Null, err
	}
	return NewString(path.String()), nil
}, printString)

var jsonbCodec, pathCodec = versioned(jsonbText), versioned(pathText)

// versioned returns a codec whose binary form is its text after a version byte.
func versioned(c codec) codec {
	const version = 1
	receive := func(t *Type, s *Style, data []byte) (Value, error) {
		if len(data) == 0 || data[0] != version {
			return Null, errBinary()
		}
		return c.receive(t, s, data[1:])
	}
	send := func(t *Type, s *Style, buf []byte, v Value) []byte { return c.send(t, s, append(buf, version), v) }
	return codec{c.parse, c.print, receive, send}
}

// appendJSONBKey sorts an empty array first, as PostgreSQL does at the top level.
func appendJSONBKey(buf []byte, canonical string) []byte {
	if canonical == "[]" {
		return append(buf, 0)
	}
	n, _ := json.Read(canonical) // its depth was checked when it was made
	return appendNodeKey(buf, n)
}

func appendNodeKey(buf []byte, n *json.Node) []byte {
	buf = append(buf, byte(n.Kind)+1)
	if n.Kind == json.Number {
		return appendNumericKey(buf, n.Number())
	}
	if n.Kind < json.Array {
		return appendBytesKey(buf, n.Text())
	}
	buf = appendIntKey(buf, int64(len(n.Items)))
	for _, item := range n.Items {
		buf = appendNodeKey(appendBytesKey(buf, item.Key), item)
	}
	return buf
}
