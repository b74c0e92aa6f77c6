package bind

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// userOperators returns the users' operators that a result of operatorName may stand for, less those that others hide.
func (b *binder) userOperators(name string) (found []*function.Func) {
	var operators []*catalog.Operator
	if b.definition != nil {
		for _, oid := range b.definition.Routines[name] {
			operators = append(operators, b.Catalog.Operator(oid))
		}
	} else {
		schema, symbol := splitOperator(name)
		operators = slices.DeleteFunc(b.Catalog.Operators(schema, symbol), func(o *catalog.Operator) bool {
			return schema == "" && !b.Catalog.OperatorIsVisible(o)
		})
	}
	for _, o := range operators {
		found = append(found, b.cachedFunc(o.OID, func() *function.Func { return b.Catalog.FuncOfOperator(o) }))
	}
	return found
}

// withoutHidden leaves out the overloads that take the same types as an earlier one.
func withoutHidden(overloads []*function.Func) (kept []*function.Func) {
	sameType := func(a, b *types.Type) bool { return a.OID == b.OID }
	for _, f := range overloads {
		if !slices.ContainsFunc(kept, func(earlier *function.Func) bool { return slices.EqualFunc(earlier.Args, f.Args, sameType) }) {
			kept = append(kept, f)
		}
	}
	return kept
}

// recordChoice records that the definition being created, if any, took a name for a routine or a user's operator.
func (b *binder) recordChoice(written string, oid catalog.OID) {
	if oid != 0 && b.isRecording() && !slices.Contains(b.recording.Routines[written], oid) {
		b.recording.Routines[written] = append(b.recording.Routines[written], oid)
		b.recordUse(catalog.Use{OID: oid})
	}
}

// recordCast records that the definition being created, if any, converts between two types, perhaps by a user's cast.
func (b *binder) recordCast(from, to *types.Type) {
	for len(b.Catalog.Casts) > 0 && from != nil && to != nil {
		from, to = from.Underlying(), to.Underlying()
		if c := b.Catalog.Cast(from.OID, to.OID); c != nil {
			b.recordUse(catalog.Use{OID: c.OID})
			return
		}
		from, to = from.Elem, to.Elem
	}
}

// FindFunc returns the scalar function that would be called with arguments of the given types, for an aggregate,
// an operator or a cast to refer to. It must have exactly that many parameters. If exact is set, they must have those types.
func FindFunc(ctx Context, name []*pg.Node, args []*types.Type, exact bool) (_ *function.Func, err error) {
	defer pgerr.Catch(&err)
	b, written := newBinder(ctx), strings.Join(Strings(name), ".")
	overloads := b.overloads(&pg.FuncCall{Funcname: name, Location: noLocation}, written)
	if overloads == nil {
		for _, f := range b.Catalog.Registry.Overloads(b.builtinName(name, noLocation)) {
			overloads = append(overloads, function.Overload{Func: f})
		}
	}
	overloads = slices.DeleteFunc(overloads, func(o function.Overload) bool {
		sameType := func(a, b *types.Type) bool { return a.OID == b.OID }
		return len(o.Func.Args) != len(args) || o.Func.Variadic || exact && !slices.EqualFunc(o.Func.Args, args, sameType) ||
			b.Catalog.Referenced(b.Catalog.RefTo(o.Func)).Func == nil // it is short for another, with defaults
	})
	match, err := b.Catalog.Registry.ResolveAmong(written, overloads, function.Arguments{Types: args, Names: make([]string, len(args))})
	if err != nil {
		return nil, err
	}
	if r := b.Catalog.Routine(match.Func.OID); match.Func.Eval == nil || r != nil && r.IsProcedure {
		return nil, pgerr.New(pgerr.DatatypeMismatch, "%s is not a function that returns one value", written)
	}
	return match.Func, nil
}
