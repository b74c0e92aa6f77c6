package bind

import "github.com/txdb/txdb/planner/plan"

// projection gathers the columns to compute on top of a node.
type projection struct {
	b       *binder
	input   plan.Node
	compute []plan.Assignment
}

// add returns a column with the value of e and with the equality of its collation, reusing one if it can.
func (p *projection) add(name string, e *plan.Expr) plan.Col {
	isInput := e.Op == plan.Column && plan.Output(p.input).Has(e.Col)
	if isInput && p.b.columns.GroupOrder(e.Col).Collator == e.Collation().Collator().Equality() {
		return e.Col
	}
	col := p.b.columnFor(name, e)
	p.compute = append(p.compute, plan.Assignment{Col: col, Expr: e})
	return col
}

// addOutput returns a column with the value of col and the collation of e, the output that col holds. It is col if the collations agree.
func (p *projection) addOutput(name string, col plan.Col, e *plan.Expr) plan.Col {
	value := p.b.columns.Ref(col)
	if value.Collation().Same(e.Collation().Implicit()) {
		return col
	}
	col = p.b.columnFor(name, e)
	p.compute = append(p.compute, plan.Assignment{Col: col, Expr: value})
	return col
}

// node returns the input with the added columns.
func (p *projection) node() plan.Node {
	if len(p.compute) == 0 {
		return p.input
	}
	return &plan.Project{Input: p.input, Compute: p.compute}
}

// filtered puts a Filter on top of input, unless the condition is nil.
func filtered(input plan.Node, condition *plan.Expr) plan.Node {
	if condition == nil {
		return input
	}
	return &plan.Filter{Input: input, Condition: condition}
}

// oneRow returns the input of a query without FROM.
func oneRow() plan.Node { return &plan.Values{Tuples: [][]*plan.Expr{nil}} }
