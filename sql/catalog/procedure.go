package catalog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// Procedure is a compiled-in function with an OID, for pg_proc and regproc. Func is nil
// for one that pg_type names but that cannot be called.
type Procedure struct {
	OID  OID
	Name string
	Func *function.Func
}

const (
	arrayIn OID = 750
	// ArraySubscriptHandler is the procedure that marks true arrays in pg_type.
	ArraySubscriptHandler OID = 6179
	// firstProcedureOID starts the numbering, which may differ between releases.
	firstProcedureOID OID = 6500
)

// procedureIndex numbers the functions of a registry.
type procedureIndex struct {
	all    []Procedure // in order of OID
	byName map[string][]Procedure
}

func (x *procedureIndex) add(oid OID, name string, f *function.Func) {
	p := Procedure{oid, name, f}
	x.all = append(x.all, p)
	x.byName[name] = append(x.byName[name], p)
}

func (x *procedureIndex) nextOID() OID { return firstProcedureOID + OID(len(x.all)) }

func (r *Registry) numberProcedures() *procedureIndex {
	x := &procedureIndex{byName: map[string][]Procedure{}}
	x.add(arrayIn, "array_in", nil)
	x.add(ArraySubscriptHandler, "array_subscript_handler", nil)
	anyEnum := types.NewEnum(0, 0, "", nil)
	for _, t := range append(slices.Clip(r.Types()), anyEnum) {
		for _, name := range ioFunctionNames(t) {
			if x.byName[name] == nil {
				x.add(x.nextOID(), name, nil)
			}
		}
	}
	for _, f := range function.SortedBySignature(r.Functions()) {
		x.add(x.nextOID(), f.Name, f)
	}
	return x
}

// Procedures returns every procedure, in order of OID.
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
	for i, name := range ioFunctionNames(t) {
		oids[i] = r.ProceduresNamed(name)[0].OID
	}
	return oids
}

func ioFunctionNames(t *types.Type) [4]string {
	stem := t.Name
	switch {
	case t.Category == types.CategoryEnum:
		stem = "enum_"
	case t.Elem != nil && t.Elem.Array == t:
		stem = "array_"
	case strings.ContainsRune("DITP", rune(t.Category)),
		slices.Contains([]*types.Type{types.JSON, types.JSONB, types.JSONPath, types.NodeTree, types.Numeric, types.UUID}, t):
		stem += "_"
	}
	return [4]string{stem + "in", stem + "out", stem + "recv", stem + "send"}
}
