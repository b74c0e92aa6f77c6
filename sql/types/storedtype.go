package types

import "github.com/txdb/txdb/sql/locale"

// A record that is spilled to disk carries the types of its fields, since reading it back has no catalog to ask.
// Nothing lasting holds this form.

// The ways in which a type is written. Each but the first is followed by what its comment lists.
const (
	builtinForm    = iota // the OID
	arrayForm             // the element type
	enumForm              // the header, and each label
	domainForm            // the header, the base type and its modifier
	compositeForm         // the header; its values carry their own fields
	rangeForm             // the header, the subtype and the collator
	multirangeForm        // the same
)

func appendType(buf []byte, t *Type) []byte {
	header := func(form int64) []byte {
		return appendCounted(appendInts(buf, form, int64(t.OID), int64(t.Array.OID)), t.Name)
	}
	switch {
	case ByOID(t.OID) != nil:
		return appendInts(buf, builtinForm, int64(t.OID))
	case t.Elem != nil:
		return appendType(appendInts(buf, arrayForm), t.Elem)
	case t.Base != nil:
		return appendInts(appendType(header(domainForm), t.Base), int64(t.BaseTypmod))
	case t.IsRange():
		return appendInts(appendType(header(rangeForm), t.Family.Subtype), t.Family.collator.ID())
	case t.IsMultirange():
		return appendInts(appendType(header(multirangeForm), t.Family.Subtype), t.Family.collator.ID())
	case t.IsComposite():
		return header(compositeForm)
	}
	buf = appendInts(header(enumForm), int64(len(t.Labels)))
	for _, l := range t.Labels {
		buf = appendInts(buf, int64(l.OID))
		buf = appendCounted(buf, l.Label)
		buf = AppendValue(buf, NewFloat(l.Order))
	}
	return buf
}

func (d *decoder) fieldType() *Type {
	form := d.int()
	switch form {
	case builtinForm:
		return ByOID(uint32(d.int()))
	case arrayForm:
		return d.fieldType().Array
	}
	oid := uint32(d.int())
	arrayOID := uint32(d.int())
	name := string(d.counted())
	switch form {
	case domainForm:
		base := d.fieldType()
		return NewDomain(oid, arrayOID, name, base, int32(d.int()))
	case rangeForm, multirangeForm:
		id := TypeID{oid, arrayOID, name}
		family := NewRangeFamily(id, id, d.fieldType(), locale.CollatorWithID(d.int()))
		if form == rangeForm {
			return family.Range
		}
		return family.Multirange
	case compositeForm:
		return NewComposite(oid, arrayOID, name, nil)
	}
	labels := make([]EnumLabel, d.int())
	for i := range labels {
		labels[i] = EnumLabel{OID: uint32(d.int()), Label: string(d.counted()), Order: d.value().Float()}
	}
	return NewEnum(oid, arrayOID, name, labels)
}
