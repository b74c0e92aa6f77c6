package ddl

import (
	"cmp"
	"slices"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
)

// recordVersions notes, for each of a table's file nodes that is new, the rules that this build fills it by.
func recordVersions(r *catalog.Relation, oldFileNodes []uint32) {
	if r.FileNode != 0 && !slices.Contains(oldFileNodes, r.FileNode) {
		r.Versions = function.CurrentVersions()
	}
	for i := range r.Indexes {
		ix := &r.Indexes[i]
		if !slices.Contains(oldFileNodes, cmp.Or(ix.FileNode, r.FileNode)) || ix.Clustered() && ix.Versions == nil {
			ix.Versions = function.CurrentVersions()
		}
	}
}

// regenerate brings outdated generated columns up to date. It has the table rewritten only if a value changes.
func (a *alteration) regenerate() {
	if !a.hasOutdatedColumns(a.rows.before) {
		return
	}
	a.rows.rewrite = a.runOnNewest(bind.Miscomputed(a.Context(), a.rows.before)) > 0
	if !a.rows.rewrite {
		a.table.Versions = function.CurrentVersions()
	}
}

func (d runner) hasOutdatedColumns(r *catalog.Relation) bool {
	_, outdated, err := bind.Outdated(d.Context(), r)
	pgerr.Check(err)
	return outdated
}

func (d runner) isOutdated(r *catalog.Relation, ix *catalog.Index) bool {
	indexes, _, err := bind.Outdated(d.Context(), r)
	pgerr.Check(err)
	return slices.ContainsFunc(indexes, func(outdated *catalog.Index) bool { return outdated.OID == ix.OID })
}
