package function

import (
	"slices"

	"github.com/txdb/txdb/sql/fulltext"
	"github.com/txdb/txdb/sql/types"
)

// Extension is a bundle of types, functions, operators and casts that CREATE EXTENSION makes visible in one database.
//
// Its Registry has tables of names of its own, so the built-in names resolve as if it did not exist. What is found by
// OID or by signature, and casts, it shares with the built-in registry: those are reached only through its names.
type Extension struct {
	*Registry
	Name, Version, Comment string
	// Dictionary is the text search dictionary that it brings, or nil.
	Dictionary *fulltext.Dictionary
	// Views holds calls of its functions. CREATE EXTENSION makes a view of each, under the function's name.
	Views []string
	// Unbuilt names the functions of PostgreSQL's extension that this one lacks.
	Unbuilt []string
}

// AddExtension adds an extension with the given types and their arrays, for the caller to fill.
func (r *Registry) AddExtension(name, version, comment string, ts ...*types.Type) *Extension {
	own := NewRegistry()
	own.builtin = r
	own.extension = name
	own.typesByOID = r.typesByOID
	own.casts = r.casts
	own.bySignature = r.bySignature
	own.subscripts = r.subscripts
	for _, t := range ts {
		own.AddTypes(t, t.Array)
	}
	e := &Extension{Registry: own, Name: name, Version: version, Comment: comment}
	r.extensions = append(r.extensions, e)
	return e
}

// Extensions returns every extension that can be installed.
func (r *Registry) Extensions() []*Extension { return r.extensions }

// Extension returns the extension of a name, or nil.
func (r *Registry) Extension(name string) *Extension {
	if i := slices.IndexFunc(r.extensions, func(e *Extension) bool { return e.Name == name }); i >= 0 {
		return r.extensions[i]
	}
	return nil
}

// Dictionary returns the text search dictionary with an OID, built in or of any extension, or nil.
func (r *Registry) Dictionary(oid uint32) *fulltext.Dictionary {
	for _, e := range r.extensions {
		if e.Dictionary != nil && e.Dictionary.OID == oid {
			return e.Dictionary
		}
	}
	return fulltext.DictionaryWithOID(oid)
}

// BodyOf returns what a built-in function or operator computes, to declare under another signature.
// It panics if there is none with exactly these arguments.
func (e *Extension) BodyOf(name string, args ...*types.Type) Func {
	for _, f := range slices.Concat(e.builtin.Overloads(name), e.builtin.OperatorsNamed(name)) {
		if slices.Equal(f.Args, args) {
			return Func{Eval: f.Eval, Rows: f.Rows, NewAggregate: f.NewAggregate, estimateResult: f.estimateResult}
		}
	}
	panic("no built-in overload of " + name)
}

// Subscripts are the functions behind value[subscript], for a type that takes one subscript and is no array.
type Subscripts struct {
	// Fetch takes the value and the subscript. Assign takes the new element too, and returns the new value.
	Fetch, Assign *Func
}

// AssignSubscript is the name of each Subscripts.Assign. No query can call it.
const AssignSubscript = "subscript_assign"

// FetchSubscript is the name of a Subscripts.Fetch that is no operator.
const FetchSubscript = "subscript_fetch"

// AddSubscripts lets a type be subscripted. fetch is one of its operators or is named FetchSubscript, and assign is called on NULL too.
func (r *Registry) AddSubscripts(fetch *Func, assign Eval) {
	if fetch.Name == FetchSubscript {
		r.identify("subscript", fetch)
	}
	t := fetch.Args[0]
	r.subscripts[t] = &Subscripts{Fetch: fetch, Assign: &Func{
		Name: AssignSubscript, Args: []*types.Type{t, fetch.Args[1], fetch.Result}, Result: t, CalledOnNull: true, Eval: assign,
	}}
}

// SubscriptsOf returns nil unless AddSubscripts was called for the type.
func (r *Registry) SubscriptsOf(t *types.Type) *Subscripts { return r.subscripts[t] }
