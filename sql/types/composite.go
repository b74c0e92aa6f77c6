package types

import (
	"slices"

	"github.com/txdb/txdb/sql/pgerr"
)

// NewComposite returns a composite type or a relation's row type, and its array type. Its values are records.
func NewComposite(oid, arrayOID uint32, name string, fields []Field) *Type {
	t := &Type{
		OID: oid, Name: name, Category: CategoryComposite, Len: -1, Fields: fields,
		sqlName: QuoteIdent(name), ordering: byFields, codec: &compositeCodec, holdsComposites: true,
	}
	t.hasUnorderedField = slices.ContainsFunc(fields, func(f Field) bool { return !f.Type.Ordered() })
	t.addArray(arrayOID, &arrayCodec)
	return t
}

// IsComposite reports whether t is a composite type. A domain over one is not.
func (t *Type) IsComposite() bool { return t.Category == CategoryComposite && t.Base == nil }

// IsRow reports whether t's values are records: it is record, a composite type or a domain over one.
func (t *Type) IsRow() bool { return t == RecordType || t.Category == CategoryComposite }

// HoldsComposites reports whether t's values have a composite value anywhere in them.
func (t *Type) HoldsComposites() bool { return t.holdsComposites }

var compositeCodec = codec{
	parse:   func(t *Type, s *Style, text string) (Value, error) { return ParseRecord(s, text, t.Fields) },
	print:   printRecord,
	receive: receiveComposite,
	send:    sendRecord,
}

func receiveComposite(t *Type, s *Style, data []byte) (_ Value, err error) {
	if len(data) < 4 {
		return Null, errShortBinary()
	}
	if count := readSigned(data[:4]); count != int64(len(t.Fields)) {
		return Null, pgerr.New(pgerr.DatatypeMismatch, "wrong number of columns: %d, expected %d", count, len(t.Fields))
	}
	data = data[4:]
	values := make([]Value, len(t.Fields))
	for i, f := range t.Fields {
		if len(data) < 4 {
			return Null, errShortBinary()
		}
		if oid := uint32(readSigned(data[:4])); mismatches(oid, f.Type) {
			return Null, pgerr.New(pgerr.DatatypeMismatch, "binary data has type %d instead of expected %d (%s) in record column %d",
				oid, f.Type.OID, f.Type, i+1)
		}
		values[i], data, err = receiveWithLength(f.Type, s, data[4:])
		if err == nil {
			values[i], err = f.Type.ApplyTypmod(values[i], f.Modifier(), false)
		}
		if err != nil {
			return Null, err
		}
	}
	if len(data) > 0 {
		return Null, errBinary()
	}
	return NewRecord(&Record{Fields: t.Fields, Values: values}), nil
}

// Conform returns a record of a composite type with the fields that t has. The record may
// have been made before the type gained or lost some, as one in a variable may.
func (t *Type) Conform(r *Record) (*Record, error) {
	if len(r.Fields) == len(t.Fields) && (len(r.Fields) == 0 || &r.Fields[0] == &t.Fields[0]) {
		return r, nil
	}
	values := make([]Value, len(t.Fields))
	from := 0
	for i, f := range t.Fields {
		for from < len(r.Fields) && r.Fields[from].Number < f.Number {
			from++
		}
		if from == len(r.Fields) || r.Fields[from].Number != f.Number {
			continue
		}
		if r.Fields[from].Type.OID != f.Type.OID {
			return nil, pgerr.New(pgerr.DatatypeMismatch, "attribute %d of type %s has wrong type", f.Number, t)
		}
		values[i] = r.Values[from]
	}
	return &Record{Fields: t.Fields, Values: values}, nil
}

// In a table, a composite value is stored as an array that has each field at the subscript of its Number. So it
// holds no names, and stays right when the type's attributes are added, dropped or renamed. This is a disk format.

// AppendColumn appends the form that v has in a table's column of type t. It raises Conform's error.
func (t *Type) AppendColumn(buf []byte, v Value) []byte {
	if t.holdsComposites {
		v = t.toColumn(v)
	}
	return AppendValue(buf, v)
}

func (t *Type) toColumn(v Value) Value {
	t = t.Underlying()
	if v.IsNull() || !t.holdsComposites {
		return v
	}
	if t.Elem != nil {
		return pgerr.Must(v.Array().Map(func(elem Value) (Value, error) { return t.Elem.toColumn(elem), nil }))
	}
	if t.Family != nil {
		return mapBounds(v, t.Family.Subtype.toColumn)
	}
	record := pgerr.Must(t.Conform(v.Record()))
	var numbered []Value
	for i, f := range t.Fields {
		numbered = append(numbered, make([]Value, f.Number-1-len(numbered))...)
		numbered = append(numbered, f.Type.toColumn(record.Values[i]))
	}
	return ArrayOf(numbered)
}

// FromColumn returns the value that AppendColumn was given, from what DecodeValue has read.
func (t *Type) FromColumn(v Value) Value {
	t = t.Underlying()
	if v.IsNull() || !t.holdsComposites {
		return v
	}
	if t.Elem != nil {
		return pgerr.Must(v.Array().Map(func(elem Value) (Value, error) { return t.Elem.FromColumn(elem), nil }))
	}
	if t.Family != nil {
		return mapBounds(v, t.Family.Subtype.FromColumn)
	}
	numbered := v.Array().Elems
	values := make([]Value, len(t.Fields))
	for i, f := range t.Fields {
		if f.Number <= len(numbered) {
			values[i] = f.Type.FromColumn(numbered[f.Number-1])
		}
	}
	return NewRecord(&Record{Fields: t.Fields, Values: values})
}
