package syscat

import (
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/planner/deparse"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// A pg_node_tree only says where a stored expression is; pg_get_expr prints it.
const nodeTreeFormat = "{%s :object %d :position %d}"

// The kinds of pg_node_tree.
const (
	defaultTree      = "DEFAULT"
	checkTree        = "CHECK"
	keysTree         = "KEYS"
	bodyTree         = "BODY"
	usingTree        = "USING"
	withCheckTree    = "WITHCHECK"
	statisticsTree   = "STATISTICS"
	predicateTree    = "PREDICATE"
	boundTree        = "BOUND"
	partitionKeyTree = "PARTITIONKEY"
	rowFilterTree    = "ROWFILTER"
)

func nodeTree(kind string, object catalog.OID, position int) string {
	return fmt.Sprintf(nodeTreeFormat, kind, object, position)
}

// Each of these gives NULL for an object that does not exist.
func registerDefinitions(reg registrar) {
	reg.scalar("pg_get_expr(pg_node_tree, oid) text; pg_get_expr(pg_node_tree, oid, bool) text", getExpr)
	reg.scalar("pg_get_indexdef(oid) text; pg_get_indexdef(oid, int4, bool) text", getIndexDef)
	reg.scalar("pg_get_constraintdef(oid) text; pg_get_constraintdef(oid, bool) text", func(c call) (any, error) {
		if d := domainWith(c.cat, c.oid(0)); d != nil {
			return domainConstraintDef(c.Context(), d, c.oid(0), c.flag(1))
		}
		return describe(c.Context(), c.oid(0), c.flag(1), func(d *describer) any { return d.constraint(c.oid(0)) })
	})
	reg.scalar("pg_get_viewdef(oid) text; pg_get_viewdef(oid, bool) text", func(c call) (any, error) {
		return viewDef(c.Context(), c.oid(0), c.flag(1))
	})
	reg.scalar("pg_get_viewdef(oid, int4) text", func(c call) (any, error) { return viewDef(c.Context(), c.oid(0), true) })
	reg.scalar("pg_get_viewdef(text) text; pg_get_viewdef(text, bool) text", func(c call) (any, error) {
		oid, err := c.Names().ObjectOID(types.Regclass, c.args[0].Str())
		if err != nil {
			return nil, err
		}
		return viewDef(c.Context(), oid, c.flag(1))
	})
	reg.scalar("pg_get_ruledef(oid) text; pg_get_ruledef(oid, bool) text", func(c call) (any, error) {
		query, err := viewDef(c.Context(), c.oid(0), c.flag(1))
		if query == nil || err != nil {
			return nil, err
		}
		r := c.cat.Relation(c.oid(0))
		return fmt.Sprintf("CREATE RULE \"_RETURN\" AS\n    ON SELECT TO %s DO INSTEAD %s", c.cat.Qualified(r.Parent, r.Name), query), nil
	})
}

// describer prints the parts of one table, and keeps the first error.
type describer struct {
	bind.Context
	table  *catalog.Relation
	pretty bool
	err    error
}

// describe runs print on the table that has the given part, if there is one.
func describe(ctx bind.Context, part catalog.OID, pretty bool, print func(*describer) any) (any, error) {
	d := &describer{Context: ctx, table: relationOf(ctx.Catalog, part), pretty: pretty}
	if d.table == nil {
		return nil, nil
	}
	result := print(d)
	return result, d.err
}

func (d *describer) expression(source *catalog.Source, position int) string {
	text, err := deparse.Expression(d.Context, d.table, source, position, d.pretty)
	if isUnprintable(source, err) {
		return "(" + source.SQL + ")"
	}
	if d.err == nil {
		d.err = err
	}
	return text
}

// isUnprintable reports whether err comes from text that the first data format stored with a
// part missing. The text is then shown as stored, so that it does not fail a dump of everything else.
func isUnprintable(source *catalog.Source, err error) bool {
	return err != nil && source != nil && !source.Verified && pgerr.From(err).Code != pgerr.QueryCanceled
}

func viewDef(ctx bind.Context, oid catalog.OID, pretty bool) (any, error) {
	r := relationOf(ctx.Catalog, oid)
	if r == nil || r.Query == nil {
		return nil, nil
	}
	text, err := deparse.View(ctx, r, pretty)
	if isUnprintable(r.Query, err) {
		return " " + r.Query.SQL + ";", nil
	}
	return text, err
}

func getExpr(c call) (any, error) {
	var kind string
	var object catalog.OID
	var position int
	if _, err := fmt.Sscanf(c.args[0].Str(), nodeTreeFormat, &kind, &object, &position); err != nil {
		return nil, pgerr.New(pgerr.InvalidParameterValue, "input is not an expression")
	}
	if kind == rowFilterTree {
		return rowFilterText(c, object)
	}
	if kind == statisticsTree {
		return describeStatistics(c, object, func(d *describer, s *catalog.Statistics) any {
			return strings.Join(d.statisticsExpressions(s), ", ")
		})
	}
	if d := domainWith(c.cat, object); d != nil {
		return domainExpr(c.Context(), d, object, c.flag(2))
	}
	return describe(c.Context(), object, c.flag(2), func(d *describer) any {
		r, ix := d.table, d.table.Index(object)
		switch check := findCheck(r, object); {
		case kind == defaultTree && position >= 0 && position < len(r.Columns) && hasDefault(&r.Columns[position]):
			return d.expression(r.Columns[position].Default, position)
		case kind == checkTree && check != nil:
			return d.expression(check.Expr, -1)
		case kind == usingTree && r.Policy(object) != nil:
			return d.policyCondition(r.Policy(object).Using)
		case kind == withCheckTree && r.Policy(object) != nil:
			return d.policyCondition(r.Policy(object).Check)
		case kind == predicateTree && ix != nil && ix.Predicate != nil:
			return d.expression(ix.Predicate, -1)
		case kind == boundTree && r.IsPartition():
			return d.bound()
		case kind == partitionKeyTree && r.IsPartitioned():
			return d.partitionExpressions()
		case kind == keysTree && ix != nil:
			var texts []string
			for _, key := range ix.Keys {
				if key.Expr != nil {
					texts = append(texts, d.expression(key.Expr, -1))
				}
			}
			return strings.Join(texts, ", ")
		}
		return nil
	})
}

func findCheck(r *catalog.Relation, oid catalog.OID) *catalog.Check {
	if i := slices.IndexFunc(r.Checks, func(c catalog.Check) bool { return c.OID == oid }); i >= 0 {
		return &r.Checks[i]
	}
	return nil
}

func columnList(r *catalog.Relation, positions []int) string {
	return "(" + joinWith(types.QuoteIdent, r.ColumnNames(positions)) + ")"
}

func (d *describer) constraint(oid catalog.OID) any {
	r := d.table
	for i := range r.Indexes {
		if ix := &r.Indexes[i]; ix.Constraint != nil && ix.Constraint.OID == oid {
			if ix.Exclusion != nil {
				return d.exclusion(ix) + attributes(ix.Constraint)
			}
			return choose(ix.Primary, "PRIMARY KEY ", "UNIQUE ") + choose(ix.NullsNotDistinct, "NULLS NOT DISTINCT ", "") +
				columnList(r, ix.KeyColumns()) + d.included(ix) + attributes(ix.Constraint)
		}
	}
	for i := range r.ForeignKeys {
		if fk := &r.ForeignKeys[i]; fk.OID == oid {
			return d.foreignKey(fk) + attributes(&fk.Constraint)
		}
	}
	if check := findCheck(r, oid); check != nil {
		return "CHECK (" + d.expression(check.Expr, -1) + ")" + choose(check.NoInherit, " NO INHERIT", "") + attributes(&check.Constraint)
	}
	return nil
}

func attributes(c *catalog.Constraint) string {
	return choose(c.Deferrable, " DEFERRABLE", "") + choose(c.Deferred, " INITIALLY DEFERRED", "") + choose(c.NotValid, " NOT VALID", "")
}

var actionWords = map[catalog.Action]string{
	catalog.NoAction: "NO ACTION", catalog.Restrict: "RESTRICT", catalog.Cascade: "CASCADE",
	catalog.SetNull: "SET NULL", catalog.SetDefault: "SET DEFAULT",
}

func (d *describer) foreignKey(fk *catalog.ForeignKey) string {
	parent := d.Catalog.Relation(fk.Parent)
	return "FOREIGN KEY " + columnList(d.table, fk.Columns) + " REFERENCES " + d.Catalog.RelationName(parent) +
		columnList(parent, fk.ParentColumns) +
		choose(fk.MatchFull, " MATCH FULL", "") +
		choose(fk.OnUpdate != catalog.NoAction, " ON UPDATE "+actionWords[fk.OnUpdate], "") +
		choose(fk.OnDelete != catalog.NoAction, " ON DELETE "+actionWords[fk.OnDelete], "") +
		choose(len(fk.SetOnDelete) > 0, " "+columnList(d.table, fk.SetOnDelete), "")
}
