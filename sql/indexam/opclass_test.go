package indexam

import (
	"testing"

	"github.com/txdb/txdb/sql/types"
)

func TestClassesAreUnambiguous(t *testing.T) {
	const firstUserOID = 16384
	seen := map[any]bool{}
	for _, c := range Opclasses {
		keys := []any{c.OID, [2]string{c.Method, c.Name}}
		if c.Default {
			keys = append(keys, [3]string{c.Method, c.Input, "default"})
		}
		for _, key := range keys {
			if seen[key] {
				t.Errorf("%s of %s repeats %v", c.Name, c.Method, key)
			}
			seen[key] = true
		}
		if c.OID >= firstUserOID || MethodNamed(c.Method) == nil {
			t.Errorf("%s of %s has the OID %d, or no method", c.Name, c.Method, c.OID)
		}
	}
}

func TestDefaultClasses(t *testing.T) {
	for _, test := range []struct {
		method string
		t      *types.Type
		want   string
	}{
		{Btree, types.Varchar, "text_ops"}, {Btree, types.CIDR, "inet_ops"}, {Btree, types.Citext, "citext_ops"}, {Btree, types.JSON, ""},
		{"gin", types.Varchar, "varchar_ops"}, {"gin", types.Ltree.Array, "array_ops"}, {"gin", types.JSONB, "jsonb_ops"},
		{"gist", types.Ltree.Array, "gist__ltree_ops"}, {"gist", types.Int4.Array, ""}, {"brin", types.Inet, "inet_inclusion_ops"},
	} {
		var got string
		if c := Resolve(test.method, "", test.t); c != nil {
			got = c.Name
		}
		if got != test.want {
			t.Errorf("%s on %s: got %q, want %q", test.method, test.t, got, test.want)
		}
	}
}
