package catalog

import (
	"slices"
	"strings"
	"sync"

	"github.com/txdb/txdb/sql/builtins"
	"github.com/txdb/txdb/sql/types"
)

// Procedure is a function with an OID, for pg_proc and regproc. Func is nil
// for one that pg_type names but that cannot be called.
type Procedure struct {
	OID  OID
	Name string
	Func *builtins.Func
}

// ArraySubscriptHandler is the procedure that marks true arrays in pg_type.
const ArraySubscriptHandler OID = 6179

// firstProcedureOID starts the numbering, which may differ between releases.
const firstProcedureOID OID = 6500

// Procedures returns every procedure, in order of OID. It must not be called from init.
var Procedures = sync.OnceValue(func() []Procedure {
	all := []Procedure{{OID: 750, Name: "array_in"}, {OID: ArraySubscriptHandler, Name: "array_subscript_handler"}}
	add := func(name string, f *builtins.Func) {
		all = append(all, Procedure{firstProcedureOID + OID(len(all)), name, f})
	}
	for _, t := range append(slices.Clip(types.All()), types.NewEnum(0, 0, "", nil)) {
		for _, name := range conversionNames(t) {
			if !slices.ContainsFunc(all, func(p Procedure) bool { return p.Name == name }) {
				add(name, nil)
			}
		}
	}
	for _, f := range builtins.Functions() {
		add(f.Name, f)
	}
	return all
})

var proceduresByName = sync.OnceValue(func() map[string][]Procedure {
	byName := map[string][]Procedure{}
	for _, p := range Procedures() {
		byName[p.Name] = append(byName[p.Name], p)
	}
	return byName
})

// ProceduresNamed returns the overloads of a name.
func ProceduresNamed(name string) []Procedure { return proceduresByName()[name] }

// ProcedureByOID returns a procedure, or nil.
func ProcedureByOID(oid OID) *Procedure {
	all := Procedures()
	if i, found := slices.BinarySearchFunc(all, oid, func(p Procedure, oid OID) int { return int(p.OID) - int(oid) }); found {
		return &all[i]
	}
	return nil
}

// Conversions returns a type's input, output, receive and send procedures, by
// whose names drivers tell kinds of type apart.
func Conversions(t *types.Type) (oids [4]OID) {
	for i, name := range conversionNames(t) {
		oids[i] = ProceduresNamed(name)[0].OID
	}
	return oids
}

func conversionNames(t *types.Type) [4]string {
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
