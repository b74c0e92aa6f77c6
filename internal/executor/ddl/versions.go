package ddl

import (
	"slices"

	"github.com/txdb/txdb/internal/executor/constraint"
	"github.com/txdb/txdb/internal/planner/bind"
	"github.com/txdb/txdb/internal/sql/builtins"
	"github.com/txdb/txdb/internal/sql/catalog"
)

// recordVersions notes, for each of a table's stores that is new, the rules that this build fills it by.
func recordVersions(r *catalog.Relation, oldStores []uint32) {
	if r.Store != 0 && !slices.Contains(oldStores, r.Store) {
		r.Versions = builtins.CurrentVersions()
	}
	for i := range r.Indexes {
		ix := &r.Indexes[i]
		if ix.Computed() && !slices.Contains(oldStores, ix.Store) {
			ix.Versions = builtins.CurrentVersions()
		}
	}
}

// finishRegenerating is finish, but also brings outdated generated columns up to date.
// It rewrites the table only if a value changes.
func (a *alteration) finishRegenerating() {
	stored := a.Catalog().Relation(a.table.OID)
	_, outdated, err := bind.Outdated(a.Context(), stored)
	check(err)
	if outdated {
		a.rewrite = must(a.Execute(must(bind.Miscomputed(a.Context(), stored)), nil, true)) > 0
		a.table.Versions = builtins.CurrentVersions()
	}
	a.finish()
	if !a.rewrite {
		return
	}
	r := a.Catalog().Relation(a.table.OID)
	references := a.Catalog().ReferencesTo(r.OID)
	for i := range r.ForeignKeys {
		references = append(references, catalog.Reference{Child: r, Key: &r.ForeignKeys[i]})
	}
	for _, reference := range references {
		if !reference.Key.NotValid {
			check(constraint.Validate(a.Host, reference.Child, reference.Key))
		}
	}
}
