package parser

import (
	pg "github.com/pganalyze/pg_query_go/v6"
)

// Slot ties a parameter to the literal that it stands for.
type Slot struct {
	Literal int  // an index into Shape.Literals
	Negated bool // the grammar folded a minus sign into the constant
}

// Parameterize replaces with parameters the constants of stmt that serve only as values, and
// returns one slot for each parameter. s must be the shape of stmt's text.
//
// It looks only at WHERE, SET and VALUES, and within an operation only if that also reads
// a column. Elsewhere a literal may be a column's position or a type modifier, may have to
// match another expression, or may raise an error when constants are folded.
func (s *Shape) Parameterize(stmt *pg.Node) []Slot {
	p := parameterizer{byLocation: make(map[int32]Slot, len(s.Literals))}
	for i, literal := range s.Literals {
		p.byLocation[literal.start] = Slot{Literal: i}
		if literal.minus >= 0 && literal.Kind != StringLiteral {
			p.byLocation[literal.minus] = Slot{Literal: i, Negated: true}
		}
	}
	switch n := stmt.Node.(type) {
	case *pg.Node_SelectStmt:
		p.expression(n.SelectStmt.WhereClause)
	case *pg.Node_DeleteStmt:
		p.expression(n.DeleteStmt.WhereClause)
	case *pg.Node_UpdateStmt:
		p.assignments(n.UpdateStmt.TargetList)
		p.expression(n.UpdateStmt.WhereClause)
	case *pg.Node_InsertStmt:
		p.values(n.InsertStmt.SelectStmt.GetSelectStmt())
		p.assignments(n.InsertStmt.OnConflictClause.GetTargetList())
	}
	return p.slots
}

// parameterizer walks a tree for Parameterize.
type parameterizer struct {
	byLocation map[int32]Slot // by the location that the grammar gives the literal's constant
	slots      []Slot
}

// values visits the rows of INSERT ... VALUES. With ORDER BY, LIMIT, OFFSET or WITH, the rows do not
// take their types from the target columns, so their constants are left alone.
func (p *parameterizer) values(v *pg.SelectStmt) {
	if v == nil || v.SortClause != nil || v.LimitCount != nil || v.LimitOffset != nil || v.WithClause != nil {
		return
	}
	for _, row := range v.ValuesLists {
		p.operands(row.GetList().Items...)
	}
}

func (p *parameterizer) assignments(targets []*pg.Node) {
	for _, target := range targets {
		p.operands(target.GetResTarget().Val)
	}
}

// operands replaces each node that is a literal, and looks inside the others.
func (p *parameterizer) operands(nodes ...*pg.Node) {
	for _, node := range nodes {
		constant := node.GetAConst()
		if constant == nil {
			p.expression(node)
		} else if slot, ok := p.byLocation[constant.Location]; ok {
			p.slots = append(p.slots, slot)
			node.Node = pg.MakeParamRefNode(int32(len(p.slots)), constant.Location).Node
		}
	}
}

func (p *parameterizer) expression(node *pg.Node) {
	switch n := node.GetNode().(type) {
	case *pg.Node_BoolExpr:
		for _, arg := range n.BoolExpr.Args {
			p.expression(arg)
		}
	case *pg.Node_List:
		p.operands(n.List.Items...)
	case *pg.Node_AExpr:
		if readsColumn(n.AExpr.Lexpr) || readsColumn(n.AExpr.Rexpr) {
			p.operands(n.AExpr.Lexpr, n.AExpr.Rexpr)
		}
	}
}

func readsColumn(node *pg.Node) bool {
	if e := node.GetAExpr(); e != nil {
		return readsColumn(e.Lexpr) || readsColumn(e.Rexpr)
	}
	return node.GetColumnRef() != nil
}
