package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

// lockFor returns PostgreSQL's lock for a form of ALTER TABLE.
func lockFor(n *pg.AlterTableCmd) txn.TableMode {
	if firings[n.Subtype] != "" {
		return txn.ShareRowExclusive
	}
	if len(reservableOptions(n)) > 0 {
		return txn.AccessExclusive
	}
	switch n.Subtype {
	case pg.AlterTableType_AT_ValidateConstraint, pg.AlterTableType_AT_SetStatistics, pg.AlterTableType_AT_SetRelOptions,
		pg.AlterTableType_AT_ResetRelOptions, pg.AlterTableType_AT_SetOptions, pg.AlterTableType_AT_ResetOptions:
		return txn.ShareUpdateExclusive
	case pg.AlterTableType_AT_AttachPartition, pg.AlterTableType_AT_DetachPartitionFinalize,
		pg.AlterTableType_AT_ClusterOn, pg.AlterTableType_AT_DropCluster:
		return txn.ShareUpdateExclusive
	case pg.AlterTableType_AT_DetachPartition:
		if n.Def.GetPartitionCmd().Concurrent {
			return txn.ShareUpdateExclusive
		}
	case pg.AlterTableType_AT_AddConstraint:
		if n.Def.GetConstraint().Contype == pg.ConstrType_CONSTR_FOREIGN {
			return txn.ShareRowExclusive
		}
	}
	return txn.AccessExclusive
}

// pass is a stage of ALTER TABLE. As in PostgreSQL, the subcommands run pass by
// pass, and in their written order within one.
type pass int

const (
	dropPass pass = iota
	typePass
	addColumnPass
	expressionPass
	notNullPass
	constraintPass // keys; checks and foreign keys follow the next pass
	defaultPass
	otherPass
	ownerPass // after the rows have changed, as the user may lose the right to read them
	passCount
)

func passOf(n *pg.AlterTableCmd) pass {
	switch n.Subtype {
	case pg.AlterTableType_AT_DropColumn, pg.AlterTableType_AT_DropConstraint, pg.AlterTableType_AT_DropNotNull,
		pg.AlterTableType_AT_DropIdentity, pg.AlterTableType_AT_DropExpression:
		return dropPass
	case pg.AlterTableType_AT_AlterColumnType:
		return typePass
	case pg.AlterTableType_AT_AddColumn:
		return addColumnPass
	case pg.AlterTableType_AT_SetExpression:
		return expressionPass
	case pg.AlterTableType_AT_SetNotNull:
		return notNullPass
	case pg.AlterTableType_AT_AddConstraint:
		return constraintPass
	case pg.AlterTableType_AT_ColumnDefault:
		if n.Def == nil {
			return dropPass
		}
		return defaultPass
	case pg.AlterTableType_AT_AddIdentity:
		return defaultPass
	case pg.AlterTableType_AT_ChangeOwner:
		return ownerPass
	}
	return otherPass
}

func (d runner) alterTable(n *pg.AlterTableStmt) {
	var passes [passCount][]*pg.AlterTableCmd
	var mode txn.TableMode
	var needsTable *pg.AlterTableCmd
	for _, node := range n.Cmds {
		command := node.GetAlterTableCmd()
		passes[passOf(command)] = append(passes[passOf(command)], command)
		mode = max(mode, lockFor(command))
		if needsTable == nil && passOf(command) != ownerPass {
			needsTable = command
		}
	}
	r, ix := d.target(n.Relation, n.Objtype, mode, n.MissingOk)
	switch {
	case r == nil:
		return
	case r.Kind == catalog.KindComposite && n.Objtype != pg.ObjectType_OBJECT_TYPE:
		pgerr.Raise(pgerr.New(pgerr.WrongObjectType, `"%s" is a composite type`, r.Name).WithHint("Use ALTER TYPE instead."))
	case r.Kind == catalog.KindComposite:
		d.alterComposite(r.OID, n.Cmds)
	case needsTable == nil:
	case ix == nil && r.Kind == catalog.KindMaterialized:
		d.alterMaterialized(r.OID, n.Cmds)
	case r.Kind == catalog.KindView:
		d.alterView(r, n.Cmds)
	case r.Kind == catalog.KindSequence:
		d.alterSequenceAsTable(r, n.Cmds)
	case needsTable.Def.GetPartitionCmd() != nil:
		d.changePartitions(r, ix, needsTable)
	case ix != nil && (n.Objtype == pg.ObjectType_OBJECT_INDEX || lockFor(needsTable) == txn.ShareUpdateExclusive):
		d.alterIndex(r, ix, n.Cmds)
	case r.Kind == catalog.KindSequence:
		d.alterSequenceStorage(r, needsTable)
	case n.Objtype != pg.ObjectType_OBJECT_TABLE:
		unsupported("ALTER %s ... %s", parser.ObjectKind(n.Objtype), parser.ActionName(needsTable))
	case ix != nil || r.Kind != catalog.KindTable:
		pgerr.Raise(wrongKind(n.Relation.Relname, "table"))
	default:
		d.heedOnly(r, n.Relation)
		if n.Relation.Inh {
			d.lockDescendants(r.OID, mode, txn.Wait)
		}
		d.runPasses(d.Catalog().Relation(r.OID), &passes)
	}
	for _, command := range passes[ownerPass] {
		d.setRelationOwner(d.edit(r.OID), ix, d.role(command.Newowner))
	}
}

