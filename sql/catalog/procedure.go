package catalog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// Procedure is a compiled-in function or operator with an OID, for pg_proc and regproc. Func is nil
// for one that pg_type names but that cannot be called.
type Procedure struct {
	OID  OID
	Name string
	Func *function.Func
	// Extension names the extension that it belongs to, if any.
	Extension string
}

const (
	arrayIn OID = 750
	// ArraySubscriptHandler is the procedure that marks true arrays in pg_type.
	ArraySubscriptHandler OID = 6179
	// RawArraySubscriptHandler marks the types of a fixed size that have elements, such as point.
	RawArraySubscriptHandler OID = 6180
	// These start numberings that may differ between releases.
	firstProcedureOID OID = 6500
	firstOperatorOID  OID = 10100
)

// procedureIndex numbers the functions of a registry.
type procedureIndex struct {
	all    []Procedure // in order of OID
	byName map[string][]Procedure
	// operators is in order of OID too.
	operators []Procedure
}

func (x *procedureIndex) add(p Procedure) {
	x.all = append(x.all, p)
	x.byName[p.Name] = append(x.byName[p.Name], p)
}

func (x *procedureIndex) nextOID() OID { return firstProcedureOID + OID(len(x.all)) }

func (r *Registry) numberProcedures() *procedureIndex {
	x := &procedureIndex{byName: map[string][]Procedure{}}
	for _, f := range r.Overloads("array_in") {
		x.add(Procedure{OID: arrayIn, Name: f.Name, Func: f})
	}
	x.add(Procedure{OID: ArraySubscriptHandler, Name: "array_subscript_handler"})
	x.add(Procedure{OID: RawArraySubscriptHandler, Name: "raw_array_subscript_handler"})
	x.number(r.Registry)
	for _, e := range r.Extensions() {
		x.number(e.Registry)
	}
	return x
}

// number adds the functions and operators of a registry.
func (x *procedureIndex) number(r *function.Registry) {
	for _, f := range function.SortedBySignature(r.Functions()) {
		if f != x.all[0].Func { // array_in has its number already
			x.add(Procedure{x.nextOID(), f.Name, f, f.Extension})
		}
	}
	for _, f := range function.SortedBySignature(r.Operators()) {
		x.operators = append(x.operators, Procedure{firstOperatorOID + OID(len(x.operators)), f.Name, f, f.Extension})
	}
}

// NumberedOperators returns every operator, those of all extensions too, in order of OID.
func (r *Registry) NumberedOperators() []Procedure { return r.procedures().operators }

// Installed returns those of some procedures that are built in or belong to one of the database's extensions.
func (p *Path) Installed(procedures []Procedure) []Procedure {
	return slices.DeleteFunc(slices.Clone(procedures), func(f Procedure) bool { return p.SchemaOf(f.Extension) == 0 })
}

// Procedure returns the database's compiled-in function with an OID, or nil.
func (p *Path) Procedure(oid OID) *Procedure {
	if f := p.Registry.ProcedureByOID(oid); f != nil && p.SchemaOf(f.Extension) != 0 {
		return f
	}
	return nil
}

// Reachable returns those of some procedures that are in a schema. An empty schema means the search path.
func (p *Path) Reachable(schema string, procedures []Procedure) []Procedure {
	return slices.DeleteFunc(p.Installed(procedures), func(f Procedure) bool {
		if schema != "" {
			return p.SchemaOf(f.Extension) != p.FindSchema(schema)
		}
		return !p.Sees(f.Extension) || f.Func != nil && !p.FuncIsVisible(f.Func)
	})
}

// Procedures returns every function, those of all extensions too, in order of OID.
func (r *Registry) Procedures() []Procedure { return r.procedures().all }

// ProceduresNamed returns the overloads of a name.
func (r *Registry) ProceduresNamed(name string) []Procedure { return r.procedures().byName[name] }

// ProcedureByOID returns a procedure, or nil.
func (r *Registry) ProcedureByOID(oid OID) *Procedure {
	all := r.Procedures()
	if i, found := slices.BinarySearchFunc(all, oid, func(p Procedure, oid OID) int { return cmp.Compare(p.OID, oid) }); found {
		return &all[i]
	}
	return nil
}

// IOFunctions returns a type's input, output, receive and send procedures, by
// whose names drivers tell kinds of type apart.
func (r *Registry) IOFunctions(t *types.Type) (oids [4]OID) {
	for i, name := range IOFunctionNames(t) {
		oids[i] = r.ProceduresNamed(name)[0].OID
	}
	return oids
}

// IOFunctionNames returns the names of the IOFunctions.
func IOFunctionNames(t *types.Type) [4]string {
	stem := t.Name
	switch {
	case t.Base != nil:
		base := IOFunctionNames(t.Base)
		return [4]string{"domain_in", base[1], "domain_recv", base[3]}
	case t.IsComposite():
		stem = "record_"
	case t.IsRange():
		stem = "range_"
	case t.IsMultirange():
		stem = "multirange_"
	case t.Category == types.CategoryEnum:
		stem = "enum_"
	case t == types.Polygon:
		stem = "poly_"
	case t == types.Money:
		stem = "cash_"
	case t == types.Ltxtquery:
		stem = "ltxtq_"
	case t.Elem != nil && t.Elem.Array == t:
		stem = "array_"
	case strings.ContainsRune("DGITPV", rune(t.Category)), t == types.Macaddr, t == types.Macaddr8, t.Extension != "" && t != types.Citext,
		slices.Contains([]*types.Type{types.JSON, types.JSONB, types.JSONPath, types.NodeTree, types.Numeric, types.UUID}, t):
		stem += "_"
	}
	return [4]string{stem + "in", stem + "out", stem + "recv", stem + "send"}
}
