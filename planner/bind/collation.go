package bind

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// CheckCollation accepts the collations that sort as txdb does.
func CheckCollation(name []*pg.Node) error {
	if collationNamed(name) == 0 {
		return pgerr.Unsupported(`collation "%s"`, Strings(name)[len(name)-1]).
			WithHint(`Text always sorts by code point. Use "C" or pg_c_utf8.`)
	}
	return nil
}

// collationNamed returns the database's collation for no name, and zero for an unknown one.
func collationNamed(name []*pg.Node) locale.Collation {
	if len(name) == 0 {
		return locale.CollationNamed("default")
	}
	return locale.CollationNamed(Strings(name)[len(name)-1])
}

func (b *binder) collate(s *scope, n *pg.CollateClause) *plan.Expr {
	e := b.expr(s, n.Arg)
	if t := e.Type; t != types.Unknown && t.Category != types.Text.Category && !isArray(t) {
		fail(n.Location, pgerr.DatatypeMismatch, "collations are not supported by type %s", t)
	}
	check(n.Location, CheckCollation(n.Collname))
	return e.WithCollation(collationNamed(n.Collname).Explicit())
}

// columnCollation returns the collation of a relation's column, or zero if it is that of its type.
func columnCollation(r *catalog.Relation, c *catalog.Column) locale.Collation {
	switch {
	case r.System != nil && r.Kind == catalog.KindTable:
		return locale.CollationC
	case c.Collation == "":
		return 0
	}
	return locale.CollationNamed(c.Collation)
}

// applyCollation makes a new call, such as lower(x), use the variant of its function for the collation of its arguments.
func (b *binder) applyCollation(call *plan.Expr) {
	if !call.Func.Localized() {
		return
	}
	call.Collated = plan.CollationOf(call.Args...) // so that enclosing calls need not derive it again
	l, err := call.Collated.Locale(b.Catalog.Locale())
	check(call.Location, err)
	call.Func = call.Func.In(l)
}
