package types

import (
	"bytes"

	"github.com/txdb/txdb/internal/pgerr"
)

// Record is a row as one value. It carries its own description.
type Record struct {
	Fields []Field
	Values []Value
}

// Field is a named column.
type Field struct {
	Name string
	Type *Type
}

func errRecordInput() error {
	return pgerr.New(pgerr.FeatureNotSupported, "input of anonymous composite types is not implemented")
}

var recordCodec = codec{
	parse:   func(*Type, *Style, string) (Value, error) { return Null, errRecordInput() },
	print:   printRecord,
	receive: func(*Type, *Style, []byte) (Value, error) { return Null, errRecordInput() },
	send:    sendRecord,
}

func printRecord(_ *Type, s *Style, buf []byte, v Value) []byte {
	r := v.Record()
	buf = append(buf, '(')
	for i, field := range r.Values {
		if i > 0 {
			buf = append(buf, ',')
		}
		if field.IsNull() {
			continue
		}
		start := len(buf)
		buf = r.Fields[i].Type.AppendText(s, buf, field)
		if text := buf[start:]; len(text) == 0 || bytes.ContainsAny(text, `(),"\`+spaces) {
			// Each level of nesting doubles the quotes, so a small record can print as a huge one.
			if err := CheckSize(int64(len(text))); err != nil {
				panic(err)
			}
			buf = appendQuoted(buf[:start], string(text), true)
		}
	}
	return append(buf, ')')
}

func sendRecord(_ *Type, s *Style, buf []byte, v Value) []byte {
	r := v.Record()
	buf = appendWords(buf, uint32(len(r.Values)))
	for i, f := range r.Fields {
		buf = appendSized(f.Type, s, appendWords(buf, f.Type.OID), r.Values[i])
	}
	return buf
}
