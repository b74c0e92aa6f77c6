package plan

import (
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// Sessionless reports whether computing e has no effect, and needs nothing of the session
// but the time, and the settings for reading and printing values. In doubt it reports false.
func (e *Expr) Sessionless() bool {
	return e.Find(func(e *Expr) bool { return !e.operationIsSessionless() }) == nil
}

func (e *Expr) operationIsSessionless() bool {
	f := e.Func
	switch {
	case e.Sub != nil || e.Op == CurrentOf:
		return false
	case f == nil:
		return true
	case f.OID != 0 || f.Operator != 0 || f.Volatility == function.Volatile:
		return false
	case f.Comparison != function.NotComparison:
		return !e.Args[0].Type.IsRow()
	}
	involved := []*types.Type{e.Type}
	for _, arg := range e.Args {
		involved = append(involved, arg.Type)
	}
	if slices.ContainsFunc(involved, needsCatalog) {
		return false
	}
	// What makes a function of times stable is the time zone or the clock.
	return f.Volatility == function.Immutable || !slices.ContainsFunc(involved, isNotPlain) && slices.ContainsFunc(involved, isTime) &&
		!strings.HasPrefix(f.Name, "pg_") && !strings.HasPrefix(f.Name, "txdb_")
}

func needsCatalog(t *types.Type) bool {
	if t.Elem != nil {
		t = t.Elem
	}
	return types.ByOID(t.OID) != t || t.IsRow() || t.NamesSearchObject() || strings.HasPrefix(t.Name, "reg")
}

func isTime(t *types.Type) bool { return t.Category == types.CategoryDateTime || t == types.Interval }

func isNotPlain(t *types.Type) bool {
	return !isTime(t) && t != types.Bool && t.Category != types.CategoryString && t.Category != types.CategoryNumeric
}
