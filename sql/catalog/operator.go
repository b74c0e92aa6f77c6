package catalog

import (
	"encoding/binary"
	"slices"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// Operator is a user's operator. No index or hash join serves it.
type Operator struct {
	Header
	// Operands has one type for a prefix operator, and otherwise two.
	Operands []OID    `json:"operands"`
	Result   OID      `json:"result"`
	Func     *FuncRef `json:"func"`
}

// UniqueName returns what no other operator may hold: the symbol, a NUL, and the types of the operands.
func (o *Operator) UniqueName() Name {
	name := []byte(o.Name + "\x00")
	for _, oid := range o.Operands {
		name = binary.BigEndian.AppendUint32(name, oid)
	}
	return Name{o.Parent, OperatorNames, string(name)}
}

func (o *Operator) references() []OID {
	return slices.DeleteFunc(slices.Concat(o.Operands, []OID{o.Result}, o.Func.references()), IsPinned)
}

// Needs reports whether the operator depends on an object.
func (o *Operator) Needs(use Use) bool {
	return use.Attnum == 0 && slices.Contains(o.references(), use.OID)
}

// Operator returns the user's operator with the given OID, or nil.
func (s *Snapshot) Operator(oid OID) *Operator {
	o, _ := s.Object(oid).(*Operator)
	return o
}

// Operators returns the users' operators that a symbol may stand for, in the order of the search path if schema is empty.
func (p *Path) Operators(schema, symbol string) (found []*Operator) {
	if p.internal {
		return nil
	}
	for _, parent := range p.schemasOfCode(schema) {
		found = append(found, withPrefix[*Operator](p.Snapshot, Name{parent, OperatorNames, symbol + "\x00"})...)
	}
	return found
}

// FuncOfOperator returns an operator as a function for plans to call.
func (s *Snapshot) FuncOfOperator(o *Operator) *function.Func {
	var operands []*types.Type
	for _, oid := range o.Operands {
		operands = append(operands, s.Type(oid))
	}
	name := "OPERATOR(" + types.QuoteIdent(s.Schema(o.Parent).Name) + "." + o.Name + ")"
	return s.Referenced(o.Func).Func.As(name, o.OID, operands, s.Type(o.Result))
}

// OperatorIsVisible reports whether the search path finds an operator by its symbol and the types of its operands.
func (p *Path) OperatorIsVisible(o *Operator) bool {
	hasOID := func(t *types.Type, oid OID) bool { return t.OID == oid }
	hides := func(f *function.Func) bool { return slices.EqualFunc(f.Args, o.Operands, hasOID) }
	builtinFirst := slices.Index(p.Searched, PgCatalog) < slices.Index(p.Searched, o.Parent)
	if builtinFirst && slices.ContainsFunc(p.Registry.OperatorsNamed(o.Name), hides) {
		return false
	}
	found := p.Operators("", o.Name)
	i := slices.IndexFunc(found, func(other *Operator) bool { return slices.Equal(other.Operands, o.Operands) })
	return i >= 0 && found[i].OID == o.OID
}

// OperatorSignature returns an operator and the types of its operands, as regoperator prints them.
func (p *Path) OperatorSignature(o *Operator) string {
	left, right := "NONE", p.TypeName(p.Type(o.Operands[len(o.Operands)-1]), -1)
	if len(o.Operands) == 2 {
		left = p.TypeName(p.Type(o.Operands[0]), -1)
	}
	name := o.Name
	if !p.OperatorIsVisible(o) {
		name = types.QuoteIdent(p.Schema(o.Parent).Name) + "." + name
	}
	return name + "(" + left + "," + right + ")"
}
