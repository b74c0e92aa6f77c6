package types

import "github.com/txdb/txdb/sql/types/numeric"

var numericCodec = codec{parse: parseNumeric, print: printNumeric, receive: receiveNumeric, send: sendNumeric}

func parseNumeric(_ *Type, _ *Style, text string) (Value, error) {
	x, err := numeric.Parse(text)
	return NewNumeric(x), err
}

func printNumeric(_ *Type, _ *Style, buf []byte, v Value) []byte {
	return v.Numeric().Append(buf)
}

func receiveNumeric(_ *Type, _ *Style, data []byte) (Value, error) {
	x, err := numeric.ParseBinary(data)
	return NewNumeric(x), err
}

func sendNumeric(_ *Type, _ *Style, buf []byte, v Value) []byte {
	return v.Numeric().AppendBinary(buf)
}
