package types

// DomainChecker tests values against the constraints that domains have now.
type DomainChecker interface {
	CheckDomain(domain *Type, v Value) error
}

// NewDomain returns a domain and its array type. Its values are those of base.
func NewDomain(oid, arrayOID uint32, name string, base *Type, typmod int32) *Type {
	if base.Base != nil {
		base, typmod = base.Base, base.BaseTypmod
	}
	t := &Type{
		OID: oid, Name: name, Category: base.Category, Len: base.Len, Base: base, BaseTypmod: typmod,
		sqlName: QuoteIdent(name), ordering: byBase, codec: &domainCodec, holdsComposites: base.holdsComposites,
	}
	t.addArray(arrayOID, &arrayCodec)
	return t
}

// Underlying returns a domain's Base, and any other type as it is.
func (t *Type) Underlying() *Type {
	if t.Base != nil {
		return t.Base
	}
	return t
}

// Check tests a value, which may be NULL, against the constraints of t if that is a domain.
func (t *Type) Check(s *Style, v Value) error {
	if t.Base == nil || s.Domains == nil {
		return nil
	}
	return s.Domains.CheckDomain(t, v)
}

// Constrain makes a value of a domain's Base one of the domain. explicit is as for ApplyTypmod.
func (t *Type) Constrain(s *Style, v Value, explicit bool) (Value, error) {
	v, err := t.Base.ApplyTypmod(v, t.BaseTypmod, explicit)
	if err != nil {
		return Null, err
	}
	return v, t.Check(s, v)
}

var domainCodec = codec{
	parse: func(t *Type, s *Style, text string) (Value, error) {
		v, err := t.Base.ParseTypmod(s, text, t.BaseTypmod, false)
		if err != nil {
			return Null, err
		}
		return v, t.Check(s, v)
	},
	receive: func(t *Type, s *Style, data []byte) (Value, error) {
		v, err := t.Base.ParseBinary(s, data)
		if err != nil {
			return Null, err
		}
		return t.Constrain(s, v, false)
	},
	print: func(t *Type, s *Style, buf []byte, v Value) []byte { return t.Base.AppendText(s, buf, v) },
	send:  func(t *Type, s *Style, buf []byte, v Value) []byte { return t.Base.AppendBinary(s, buf, v) },
}
