package ddl

import (
	"slices"
	"strings"
	"unicode"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// An index may call stored functions. They run as the table's owner while it is built, and it is built again when one of them changes.

// safeSearchPath is what PostgreSQL builds an index under, so that the builder's settings decide nothing.
const safeSearchPath = "pg_catalog, pg_temp"

// presentSearchPath returns the schemas that the session searches.
func (d runner) presentSearchPath() string {
	var names []string
	for _, oid := range d.Catalog().Named {
		names = append(names, types.QuoteIdent(d.Catalog().Schema(oid).Name))
	}
	return strings.Join(names, ", ")
}

// asOwner makes the stored code of a table's indexes, if they have any, run as its owner until restore.
func (d runner) asOwner(r *catalog.Relation, searchPath string) (restore func()) {
	cat := d.Catalog()
	if !slices.ContainsFunc(r.Indexes, func(ix catalog.Index) bool { return cat.RunsStoredCode(&ix) }) {
		return func() {}
	}
	return pgerr.Must(d.ActAs(r.Owner, searchPath))
}

// backfill fills a new index, while the table has no other writers.
func (d runner) backfill(r *catalog.Relation, ix *catalog.Index) {
	searchPath := safeSearchPath
	if d.keepsSearchPath {
		searchPath = d.presentSearchPath()
	}
	defer d.asOwner(r, searchPath)()
	defer d.Occupy(r.OID, false)() // its functions must not read an index that is half built
	progress := d.Progress()
	if !progress.Started() {
		progress.Start("CREATE INDEX", r.OID)
		defer progress.End()
	}
	progress.Build(ix.OID)
	progress.Scan(d.EstimatedRows(r))
	d.runOnNewest(bind.Backfill(d.Context(), r, ix.OID))
}

// tryConstantPredicate computes a predicate that reads no column, so that any error comes when the index is defined.
func (a *alteration) tryConstantPredicate(predicate *catalog.Source) {
	e, columns, err := bind.Stored(a.Context(), a.table, predicate, -1)
	pgerr.Check(err)
	if e.Cols().Empty() {
		defer pgerr.Must(a.ActAs(a.table.Owner, safeSearchPath))()
		compiler := eval.Compiler{Env: a.Context().Env, Slots: make([]types.Value, len(columns.Info))}
		pgerr.Must(compiler.Compile(e)())
	}
}

// computesAlike reports whether a change of a routine leaves its results as they were.
func computesAlike(a, b *catalog.Routine) bool {
	sameDefault := func(x, y catalog.Param) bool {
		return x.Default == y.Default || x.Default != nil && y.Default != nil && x.Default.SQL == y.Default.SQL
	}
	return a.Body == b.Body && a.Language == b.Language && a.Strict == b.Strict && a.SecurityDefiner == b.SecurityDefiner &&
		slices.Equal(a.Settings, b.Settings) && slices.EqualFunc(a.Params, b.Params, sameDefault)
}

// rebuildCallers builds anew the indexes whose entries a changed routine may have decided.
func (d runner) rebuildCallers(old, changed *catalog.Routine) {
	if old == nil || old.IsProcedure || old.Result == types.Trigger.OID || computesAlike(old, changed) {
		return
	}
	if old.Volatility == "immutable" { // wait for those who are creating an index on it
		d.lock(old.OID, txn.AccessExclusive)
	}
	d.keepsSearchPath = true // PostgreSQL would not run the functions now, so they need not work under the safe path
	cat := d.Catalog()
	calls := func(ix catalog.Index) bool { return cat.RunsStoredCode(&ix) && mayReach(cat, ix.Uses(), old.OID) }
	for _, r := range slices.Collect(cat.Relations()) {
		if !slices.ContainsFunc(r.Indexes, calls) {
			continue
		}
		d.lock(r.OID, txn.AccessExclusive) // which also waits for a concurrent build
		if d.Catalog().Relation(r.OID) == nil {
			continue
		}
		d.alter(r.OID, func(a *alteration) {
			for i, ix := range a.table.Indexes {
				if calls(ix) {
					d.emptyIndex(&a.table.Indexes[i])
				}
			}
		})
	}
}

// mayReach reports whether some objects may call a routine, directly or through others. A body that
// is kept as text has no recorded dependencies, so it is taken to call every routine whose name it holds.
func mayReach(cat *catalog.Path, from []catalog.OID, routine catalog.OID) bool {
	seen := map[catalog.OID]bool{}
	for queue := slices.Clone(from); len(queue) > 0; queue = queue[1:] {
		oid := queue[0]
		if oid == routine {
			return true
		}
		if seen[oid] {
			continue
		}
		seen[oid] = true
		switch o := cat.Object(oid).(type) {
		case *catalog.Routine:
			queue = slices.Concat(queue, catalog.References(o), routinesNamedIn(cat, o.Body))
		case *catalog.Operator, *catalog.Cast:
			queue = append(queue, catalog.References(o)...)
		}
	}
	return false
}

// routinesNamedIn returns the database's routines and operators whose names a body has. A routine's must not be a part of a longer one.
func routinesNamedIn(cat *catalog.Path, body string) (oids []catalog.OID) {
	words := func(text string) string {
		separates := func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
		return " " + strings.Join(strings.FieldsFunc(strings.ToLower(text), separates), " ") + " "
	}
	bodyWords := words(body)
	for _, schema := range cat.Schemas() {
		for object := range cat.Dependents(schema.OID) {
			_, isRoutine := object.(*catalog.Routine)
			_, isOperator := object.(*catalog.Operator)
			name := object.Head().Name
			if isRoutine && strings.Contains(bodyWords, words(name)) || isOperator && strings.Contains(body, name) {
				oids = append(oids, object.Head().OID)
			}
		}
	}
	return oids
}
