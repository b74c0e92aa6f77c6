package builtins

import (
	"fmt"
	"sync"
)

// signatures names each function, operator and declared cast in a way that holds across builds.
// The name includes the version of the rules that a function follows, so a build with another one lacks it.
var signatures = sync.OnceValues(func() (map[*Func]string, map[string]*Func) {
	names, funcs := map[*Func]string{}, map[string]*Func{}
	add := func(kind string, f *Func) {
		name := fmt.Sprint(kind, " ", f.Name, " ", f.Result.OID)
		for _, arg := range f.Args {
			name += fmt.Sprint(" ", arg.OID)
		}
		if f.Follows != "" {
			name += fmt.Sprint(" ", f.Follows, " ", currentVersions[f.Follows])
		}
		if funcs[name] == nil {
			names[f], funcs[name] = name, f
		}
	}
	for kind, t := range map[string]*table{"function": functions, "operator": operators} {
		for _, overloads := range t.byName {
			for _, f := range overloads {
				add(kind, f)
				if f.Localized() {
					add(kind, f.inUnicode)
				}
			}
		}
	}
	for _, c := range casts {
		if c.fn != nil {
			add("cast", c.fn)
		}
	}
	return names, funcs
})

// Signature returns the name by which another process finds f, or "" if it was made for one statement.
func (f *Func) Signature() string {
	names, _ := signatures()
	return names[f]
}

// BySignature returns nil if this build has no such function.
func BySignature(signature string) *Func {
	_, funcs := signatures()
	return funcs[signature]
}
