package bind

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// withoutDomain returns a value of a domain as one of its base type, and any other as it is.
func withoutDomain(e *plan.Expr) *plan.Expr {
	if e.Type.Base == nil {
		return e
	}
	base := at(e.Location, plan.New(plan.Relabel, e.Type.Base, e))
	base.Syntax = plan.AsImplicitCast
	base.Typmod = e.Type.BaseTypmod
	return base
}

// tryCoerceToDomain converts e to a domain's base type, and has the result checked when it is computed.
func (b *binder) tryCoerceToDomain(e *plan.Expr, domain *types.Type, context function.CastContext) *plan.Expr {
	if context == function.Explicit {
		e = b.integerAsBits(e, domain.Base, domain.BaseTypmod)
	}
	base := b.tryCoerce(b.intervalLiteral(e, domain.Base, domain.BaseTypmod), domain.Base, context)
	if base == nil {
		return nil
	}
	return toDomain(fitTypmod(base, domain.BaseTypmod, castSyntax(context)), domain, castSyntax(context))
}

func toDomain(e *plan.Expr, domain *types.Type, syntax plan.Syntax) *plan.Expr {
	return at(e.Location, plan.NewCall(function.Resolved{Func: function.ToDomain, Result: domain}, syntax, e))
}

// typeDefault returns what a column gets if it has no default of its own: that of its domain, or NULL.
func (b *binder) typeDefault(name string, t *types.Type) *plan.Expr {
	if t.Base == nil {
		return plan.Constant(t, types.Null)
	}
	source := b.Catalog.Domain(t.OID).Default
	if source == nil {
		return b.coerce(plan.Constant(types.Unknown, types.Null), t)
	}
	return b.inTableDefinition(source, func(tree *pg.Node) *plan.Expr { return b.domainDefault(tree, name, t, -1) })
}

func (b *binder) domainDefault(node *pg.Node, name string, to *types.Type, typmod int32) *plan.Expr {
	return b.assign(b.expr(&scope{clause: clause{name: defaultClause}}, node), name, to, typmod, "default expression")
}

// DefineDomainDefault checks a domain's default and returns its stored form.
func DefineDomainDefault(ctx Context, d *catalog.Domain, node *pg.Node) (_ *catalog.Source, err error) {
	defer pgerr.Catch(&err)
	b := newRecorder(ctx)
	b.domainDefault(node, d.Name, b.Catalog.Type(d.Base), d.Typmod)
	b.recording.SQL, err = parser.Deparse(node)
	return b.recording, err
}

// TraceDomainDefault binds a domain's default, to print it.
func TraceDomainDefault(ctx Context, d *catalog.Domain) (_ *plan.Expr, _ *Trace, err error) {
	defer pgerr.Catch(&err)
	b := newTracer(ctx)
	bind := func(tree *pg.Node) *plan.Expr { return b.domainDefault(tree, d.Name, b.Catalog.Type(d.Base), d.Typmod) }
	return b.inTableDefinition(d.Default, bind), b.trace, nil
}

// domainValue makes the column that VALUE stands for in a domain's checks.
func (b *binder) domainValue(d *catalog.Domain) plan.Col {
	return b.addColumn(plan.ColInfo{Name: "value", Type: b.Catalog.Type(d.Base), Typmod: d.Typmod})
}

func (b *binder) domainCondition(node *pg.Node, value plan.Col) *plan.Expr {
	s := &scope{clause: clause{name: string(ForCheck)}, items: []*fromItem{{columns: []column{{name: "value", col: value}}}}}
	return b.argumentOf("CHECK", b.expr(s, node), types.Bool)
}

func (b *binder) storedDomainCondition(source *catalog.Source, value plan.Col) *plan.Expr {
	return b.inTableDefinition(source, func(tree *pg.Node) *plan.Expr { return b.domainCondition(tree, value) })
}

// DefineDomainCheck checks the condition of a domain's constraint and returns its stored form.
func DefineDomainCheck(ctx Context, d *catalog.Domain, node *pg.Node) (_ *catalog.Source, err error) {
	defer pgerr.Catch(&err)
	b := newRecorder(ctx)
	b.domainCondition(node, b.domainValue(d))
	b.recording.SQL, err = parser.Deparse(node)
	return b.recording, err
}

// TraceDomainCheck binds a domain's check, to print it or to run it. It reads the value from the returned column.
func TraceDomainCheck(ctx Context, d *catalog.Domain, source *catalog.Source) (_ *plan.Expr, _ plan.Col, _ *Trace, err error) {
	defer pgerr.Catch(&err)
	b := newTracer(ctx)
	value := b.domainValue(d)
	return b.storedDomainCondition(source, value), value, b.trace, nil
}

// BreakingDomain binds a query that returns a row if a value in a column violates
// a domain's check or, if condition is nil, its NOT NULL.
func BreakingDomain(
	ctx Context, column catalog.TableColumnRef, d *catalog.Domain, condition *catalog.Source,
) (_ *plan.Statement, err error) {
	defer pgerr.Catch(&err)
	b := newBinder(ctx)
	scan := &plan.Scan{Table: b.newTable(column.Table, column.Table.Name)}
	stored := b.columns.Ref(scan.Table.Col(column.Position))
	if condition == nil {
		return b.anyRowOf(filtered(scan, b.isNullValue(stored))), nil
	}
	value := b.domainValue(d)
	holds := plan.New(plan.Let, types.Bool, stored, b.storedDomainCondition(condition, value))
	holds.Col = value
	return b.anyRowOf(filtered(scan, not(holds))), nil
}
