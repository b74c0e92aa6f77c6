package extension

import (
	"slices"
	"testing"

	"github.com/txdb/txdb/sql/builtins"
	"github.com/txdb/txdb/sql/function"
)

func newRegistry() *function.Registry {
	r := function.NewRegistry()
	builtins.Register(r)
	Register(r)
	return r
}

func TestMembersStayOutOfTheBuiltinNames(t *testing.T) {
	r := newRegistry()
	for _, f := range slices.Concat(r.Functions(), r.Operators()) {
		for _, arg := range f.Args {
			if f.Extension != "" || arg.Extension != "" {
				t.Errorf("%s%v is built in", f.Name, f.Args)
			}
		}
	}
	for _, e := range r.Extensions() {
		for _, member := range e.Types() {
			if r.TypeByName(member.Name) != nil || member.Extension != e.Name {
				t.Errorf("type %s does not belong to %s alone", member, e.Name)
			}
		}
	}
}

// The binder gives an extension's function just the arguments that were written.
func TestFunctionsHaveFixedArguments(t *testing.T) {
	for _, e := range newRegistry().Extensions() {
		for _, f := range e.Functions() {
			if f.Variadic || f.Defaults != nil || slices.Contains(e.Unbuilt, f.Name) {
				t.Errorf("%s%v of %s cannot be called as declared", f.Name, f.Args, e.Name)
			}
		}
	}
}

// These are on disk.
func TestTypesKeepTheirOIDs(t *testing.T) {
	r := newRegistry()
	for i, name := range []string{"citext", "hstore", "ltree", "lquery", "ltxtquery"} {
		oid := uint32(15000 + 2*i)
		if r.TypeByOID(oid).Name != name || r.TypeByOID(oid+1).Name != "_"+name {
			t.Errorf("%s has moved from %d", name, oid)
		}
	}
}
