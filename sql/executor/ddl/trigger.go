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
		Before: n.Timing&(timingBefore|timingInstead) != 0, Instead: n.Timing&timingInstead != 0,
		ForEachRow: n.Row, Events: catalog.TriggerEvents(n.Events),
	}
	checkTriggerForm(r, &t, n)
	for _, node := range n.TransitionRels {
		addTransitionTable(r, &t, node.GetTriggerTransition(), len(n.Columns) > 0)
	}
	if n.WhenClause != nil {
		t.When = pgerr.Must(bind.DefineCondition(d.Context(), r, &t, n.WhenClause))
	}
	t.Function = d.triggerFunction(n.Funcname)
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
	case old.AttachedTo != 0:
		fail(pgerr.DuplicateObject, `trigger "%s" for relation "%s" is an internal or a child trigger`, t.Name, r.Name)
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
	case ix != nil || r.Kind == catalog.KindSequence || r.Kind == catalog.KindComposite || r.Kind == catalog.KindMaterialized:
		fail(pgerr.WrongObjectType, `relation "%s" cannot have triggers`, n.Relation.Relname)
	case n.Constrrel != nil:
		unsupported("CREATE CONSTRAINT TRIGGER ... FROM")
	case n.Isconstraint && n.Replace:
		unsupported("CREATE OR REPLACE CONSTRAINT TRIGGER")
	}
	return r
}

// checkTriggerForm refuses the combinations of timing, level and events that a relation cannot have.
func checkTriggerForm(r *catalog.Relation, t *catalog.Trigger, n *pg.CreateTrigStmt) {
	refuse := func(kind, detail string) {
		pgerr.Raise(pgerr.New(pgerr.WrongObjectType, `"%s" is a %s`, r.Name, kind).WithDetail("%s", detail))
	}
	isView, onTruncate := r.Kind == catalog.KindView, t.Events&catalog.OnTruncate != 0
	switch {
	case !isView && t.Instead:
		refuse("table", "Tables cannot have INSTEAD OF triggers.")
	case isView && t.ForEachRow && !t.Instead:
		refuse("view", "Views cannot have row-level BEFORE or AFTER triggers.")
	case isView && onTruncate:
		refuse("view", "Views cannot have TRUNCATE triggers.")
	case t.ForEachRow && onTruncate:
		fail(pgerr.FeatureNotSupported, "TRUNCATE FOR EACH ROW triggers are not supported")
	case t.Instead && !t.ForEachRow:
		fail(pgerr.FeatureNotSupported, "INSTEAD OF triggers must be FOR EACH ROW")
	case t.Instead && n.WhenClause != nil:
		fail(pgerr.FeatureNotSupported, "INSTEAD OF triggers cannot have WHEN conditions")
	case t.Instead && len(n.Columns) > 0:
		fail(pgerr.FeatureNotSupported, "INSTEAD OF triggers cannot have column lists")
	}
}