// runPasses changes the descriptor, and only then reads the rows. So every USING
// sees the old row, and only the final constraints must hold.
func (d runner) runPasses(before *catalog.Relation, passes *[passCount][]*pg.AlterTableCmd) {
	defer d.Occupy(before.OID, false)()
	for _, descendant := range d.descendants(before.OID) {
		defer d.Occupy(descendant.OID, false)()
	}
	d.postponed = newRowChanges(before)
	run := func(p pass) {
		for _, command := range passes[p] {
			d.alterOnce(d.Catalog().Relation(before.OID), command)
		}
	}
	for _, command := range passes[typePass] {
		d.checkConversion(before, command)
		for _, r := range append(d.sharers(before, inheritableColumn(command.Name), "alter"), before) {
			requireOutsidePartitionKey(r, command.Name, "alter")
			requireOutsideShardKey(r, command.Name, "alter")
			d.postponed.including(r) // USING may read a column that the next pass drops
		}
	}
	run(dropPass)
	d.changeTypes(before.OID, passes[typePass])
	for _, descendant := range d.descendants(before.OID) {
		d.inChild(descendant.OID).changeTypes(descendant.OID, passes[typePass])
	}
	var constraints []*pg.Constraint // those of an added column may name columns that are added after it
	for _, command := range passes[addColumnPass] {
		d.requireUninherited(before, command)
		d.alter(before.OID, func(a *alteration) {
			a.apply(command)
			constraints = append(constraints, a.constraints...)
			a.constraints = nil
		})
	}
	run(expressionPass)
	run(notNullPass)
	for _, command := range passes[constraintPass] {
		constraints = append(constraints, command.Def.GetConstraint())
	}
	add := func(keys bool) {
		chosen := slices.DeleteFunc(slices.Clone(constraints), func(c *pg.Constraint) bool { return isKey(c) != keys })
		if len(chosen) > 0 {
			d.alter(before.OID, func(a *alteration) { a.constraints = chosen })
		}
	}
	add(true)
	run(defaultPass)
	add(false)
	run(otherPass)
	rows := d.postponed
	d.postponed = nil
	d.changeRows(rows)
}

func (d runner) alterOnce(r *catalog.Relation, n *pg.AlterTableCmd) {
	cascade := n.Behavior == pg.DropBehavior_DROP_CASCADE
	switch n.Subtype {
	case pg.AlterTableType_AT_DropColumn:
		if r.ColumnIndex(n.Name) >= 0 {
			d.dropInheritable(r, inheritableColumn(n.Name), cascade)
		} else if bind.IsSystemColumn(n.Name) {
			fail(pgerr.FeatureNotSupported, `cannot drop system column "%s"`, n.Name)
		} else {
			d.raiseOrSkip(n.MissingOk, undefinedColumn(r, n.Name))
		}
	case pg.AlterTableType_AT_DropConstraint:
		d.dropConstraint(r, n)
	default:
		d.requireUninherited(r, n)
		d.alter(r.OID, func(a *alteration) { a.apply(n) })
		d.alterColumnInDescendants(r, n)
		d.setReservableInDescendants(r, n)
	}
}

