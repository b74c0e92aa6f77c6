package ddl

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// The bits of CreateTrigStmt.Timing.
const (
	timingBefore  = 2
	timingInstead = 64
)

func (d runner) createTrigger(n *pg.CreateTrigStmt) {
	r := d.edit(d.triggerTable(n).OID)
	t := catalog.Trigger{
		Constraint:   catalog.Constraint{OID: d.newOID(), Name: n.Trigname, Deferrable: n.Deferrable, Deferred: n.Initdeferred},
		IsConstraint: n.Isconstraint, Args: bind.Strings(n.Args), Firing: catalog.FiresOnOrigin,
		Before: n.Timing&timingBefore != 0, ForEachRow: n.Row, Events: catalog.TriggerEvents(n.Events),
	}
	if t.ForEachRow && t.Events&catalog.OnTruncate != 0 {
		fail(pgerr.FeatureNotSupported, "TRUNCATE FOR EACH ROW triggers are not supported")
	}
	if n.WhenClause != nil {
		t.When = pgerr.Must(bind.DefineCondition(d.Context(), r, &t, n.WhenClause))
	}
	t.Function = d.triggerFunction(n.Funcname).OID
	for _, name := range bind.Strings(n.Columns) {
		if slices.Contains(t.Columns, column(r, name)) {
			fail(pgerr.DuplicateColumn, `column "%s" specified more than once`, name)
		}
		t.Columns = append(t.Columns, column(r, name))
	}
	switch old := r.TriggerNamed(t.Name); {
	case old == nil:
		r.Triggers = append(r.Triggers, t)
	case !n.Replace:
		pgerr.Raise(duplicateTrigger(r, t.Name))
	case old.IsConstraint:
		fail(pgerr.DuplicateObject, `trigger "%s" for relation "%s" is a constraint trigger`, t.Name, r.Name)
	default:
		t.OID = old.OID
		t.Comment = old.Comment
		*old = t
	}
	d.putTriggers(r)
}

// triggerTable locks the table that a trigger is for.
func (d runner) triggerTable(n *pg.CreateTrigStmt) *catalog.Relation {
	r, ix := d.find(n.Relation, txn.ShareRowExclusive, txn.Wait, d.holdersOf(acl.Trigger))
	switch {
	case r == nil:
		pgerr.Raise(d.undefined(n.Relation))
	case ix != nil || r.Kind == catalog.KindSequence || r.Kind == catalog.KindComposite:
		fail(pgerr.WrongObjectType, `relation "%s" cannot have triggers`, n.Relation.Relname)
	case r.Kind == catalog.KindView:
		unsupported("a trigger on a view")
	case n.Timing&timingInstead != 0:
		pgerr.Raise(pgerr.New(pgerr.WrongObjectType, `"%s" is a table`, r.Name).WithDetail("Tables cannot have INSTEAD OF triggers."))
	case len(n.TransitionRels) > 0:
		unsupported("a trigger with transition tables")
	case n.Constrrel != nil:
		unsupported("CREATE CONSTRAINT TRIGGER ... FROM")
	case n.Isconstraint && n.Replace:
		unsupported("CREATE OR REPLACE CONSTRAINT TRIGGER")
	}
	return r
}

func (d runner) triggerFunction(name []*pg.Node) *catalog.Routine {
	f, missing := d.findRoutine(pg.ObjectType_OBJECT_FUNCTION, &pg.ObjectWithArgs{Objname: name})
	if missing != nil {
		d.refuseMissingBuiltin(bind.Strings(name))
		pgerr.Raise(missing)
	}
	d.require(acl.Execute, f.OID)
	if f.Result != types.Trigger.OID {
		fail(pgerr.InvalidObjectDefinition, "function %s must return type trigger", f.Name)
	}
	return f
}

// refuseMissingBuiltin gives 0A000 for a function that PostgreSQL has and txdb lacks.
func (d runner) refuseMissingBuiltin(name []string) {
	if _, err := d.Catalog().Registry.ResolveFunc(name[len(name)-1], nil); pgerr.Is(err, pgerr.FeatureNotSupported) {
		pgerr.Raise(err)
	}
}

// putTriggers stores a table with its triggers in the order in which they fire.
func (d runner) putTriggers(r *catalog.Relation) {
	slices.SortFunc(r.Triggers, func(a, b catalog.Trigger) int { return strings.Compare(a.Name, b.Name) })
	d.put(r)
}

func duplicateTrigger(r *catalog.Relation, name string) *pgerr.Error {
	return pgerr.New(pgerr.DuplicateObject, `trigger "%s" for relation "%s" already exists`, name, r.Name)
}

