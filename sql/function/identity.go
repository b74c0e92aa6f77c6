package function

import (
	"fmt"
	"slices"
	"strings"
)

// identity names a registered function in a way that holds across processes and builds.
type identity struct {
	signature string
	// of tells the registered function from a modified copy, which must not pass for it.
	of *Func
}

// identify gives f its signature. That includes the version of the rules that f
// follows, so a build with another version does not find it.
func (r *Registry) identify(kind string, f *Func) {
	signature := fmt.Sprint(kind, " ", f.Name, " ", f.Result.OID)
	for _, arg := range f.Args {
		signature += fmt.Sprint(" ", arg.OID)
	}
	if f.Extension != "" {
		signature += " of " + f.Extension
	}
	if f.Follows != "" {
		signature += fmt.Sprint(" ", f.Follows, " ", currentVersions[f.Follows])
	}
	if r.bySignature[signature] == nil {
		r.bySignature[signature] = f
		f.identity = identity{signature, f}
	}
}

// Signature returns the name by which another process finds f, or "" if f is not in a registry.
func (f *Func) Signature() string {
	if f.identity.of != f {
		return ""
	}
	return f.identity.signature
}

// BySignature returns nil if this build has no such function.
func (r *Registry) BySignature(signature string) *Func { return r.bySignature[signature] }

// SortedBySignature returns functions in an order that is the same in every process, to number them by.
func SortedBySignature(fs []*Func) []*Func {
	return slices.SortedStableFunc(slices.Values(fs), func(a, b *Func) int { return strings.Compare(a.Signature(), b.Signature()) })
}
