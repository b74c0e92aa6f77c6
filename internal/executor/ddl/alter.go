package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/internal/pgerr"
	"github.com/txdb/txdb/internal/planner/bind"
	"github.com/txdb/txdb/internal/sql/catalog"
	"github.com/txdb/txdb/internal/sql/parser"
	"github.com/txdb/txdb/internal/txn"
)

// lockFor returns PostgreSQL's lock for a form of ALTER TABLE.
func lockFor(n *pg.AlterTableCmd) txn.TableMode {
	switch n.Subtype {
	case pg.AlterTableType_AT_ValidateConstraint, pg.AlterTableType_AT_SetStatistics, pg.AlterTableType_AT_SetRelOptions, pg.AlterTableType_AT_ResetRelOptions:
		return txn.ShareUpdateExclusive
	case pg.AlterTableType_AT_AddConstraint:
		if n.Def.GetConstraint().Contype == pg.ConstrType_CONSTR_FOREIGN {
			return txn.ShareRowExclusive
		}
	}
	return txn.AccessExclusive
}

// phase orders the commands of one statement: drops come first, and constraints after the columns they may name.
func phase(n *pg.AlterTableCmd) int {
	switch n.Subtype {
	case pg.AlterTableType_AT_DropColumn, pg.AlterTableType_AT_DropConstraint:
		return 0
	case pg.AlterTableType_AT_AddConstraint, pg.AlterTableType_AT_ValidateConstraint, pg.AlterTableType_AT_AlterConstraint:
		return 2
	}
	return 1
}

func (d runner) alterTable(n *pg.AlterTableStmt) {
	var commands []*pg.AlterTableCmd
	var mode txn.TableMode
	for _, node := range n.Cmds {
		commands, mode = append(commands, node.GetAlterTableCmd()), max(mode, lockFor(node.GetAlterTableCmd()))
	}
	r, ix := d.target(n.Relation, n.Objtype, mode, n.MissingOk)
	slices.SortStableFunc(commands, func(a, b *pg.AlterTableCmd) int { return phase(a) - phase(b) })
	for i := 0; r != nil && i < len(commands); i++ {
		if command := commands[i]; command.Subtype == pg.AlterTableType_AT_ChangeOwner {
			d.setRelationOwner(d.edit(r.OID), ix, d.role(command.Newowner))
		} else if n.Objtype != pg.ObjectType_OBJECT_TABLE {
			unsupported("ALTER %s ... %s", parser.ObjectKind(n.Objtype), parser.ActionName(command))
		} else if ix != nil || r.Kind != catalog.KindTable {
			check(wrongKind(n.Relation.Relname, "table"))
		} else {
			d.alterOnce(d.Catalog().Relation(r.OID), command)
		}
	}
}

func (d runner) alterOnce(r *catalog.Relation, n *pg.AlterTableCmd) {
	cascade := n.Behavior == pg.DropBehavior_DROP_CASCADE
	switch n.Subtype {
	case pg.AlterTableType_AT_DropColumn:
		if position := r.ColumnIndex(n.Name); position >= 0 {
			d.dropAll([]part{{kind: columnPart, owner: r.OID, id: uint32(position)}}, cascade)
		} else if bind.IsSystemColumn(n.Name) {
			fail(pgerr.FeatureNotSupported, `cannot drop system column "%s"`, n.Name)
		} else {
			d.tolerate(n.MissingOk, undefinedColumn(r, n.Name))
		}
	case pg.AlterTableType_AT_DropConstraint:
		if c := r.Constraint(n.Name); c != nil {
			d.dropAll([]part{constraintOf(r, c)}, cascade)
		} else {
			d.tolerate(n.MissingOk, undefinedConstraint(r, n.Name))
		}
	default:
		d.alter(r.OID, func(a *alteration) { a.apply(n) })
		if n.Subtype == pg.AlterTableType_AT_AlterColumnType {
			d.recheckForeignKeys(r.OID, r.ColumnIndex(n.Name))
		}
	}
}

func (a *alteration) apply(n *pg.AlterTableCmd) {
	r := a.table
	constraint := func(name string) *catalog.Constraint {
		if r.Constraint(name) == nil {
			check(undefinedConstraint(r, name))
		}
		return r.Constraint(name)
	}
	switch n.Subtype {
	case pg.AlterTableType_AT_AddColumn:
		if def := n.Def.GetColumnDef(); r.ColumnIndex(def.Colname) >= 0 {
			a.tolerate(n.MissingOk, duplicateColumn(r, def.Colname))
		} else {
			a.addColumn(def)
		}
	case pg.AlterTableType_AT_AddConstraint:
		a.constraints = append(a.constraints, n.Def.GetConstraint())
	case pg.AlterTableType_AT_ValidateConstraint:
		constraint(n.Name).NotValid = false
	case pg.AlterTableType_AT_AlterConstraint:
		def := n.Def.GetConstraint()
		c := constraint(def.Conname)
		if !slices.ContainsFunc(r.ForeignKeys, func(fk catalog.ForeignKey) bool { return fk.OID == c.OID }) {
			fail(pgerr.WrongObjectType, `constraint "%s" of relation "%s" is not a foreign key constraint`, c.Name, r.Name)
		}
		c.Deferrable, c.Deferred = def.Deferrable, def.Initdeferred
	case pg.AlterTableType_AT_SetRelOptions, pg.AlterTableType_AT_ResetRelOptions:
		a.changeOptions(n)
	case pg.AlterTableType_AT_SetLogged, pg.AlterTableType_AT_SetUnLogged:
		r.Unlogged = n.Subtype == pg.AlterTableType_AT_SetUnLogged
	case pg.AlterTableType_AT_ColumnDefault, pg.AlterTableType_AT_SetNotNull, pg.AlterTableType_AT_DropNotNull, pg.AlterTableType_AT_AlterColumnType,
		pg.AlterTableType_AT_SetExpression, pg.AlterTableType_AT_DropExpression,
		pg.AlterTableType_AT_AddIdentity, pg.AlterTableType_AT_SetIdentity, pg.AlterTableType_AT_DropIdentity:
		a.alterColumn(n)
	case pg.AlterTableType_AT_SetStatistics, pg.AlterTableType_AT_SetStorage, pg.AlterTableType_AT_SetCompression:
		column(r, n.Name) // these only tune PostgreSQL's storage
	default:
		unsupported("ALTER TABLE ... %s", parser.ActionName(n))
	}
}

func duplicateColumn(r *catalog.Relation, name string) *pgerr.Error {
	return pgerr.New(pgerr.DuplicateColumn, `column "%s" of relation "%s" already exists`, name, r.Name)
}

// changeOptions also moves the rows if the table is pinned or unpinned.
func (a *alteration) changeOptions(n *pg.AlterTableCmd) {
	r, options := a.table, n.Def.GetList().Items
	for _, option := range options {
		name := option.GetDefElem().Defname
		if r.Options = withoutOption(r.Options, name); name == "shard" {
			r.Shard, a.rewrite = nil, true
		}
	}
	if n.Subtype == pg.AlterTableType_AT_SetRelOptions {
		a.setOptions(r, options)
	}
}
