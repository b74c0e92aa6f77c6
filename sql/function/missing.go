package function

import (
	_ "embed"
	"strings"
	"sync"
)

// postgresFunctions has the name of each function in PostgreSQL 18's pg_proc.
//
//go:embed postgres_functions.txt
var postgresFunctions string

var isPostgresFunction = sync.OnceValue(func() map[string]bool {
	names := map[string]bool{}
	for name := range strings.FieldsSeq(postgresFunctions) {
		names[name] = true
	}
	return names
})

// lacks reports whether PostgreSQL has functions of a name and the registry has none.
func (r *Registry) lacks(name string) bool {
	return r.Overloads(name) == nil && isPostgresFunction()[name]
}
