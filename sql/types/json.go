package types

import (
	"cmp"

	"github.com/txdb/txdb/sql/types/json"
	"github.com/txdb/txdb/sql/types/jsonpath"
)

var jsonCodec = textOnlyCodec(parseJSON, printString)

func parseJSON(_ *Type, _ *Style, text string) (Value, error) {
	_, err := json.Parse(text)
	return NewString(text), err
}

// NewJSONB returns the jsonb of a tree.
func NewJSONB(n *json.Node) (Value, error) {
	text, err := n.AppendCanonical(nil)
	if err != nil {
		return Null, err
	}
	_, err = json.Read(unsafeString(text)) // an edit may have nested it too deeply
	return NewString(unsafeString(text)), err
}

var jsonbTextCodec = textOnlyCodec(parseJSONB, printString)

func parseJSONB(_ *Type, _ *Style, text string) (Value, error) {
	n, err := json.Parse(text)
	err = cmp.Or(err, json.CheckEscapes(text))
	if err != nil {
		return Null, err
	}
	canonical, err := n.AppendCanonical(nil)
	return NewString(unsafeString(canonical)), err
}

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
	if n.IsScalar() {
		return appendBytesKey(buf, n.Text())
	}
	buf = appendIntKey(buf, int64(len(n.Items)))
	for _, item := range n.Items {
		buf = appendBytesKey(buf, item.Key)
		buf = appendNodeKey(buf, item)
	}
	return buf
}
