package registry

import (
	"slices"
	"testing"
)

// A second function with the signature of another could never be called, and is a mistake.
func TestSignaturesAreDistinct(t *testing.T) {
	r := Build()
	all := slices.Concat(r.Operators(), r.Functions())
	for _, e := range r.Extensions() {
		all = slices.Concat(all, e.Operators(), e.Functions())
	}
	for _, f := range all {
		if r.BySignature(f.Signature()) != f {
			t.Errorf("%s%v is declared twice", f.Name, f.Args)
		}
	}
}

// The nodes of a cluster each build their own registry, and a client may get an OID from any of them.
func TestProcedureOIDsAreRepeatable(t *testing.T) {
	first, second := Build(), Build()
	for i, p := range first.Procedures() {
		if other := second.Procedures()[i]; p.Name != other.Name || p.Func != nil && p.Func.Signature() != other.Func.Signature() {
			t.Fatalf("OID %d is %s in one registry and %s in another", p.OID, p.Name, other.Name)
		}
	}
}
