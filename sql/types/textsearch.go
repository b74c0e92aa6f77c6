package types

import "github.com/txdb/txdb/sql/types/textsearch"

// NewTSVector returns a tsvector.
func NewTSVector(v textsearch.Vector) Value { return NewString(string(v)) }

// TSVector returns the tsvector that v holds.
func (v Value) TSVector() textsearch.Vector { return textsearch.Vector(v.Str()) }

// NewTSQuery returns a tsquery, unless q is too large.
func NewTSQuery(q *textsearch.Query) (Value, error) {
	encoded, err := q.Encode()
	return NewString(encoded), err
}

// TSQuery decodes the tsquery that v holds. The empty one is nil. Its lexemes share memory with v.
func (v Value) TSQuery() *textsearch.Query {
	q, _ := textsearch.DecodeQuery(v.Str()) // it was checked when it was encoded
	return q
}

// NamesSearchObject reports whether t is regconfig or regdictionary.
func (t *Type) NamesSearchObject() bool { return t == Regconfig || t == Regdictionary }

var tsvectorCodec = codec{
	parse: func(_ *Type, _ *Style, text string) (Value, error) {
		v, err := textsearch.ParseVector(text)
		return NewTSVector(v), err
	},
	print: func(_ *Type, _ *Style, buf []byte, v Value) []byte { return v.TSVector().AppendText(buf) },
	receive: func(_ *Type, _ *Style, data []byte) (Value, error) {
		v, err := textsearch.ReceiveVector(string(data))
		return NewTSVector(v), err
	},
	send: func(_ *Type, _ *Style, buf []byte, v Value) []byte { return v.TSVector().AppendBinary(buf) },
}

var tsqueryCodec = codec{
	parse: func(_ *Type, _ *Style, text string) (Value, error) {
		q, err := textsearch.ParseQuery(text, nil)
		if err != nil {
			return Null, err
		}
		return NewTSQuery(q)
	},
	print: func(_ *Type, _ *Style, buf []byte, v Value) []byte { return v.TSQuery().AppendText(buf) },
	receive: func(_ *Type, _ *Style, data []byte) (Value, error) {
		q, err := textsearch.DecodeQuery(string(data))
		if err != nil {
			return Null, err
		}
		return NewTSQuery(q)
	},
	send: printString,
}