// addTransitionTable applies one entry of REFERENCING.
func addTransitionTable(r *catalog.Relation, t *catalog.Trigger, n *pg.TriggerTransition, hasColumns bool) {
	name, keyword, without, commands := &t.OldTable, "OLD", catalog.OnInsert, "a DELETE or UPDATE"
	if n.IsNew {
		name, keyword, without, commands = &t.NewTable, "NEW", catalog.OnDelete, "an INSERT or UPDATE"
	}
	switch {
	case !n.IsTable:
		pgerr.Raise(pgerr.New(pgerr.FeatureNotSupported, "ROW variable naming in the REFERENCING clause is not supported").
			WithHint("Use OLD TABLE or NEW TABLE for naming transition tables."))
	case r.Kind == catalog.KindView:
		pgerr.Raise(pgerr.New(pgerr.WrongObjectType, `"%s" is a view`, r.Name).
			WithDetail("Triggers on views cannot have transition tables."))
	case t.ForEachRow && (r.IsPartitioned() || len(r.Inherits) > 0):
		fail(pgerr.FeatureNotSupported, "ROW triggers with transition tables are not supported on partitioned tables or on children")
	case t.Before:
		fail(pgerr.InvalidObjectDefinition, "transition table name can only be specified for an AFTER trigger")
	case t.Events&catalog.OnTruncate != 0:
		fail(pgerr.FeatureNotSupported, "TRUNCATE triggers with transition tables are not supported")
	case !slices.Contains(catalog.AllTriggerEvents, t.Events):
		fail(pgerr.FeatureNotSupported, "transition tables cannot be specified for triggers with more than one event")
	case hasColumns:
		fail(pgerr.FeatureNotSupported, "transition tables cannot be specified for triggers with column lists")
	case t.Events == without:
		fail(pgerr.InvalidObjectDefinition, "%s TABLE can only be specified for %s trigger", keyword, commands)
	case *name != "":
		fail(pgerr.InvalidObjectDefinition, "%s TABLE cannot be specified multiple times", keyword)
	case n.Name == t.OldTable || n.Name == t.NewTable:
		fail(pgerr.InvalidObjectDefinition, "OLD TABLE name and NEW TABLE name cannot be the same")
	}
	*name = n.Name
}

func (d runner) triggerFunction(name []*pg.Node) catalog.OID {
	for oid, builtin := range catalog.BuiltinTriggers {
		if strings.TrimPrefix(strings.Join(bind.Strings(name), "."), "pg_catalog.") == builtin {
			return oid
		}
	}
	f, missing := d.findRoutine(pg.ObjectType_OBJECT_FUNCTION, &pg.ObjectWithArgs{Objname: name})
	if missing != nil {
		d.refuseMissingBuiltin(bind.Strings(name))
		pgerr.Raise(missing)
	}
	d.require(acl.Execute, f.OID)
	if f.Result != types.Trigger.OID {
		fail(pgerr.InvalidObjectDefinition, "function %s must return type trigger", f.Name)
	}
	return f.OID
}

// refuseMissingBuiltin gives 0A000 for a function that PostgreSQL has and txdb lacks.
func (d runner) refuseMissingBuiltin(name []string) {
	if _, err := d.Catalog().Registry.ResolveFunc(name[len(name)-1], nil); pgerr.Is(err, pgerr.FeatureNotSupported) {
		pgerr.Raise(err)
	}
}

// putTriggers stores a table whose triggers have changed, and has its partitions follow.
func (d runner) putTriggers(r *catalog.Relation) {
	before := d.Catalog().Relation(r.OID)
	sortTriggers(r.Triggers)
	d.put(r)
	if r.IsPartitioned() {
		d.lockDescendants(r.OID, txn.ShareRowExclusive, txn.Wait)
		d.propagate(before)
	}
}

// sortTriggers puts them in the order in which they fire.
func sortTriggers(triggers []catalog.Trigger) {
	slices.SortFunc(triggers, func(a, b catalog.Trigger) int { return strings.Compare(a.Name, b.Name) })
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

// findTrigger is findDropped for a trigger.
func (d runner) findTrigger(parts []*pg.Node) (_ part, missing *pgerr.Error) {
	r, name, missing := d.findTableOfPart(parts)
	if missing != nil {
		return part{}, missing
	}
	if r.TriggerNamed(name) == nil {
		return part{}, undefinedTrigger(r, name)
	}
	p := part{triggerPart, r.OID, r.TriggerNamed(name).OID}
	d.requireUnattached(r, p)
	return p, nil
}

func (d runner) renameTrigger(n *pg.RenameStmt) {
	r, _ := d.target(n.Relation, pg.ObjectType_OBJECT_TABLE, txn.AccessExclusive, false)
	t := triggerNamed(r, n.Subname)
	if t.AttachedTo != 0 {
		pgerr.Raise(pgerr.New(pgerr.FeatureNotSupported, `cannot rename trigger "%s" on table "%s"`, t.Name, r.Name).
			WithHint("Rename the trigger on the partitioned table instead."))
	}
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
	for _, reference := range a.Catalog().ReferencesToRows(r) {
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
