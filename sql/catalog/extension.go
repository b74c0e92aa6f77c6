package catalog

import (
	"slices"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// firstExtensionOID starts the fixed OIDs of what extensions hold.
const firstExtensionOID OID = 15000

// IsPinned reports whether an OID is that of something which cannot be dropped, so that no dependency on it is recorded.
func IsPinned(oid OID) bool { return oid < firstExtensionOID }

// Extension says that a database, its Parent, has installed the function.Extension of the same name.
// The members have no descriptors. They are in Schema, which may be pg_catalog.
//
// A column or a parameter depends on a member type by the type's OID, which all databases share.
// A Source depends on the Extension itself.
type Extension struct {
	Header
	Schema  OID    `json:"schema"`
	Version string `json:"version"`
}

// PLpgSQL is the extension that every database has. It is not stored, and has no members in a registry.
var PLpgSQL = &Extension{
	Header: Header{OID: 13002, Name: LanguagePLpgSQL, Owner: Superuser, Comment: "PL/pgSQL procedural language"},
	Schema: PgCatalog, Version: "1.0",
}

// Members returns what an extension other than PLpgSQL holds.
func (s *Snapshot) Members(e *Extension) *function.Extension { return s.Registry.Extension(e.Name) }

// MemberNames returns the names that an extension's types and functions take in its schema.
func (s *Snapshot) MemberNames(e *Extension) (names []Name) {
	for _, t := range s.Members(e).Types() {
		names = append(names, Name{e.Schema, TypeNames, t.Name})
	}
	for _, f := range s.Members(e).Functions() {
		r := Routine{Header: Header{Parent: e.Schema, Name: f.Name}}
		for _, t := range f.Args {
			r.Params = append(r.Params, Param{Mode: In, Type: t.OID})
		}
		names = append(names, r.UniqueName())
	}
	return names
}

// Extension returns the database's extension of a name, or nil.
func (p *Path) Extension(name string) *Extension {
	if name == PLpgSQL.Name {
		return PLpgSQL
	}
	if i := slices.IndexFunc(p.Extensions, func(e *Extension) bool { return e.Name == name }); i >= 0 {
		return p.Extensions[i]
	}
	return nil
}

// ExtensionsIn returns the extensions whose members a name may stand for. An empty schema means the search path.
func (p *Path) ExtensionsIn(schema string) (found []*Extension) {
	for _, e := range p.Extensions {
		if schema == "" && (p.internal || slices.Contains(p.Searched, e.Schema)) || schema != "" && p.FindSchema(schema) == e.Schema {
			found = append(found, e)
		}
	}
	return found
}

// SchemaOf returns the schema of what is compiled in, given its Extension field. That is zero if the database lacks the extension.
func (p *Path) SchemaOf(extension string) OID {
	if extension == "" {
		return PgCatalog
	}
	if e := p.Extension(extension); e != nil {
		return e.Schema
	}
	return 0
}

// Sees reports whether the search path has the schema of what is compiled in, given its Extension field.
func (p *Path) Sees(extension string) bool { return slices.Contains(p.Searched, p.SchemaOf(extension)) }

// compiledType returns the type of a name that is compiled in and belongs to a schema, or nil.
func (p *Path) compiledType(schema OID, name string) *types.Type {
	if schema == PgCatalog {
		if t := p.Registry.TypeByName(name); t != nil {
			return t
		}
	}
	for _, e := range p.Extensions {
		if e.Schema != schema {
			continue
		}
		if t := p.Members(e).TypeByName(name); t != nil {
			return t
		}
	}
	return nil
}

// memberTypeName is TypeName for a type of an extension.
func (p *Path) memberTypeName(t *types.Type) string {
	if t.Elem != nil {
		return p.memberTypeName(t.Elem) + "[]"
	}
	if schema := p.SchemaOf(t.Extension); schema != 0 && p.Lookup(TypeNames, "", t.Name) != t.OID {
		return p.Qualified(schema, t.Name)
	}
	return types.QuoteIdent(t.Name)
}

// FuncIsVisible reports whether the search path finds a compiled-in function by its name and the types of its arguments.
func (p *Path) FuncIsVisible(f *function.Func) bool {
	if f.Extension == "" {
		return true
	}
	rank := slices.Index(p.Searched, p.SchemaOf(f.Extension))
	hidesAsBuiltin := func(other *function.Func) bool {
		return slices.Equal(other.Args, f.Args) && slices.Index(p.Searched, PgCatalog) < rank
	}
	hidesAsRoutine := func(r *Routine) bool {
		sameInputs := slices.EqualFunc(r.Inputs(), f.Args, func(param Param, t *types.Type) bool { return param.Type == t.OID })
		return sameInputs && slices.Index(p.Searched, r.Parent) < rank
	}
	return rank >= 0 && !slices.ContainsFunc(p.Registry.Overloads(f.Name), hidesAsBuiltin) &&
		!slices.ContainsFunc(p.Routines("", f.Name), hidesAsRoutine)
}

// FuncName returns a compiled-in function's quoted name, qualified unless the search path finds it.
func (p *Path) FuncName(f *function.Func) string {
	if p.FuncIsVisible(f) {
		return types.QuoteIdent(f.Name)
	}
	return p.Qualified(p.SchemaOf(f.Extension), f.Name)
}

// OperatorName returns an operator as an expression writes it.
func (p *Path) OperatorName(f *function.Func) string {
	if o := p.Operator(f.Operator); o != nil && p.OperatorIsVisible(o) {
		return o.Name
	}
	if p.Sees(f.Extension) {
		return f.Name
	}
	return p.QualifiedOperator(f.Extension, f.Name)
}

// QualifiedOperator returns an operator of an extension, or a built-in one, in the form that needs no search path.
func (p *Path) QualifiedOperator(extension, name string) string {
	return "OPERATOR(" + types.QuoteIdent(p.Schema(p.SchemaOf(extension)).Name) + "." + name + ")"
}
