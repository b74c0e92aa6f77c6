package bind

import (
	"maps"
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/indexam"
	"github.com/txdb/txdb/sql/indexam/terms"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// An index or a generated column is outdated if it was computed under another version
// of some rules that its expressions follow, such as those of the time zones.

func outdated(then function.Versions, exprs ...*plan.Expr) bool {
	changed := func(e *plan.Expr) bool {
		return e.Func != nil && e.Func.Outdates(then) || e.Input != nil && then.OutdateCollators() ||
			e.Type.HoldsCitext() && then[function.UnicodeRules] != function.CurrentVersions()[function.UnicodeRules]
	}
	return slices.ContainsFunc(exprs, func(e *plan.Expr) bool { return e.Find(changed) != nil })
}

func isOutdated(ix *plan.Index) bool {
	isCollated := slices.ContainsFunc(ix.Collators, func(c *locale.Collator) bool { return c != nil }) ||
		slices.ContainsFunc(ix.Exprs, func(e *plan.Expr) bool { return e.Type.HasCollator() })
	current := function.CurrentVersions()
	hasTrigrams := slices.ContainsFunc(ix.Terms, func(k terms.Key) bool { return k.Scheme == indexam.Trigrams })
	otherUnicode := ix.Versions[function.UnicodeRules] != current[function.UnicodeRules]
	if hasTrigrams && otherUnicode || ix.RunsCode && !maps.Equal(ix.Versions, current) { // stored code may follow any rules
		return true
	}
	return isCollated && ix.Versions.OutdateCollators() || outdated(ix.Versions, ix.Exprs...) || outdated(ix.Versions, ix.Where)
}

// requireCurrent refuses a command that adds keys to an outdated unique index, which cannot find their duplicates.
func requireCurrent(t *plan.Target, command string) {
	for _, ix := range t.Indexed {
		if ix.Outdated && (ix.Unique || ix.Exclusion != nil) && ix.Ready() && command != "DELETE" {
			pgerr.Raise(pgerr.New(pgerr.ObjectNotInPrerequisiteState,
				`unique index "%s" must be rebuilt before its table is written`, ix.Name).
				WithDetail("It was built under another version of the time zones, of Unicode, of the collations or of text search.").
				WithHint("Run REINDEX. If that finds duplicates, delete them or drop the index."))
		}
	}
}

// Outdated returns a table's outdated indexes, and whether it has an outdated generated column.
func Outdated(ctx Context, r *catalog.Relation) (indexes []*catalog.Index, generated bool, err error) {
	defer pgerr.Catch(&err)
	t := newBinder(ctx).target(r, r.Name)
	for _, ix := range t.Indexed {
		if ix.Outdated {
			indexes = append(indexes, ix.Index)
		}
	}
	generated = slices.ContainsFunc(t.Generated, func(g plan.Assignment) bool { return outdated(r.Versions, g.Expr) })
	return indexes, generated, nil
}

// Miscomputed binds the search for one row whose generated columns differ from what their expressions now give.
func Miscomputed(ctx Context, r *catalog.Relation) (_ *plan.Statement, err error) {
	defer pgerr.Catch(&err)
	b := newBinder(ctx)
	t := b.target(r, r.Name)
	var differences []*plan.Expr
	for _, g := range t.Generated {
		// Not every type has an equality, but every one has a text.
		stored := b.cast(b.columns.Ref(g.Col), types.Text, -1, noLocation)
		computed := b.cast(g.Expr, types.Text, -1, noLocation)
		differs := b.operator("=", stored, computed, noLocation)
		differs.Op = plan.IsDistinct
		differences = append(differences, differs)
	}
	rows := filtered(&plan.Scan{Table: t.Table}, plan.New(plan.Or, types.Bool, differences...))
	return b.anyRowOf(rows), nil
}
