package types

import (
	"cmp"
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/locale"
)

// Collation returns the collation that the type's values have unless something gives them another, or nil if they have none.
func (t *Type) Collation() *locale.Collation {
	switch {
	case t.Base != nil:
		return cmp.Or(t.collation, t.Base.Collation())
	case t.Elem != nil:
		return t.Elem.Collation()
	case t == Name:
		return locale.CollationC
	case t.Category == CategoryString || t == NodeTree:
		return locale.Default
	}
	return nil
}

// SetCollation gives a new domain its collation.
func (t *Type) SetCollation(c *locale.Collation) { t.collation = c }

// HasCollator reports whether some part of t's values is ordered by a collator that the type itself fixes.
func (t *Type) HasCollator() bool {
	t = t.Underlying()
	if t.Elem != nil {
		return t.Elem.HasCollator()
	}
	if t.Family != nil {
		return t.Family.collator != nil || t.Family.Subtype.HasCollator()
	}
	return slices.ContainsFunc(t.Fields, func(f Field) bool { return f.Collator != nil || f.Type.HasCollator() })
}

// Collated returns a variant of t whose strings are in the order of c, or t itself if c orders by code point.
// A variant is only for comparing values: it is never the type of an expression.
func (t *Type) Collated(c *locale.Collator) *Type {
	if c.Ordering() == nil {
		return t
	}
	t = t.Underlying()
	variant := *t
	switch t.ordering {
	case byElements:
		variant.Elem = t.Elem.Collated(c)
	case byBytes, byTrimmedBytes, byLoweredBytes:
		variant.ordering = byCollator
		variant.collator = c
	}
	return &variant
}

// significant returns the part of a string that a collator compares.
func (t *Type) significant(v Value) string {
	switch t.OID {
	case Bpchar.OID:
		return strings.TrimRight(v.Str(), " ")
	case Citext.OID:
		return lowered(v.Str())
	}
	return v.Str()
}

// appendCollatedPayload is appendPayload in the order of c. A string has its sort key and
// then, if c is deterministic, itself. This is a disk format.
func (t *Type) appendCollatedPayload(buf []byte, v Value, c *locale.Collator) []byte {
	switch t.ordering {
	case byBase:
		return t.Base.appendCollatedPayload(buf, v, c)
	case byElements:
		for _, elem := range v.Array().Elems {
			buf = t.Elem.AppendKey(buf, elem, KeyOrder{Collator: c})
		}
		return appendShapeKey(append(buf, keyEnd), v.Array())
	case byBytes, byTrimmedBytes, byLoweredBytes, byCollator:
		s := t.significant(v)
		var scratch [256]byte
		buf = appendBytesKey(buf, unsafeString(c.AppendKey(scratch[:0], s)))
		if c.Equality() != nil {
			return buf
		}
		return appendBytesKey(buf, s)
	}
	return t.appendPayload(buf, v)
}
