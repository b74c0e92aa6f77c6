package types

import (
	"bytes"
	"strings"

	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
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
	// modifier is one more than the type modifier, so that a field has none by default.
	modifier int32
	// Number is the attribute's in a composite type, from 1. Dropped attributes leave gaps.
	Number int
	// Collation is nil if it is that of the type. Collator is what that stands for in the
	// record's database, or nil for the order of code points.
	Collation *locale.Collation
	Collator  *locale.Collator
}

// Modifier returns the field's type modifier, or -1.
func (f Field) Modifier() int32 { return f.modifier - 1 }

// WithModifier returns the field with a type modifier, which may be -1.
func (f Field) WithModifier(typmod int32) Field {
	f.modifier = typmod + 1
	return f
}

// ParseRecord reads the text of a record whose fields are known.
func ParseRecord(s *Style, text string, fields []Field) (_ Value, err error) {
	malformed := func(detail string) (Value, error) {
		return Null, pgerr.New(pgerr.InvalidTextRepresentation, `malformed record literal: "%s"`, text).WithDetail("%s", detail)
	}
	rest, opened := strings.CutPrefix(strings.TrimLeft(text, spaces), "(")
	if !opened {
		return malformed("Missing left parenthesis.")
	}
	values := make([]Value, len(fields))
	for i, f := range fields {
		if i > 0 {
			if !strings.HasPrefix(rest, ",") {
				return malformed("Too few columns.")
			}
			rest = rest[1:]
		}
		field, length := unquoteField(rest, ",)")
		if length >= len(rest) {
			return malformed("Unexpected end of input.")
		}
		rest = rest[length:]
		if length == 0 {
			err = f.Type.Check(s, Null)
		} else {
			values[i], err = f.Type.ParseTypmod(s, field, f.Modifier(), false)
		}
		if err != nil {
			return Null, err
		}
	}
	after, closed := strings.CutPrefix(rest, ")")
	if !closed {
		return malformed("Too many columns.")
	}
	if strings.TrimLeft(after, spaces) != "" {
		return malformed("Junk after right parenthesis.")
	}
	return NewRecord(&Record{Fields: fields, Values: values}), nil
}

// unquoteField reads up to the first of the characters in ends that is not quoted.
func unquoteField(text, ends string) (field string, length int) {
	var out []byte
	for quoted := false; length < len(text); length++ {
		switch c := text[length]; {
		case !quoted && strings.IndexByte(ends, c) >= 0:
			return string(out), length
		case c == '\\' && length+1 < len(text), quoted && strings.HasPrefix(text[length:], `""`):
			length++
			out = append(out, text[length])
		case c == '"':
			quoted = !quoted
		default:
			out = append(out, c)
		}
	}
	return string(out), length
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

// maxQuotes bounds the characters that need escaping in one field of a record.
const maxQuotes = 16 << 20

func printRecord(_ *Type, s *Style, buf []byte, v Value) []byte {
	r := v.Record()
	buf = append(buf, '(')
	for i, field := range r.Values {
		if i > 0 {
			buf = append(buf, ',')
		}
		buf = appendField(r.Fields[i].Type, s, buf, field, `(),"\`+spaces)
	}
	return append(buf, ')')
}

// appendField prints a field of a record or a bound of a range, in quotes if it has a special character. NULL prints as nothing.
func appendField(t *Type, s *Style, buf []byte, v Value, special string) []byte {
	if v.IsNull() {
		return buf
	}
	start := len(buf)
	buf = t.AppendText(s, buf, v)
	text := buf[start:]
	if len(text) > 0 && !bytes.ContainsAny(text, special) {
		return buf
	}
	// Each level of nesting doubles the quotes, so a small value can print as a huge one.
	if len(text) > maxQuotes && bytes.Count(text, []byte(`"`))+bytes.Count(text, []byte(`\`)) > maxQuotes {
		panic(CheckSize(MaxValueSize + 1))
	}
	return appendQuoted(buf[:start], string(text), true)
}

func sendRecord(_ *Type, s *Style, buf []byte, v Value) []byte {
	r := v.Record()
	buf = appendUint32s(buf, uint32(len(r.Values)))
	for i, f := range r.Fields {
		buf = appendUint32s(buf, f.Type.OID)
		buf = appendLengthAndBinary(f.Type, s, buf, r.Values[i])
	}
	return buf
}