func (d runner) dropConstraint(r *catalog.Relation, n *pg.AlterTableCmd) {
	cascade := n.Behavior == pg.DropBehavior_DROP_CASCADE
	switch c, check := r.Constraint(n.Name), r.CheckNamed(n.Name); {
	case c == nil:
		d.raiseOrSkip(n.MissingOk, undefinedConstraint(r, n.Name))
	case check != nil && !check.NoInherit:
		d.dropInheritable(r, inheritableCheck(n.Name), cascade)
	case d.Catalog().ParentOfConstraint(r, c) != 0:
		fail(pgerr.InvalidTableDefinition, `cannot drop inherited constraint "%s" of relation "%s"`, c.Name, r.Name)
	default:
		d.requireUnattached(r, constraintOf(r, c))
		d.dropAll([]part{constraintOf(r, c)}, cascade)
	}
}

func (a *alteration) apply(n *pg.AlterTableCmd) {
	r := a.table
	constraint := func(name string) *catalog.Constraint {
		if r.Constraint(name) == nil {
			pgerr.Raise(undefinedConstraint(r, name))
		}
		return r.Constraint(name)
	}
	if firings[n.Subtype] != "" {
		a.setFiring(n)
		return
	}
	switch n.Subtype {
	case pg.AlterTableType_AT_AddColumn:
		if def := n.Def.GetColumnDef(); r.ColumnIndex(def.Colname) >= 0 {
			a.raiseOrSkip(n.MissingOk, duplicateColumn(r, def.Colname))
		} else {
			a.addColumn(def)
		}
	case pg.AlterTableType_AT_AddInherit:
		a.inherit(n.Def.GetRangeVar())
	case pg.AlterTableType_AT_DropInherit:
		a.disinherit(n.Def.GetRangeVar())
	case pg.AlterTableType_AT_ValidateConstraint:
		constraint(n.Name).NotValid = false
	case pg.AlterTableType_AT_AlterConstraint:
		def := n.Def.GetConstraint()
		c := constraint(def.Conname)
		if !slices.ContainsFunc(r.ForeignKeys, func(fk catalog.ForeignKey) bool { return fk.OID == c.OID }) {
			fail(pgerr.WrongObjectType, `constraint "%s" of relation "%s" is not a foreign key constraint`, c.Name, r.Name)
		}
		c.Deferrable = def.Deferrable
		c.Deferred = def.Initdeferred
	case pg.AlterTableType_AT_SetRelOptions, pg.AlterTableType_AT_ResetRelOptions:
		a.changeOptions(n)
	case pg.AlterTableType_AT_EnableRowSecurity, pg.AlterTableType_AT_DisableRowSecurity:
		r.RowSecurity = n.Subtype == pg.AlterTableType_AT_EnableRowSecurity
	case pg.AlterTableType_AT_ForceRowSecurity, pg.AlterTableType_AT_NoForceRowSecurity:
		r.ForceRowSecurity = n.Subtype == pg.AlterTableType_AT_ForceRowSecurity
	case pg.AlterTableType_AT_ColumnDefault, pg.AlterTableType_AT_SetNotNull, pg.AlterTableType_AT_DropNotNull,
		pg.AlterTableType_AT_SetExpression, pg.AlterTableType_AT_DropExpression,
		pg.AlterTableType_AT_AddIdentity, pg.AlterTableType_AT_SetIdentity, pg.AlterTableType_AT_DropIdentity:
		a.alterColumn(n)
	case pg.AlterTableType_AT_SetStatistics, pg.AlterTableType_AT_SetStorage, pg.AlterTableType_AT_SetCompression,
		pg.AlterTableType_AT_SetOptions, pg.AlterTableType_AT_ResetOptions:
		a.tuneColumn(r, n)
	default:
		a.applyRecorded(n)
	}
}

func duplicateColumn(r *catalog.Relation, name string) *pgerr.Error {
	return pgerr.New(pgerr.DuplicateColumn, `column "%s" of relation "%s" already exists`, name, r.Name)
}

// changeOptions also moves the rows if their placement changes.
func (a *alteration) changeOptions(n *pg.AlterTableCmd) {
	r, options := a.table, n.Def.GetList().Items
	for _, option := range options {
		name := option.GetDefElem().Defname
		r.Options = withoutOption(r.Options, name)
		if name == "shard" {
			r.Shard = nil
		}
		a.rows.rewrite = a.rows.rewrite || name == "shard" || name == catalog.ShardKeyOption
	}
	if n.Subtype == pg.AlterTableType_AT_SetRelOptions {
		a.setOptions(r, options)
	}
}