func undefinedTrigger(r *catalog.Relation, name string) *pgerr.Error {
	return pgerr.New(pgerr.UndefinedObject, `trigger "%s" for table "%s" does not exist`, name, r.Name)
}

func triggerNamed(r *catalog.Relation, name string) *catalog.Trigger {
	if r.TriggerNamed(name) == nil {
		pgerr.Raise(undefinedTrigger(r, name))
	}
	return r.TriggerNamed(name)
}

// findTrigger is findDropped for a trigger, whose name follows that of its table.
func (d runner) findTrigger(parts []*pg.Node) (_ part, missing *pgerr.Error) {
	tableName, name := d.rangeVar(parts[:len(parts)-1]), bind.Strings(parts)[len(parts)-1]
	r, _ := d.find(tableName, txn.AccessExclusive, txn.Wait, d.ownerOnly)
	if r == nil {
		return part{}, d.undefined(tableName)
	}
	if r.TriggerNamed(name) == nil {
		return part{}, undefinedTrigger(r, name)
	}
	return part{triggerPart, r.OID, r.TriggerNamed(name).OID}, nil
}

func (d runner) renameTrigger(n *pg.RenameStmt) {
	r, _ := d.target(n.Relation, pg.ObjectType_OBJECT_TABLE, txn.AccessExclusive, false)
	t := triggerNamed(r, n.Subname)
	if n.Newname != n.Subname && r.TriggerNamed(n.Newname) != nil {
		pgerr.Raise(duplicateTrigger(r, n.Newname))
	}
	t.Name = n.Newname
	d.putTriggers(r)
}

// firings gives the effect of each form of ENABLE and DISABLE TRIGGER.
var firings = map[pg.AlterTableType]catalog.Firing{
	pg.AlterTableType_AT_EnableTrig:        catalog.FiresOnOrigin,
	pg.AlterTableType_AT_EnableTrigUser:    catalog.FiresOnOrigin,
	pg.AlterTableType_AT_EnableTrigAll:     catalog.FiresOnOrigin,
	pg.AlterTableType_AT_EnableReplicaTrig: catalog.FiresOnReplica,
	pg.AlterTableType_AT_EnableAlwaysTrig:  catalog.FiresAlways,
	pg.AlterTableType_AT_DisableTrig:       catalog.FiresNever,
	pg.AlterTableType_AT_DisableTrigUser:   catalog.FiresNever,
	pg.AlterTableType_AT_DisableTrigAll:    catalog.FiresNever,
}

// setFiring enables or disables triggers. ALL takes in the foreign keys that exist, which PostgreSQL enforces by triggers.
func (a *alteration) setFiring(n *pg.AlterTableCmd) {
	r, firing := a.table, firings[n.Subtype]
	if n.Name != "" {
		triggerNamed(r, n.Name).Firing = firing
		return
	}
	for i := range r.Triggers {
		r.Triggers[i].Firing = firing
	}
	if n.Subtype != pg.AlterTableType_AT_EnableTrigAll && n.Subtype != pg.AlterTableType_AT_DisableTrigAll {
		return
	}
	var keys []catalog.OID
	for _, fk := range r.ForeignKeys {
		keys = append(keys, fk.OID)
	}
	for _, reference := range a.Catalog().ReferencesTo(r.OID) {
		keys = append(keys, reference.Key.OID)
	}
	if keys != nil && !a.user().Super {
		fail(pgerr.InsufficientPrivilege, `permission denied: the foreign keys of "%s" are enforced by system triggers`, r.Name)
	}
	r.DisabledKeys = nil
	if firing == catalog.FiresNever {
		r.DisabledKeys = keys
	}
}

// fireTruncate fires the triggers that come before, or after, some tables are emptied.
func (d runner) fireTruncate(tables []catalog.OID, before bool) {
	for _, oid := range tables {
		r := d.Catalog().Relation(oid)
		for i := range r.Triggers {
			t := &r.Triggers[i]
			if t.Before == before && t.FiresOn(catalog.OnTruncate, d.IsReplica()) && d.conditionHolds(r, t) {
				pgerr.Must(d.Fire(table.Firing{Table: r, Trigger: t, Event: catalog.OnTruncate}))
			}
		}
	}
}

// conditionHolds tests the WHEN of a statement trigger.
func (d runner) conditionHolds(r *catalog.Relation, t *catalog.Trigger) bool {
	if t.When == nil {
		return true
	}
	e, trace, err := bind.TraceCondition(d.Context(), r, t)
	pgerr.Check(err)
	compiler := eval.Compiler{Env: d.Context().Env, Slots: make([]types.Value, len(trace.Columns.Info))}
	return pgerr.Must(compiler.Test(e)())
}
