package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// outputList is a select list, followed by hidden outputs that only ORDER BY and DISTINCT ON need.
type outputList struct {
	b     *binder
	names []string // of the outputs that are not hidden
	exprs []*plan.Expr
}

func (b *binder) outputs(s *scope, targets []*pg.Node) *outputList {
	list := &outputList{b: b}
	for _, node := range targets {
		target := node.GetResTarget()
		names, values, ok := b.expandStar(s, target.Val)
		if !ok {
			names = []string{targetName(target)}
			values = []*plan.Expr{b.expr(s, target.Val)}
		}
		list.names = append(list.names, names...)
		list.exprs = append(list.exprs, values...)
	}
	if len(list.exprs) > maxOutputColumns {
		fail(noLocation, pgerr.TooManyColumns, "target lists can have at most %d entries", maxOutputColumns)
	}
	return list
}

// resolveType gives output i a type, if that is still unknown, and returns the output.
func (l *outputList) resolveType(i int) *plan.Expr {
	l.exprs[i] = l.b.resolveUnknown(l.exprs[i])
	return l.exprs[i]
}

// resolveTypes is resolveType for all outputs. With keepUntyped it takes out those of unknown type instead, and returns them.
func (l *outputList) resolveTypes(typing outputTyping) (untyped map[int]*plan.Expr) {
	for i, e := range l.exprs {
		if typing == keepUntyped && e.Type == types.Unknown {
			if untyped == nil {
				untyped = map[int]*plan.Expr{}
			}
			untyped[i] = e
			l.exprs[i] = plan.Constant(types.Text, types.Null)
		}
		l.resolveType(i)
	}
	return untyped
}

// find returns the position of the output that a bare name or a number in a clause stands for, or -1.
func (l *outputList) find(s *scope, node *pg.Node, clause string) int {
	i := l.untracedFind(s, node, clause)
	if i >= 0 && l.b.tracing() {
		l.b.trace.Outputs[node] = i
	}
	return i
}

func (l *outputList) untracedFind(s *scope, node *pg.Node, clause string) int {
	if n := node.GetAConst(); n != nil {
		if n.GetIval() == nil {
			fail(n.Location, pgerr.SyntaxError, "non-integer constant in %s", clause)
		}
		position := int(n.GetIval().Ival)
		if position < 1 || position > len(l.names) {
			fail(n.Location, pgerr.InvalidColumnReference, "%s position %d is not in select list", clause, position)
		}
		return position - 1
	}
	n := node.GetColumnRef()
	if len(n.GetFields()) != 1 {
		return -1
	}
	name := n.Fields[0].GetString_().GetSval()
	found := -1
	if clause == "GROUP BY" { // there, an input column comes before an output of the same name
		if _, isInput := s.findColumn(name, n.Location); isInput {
			return -1
		}
	}
	for i := range l.names {
		if l.names[i] != name {
			continue
		}
		if found < 0 {
			found = i
		} else if !plan.Equal(l.exprs[found], l.exprs[i]) {
			fail(n.Location, pgerr.AmbiguousColumn, `%s "%s" is ambiguous`, clause, name)
		}
	}
	return found
}

// findOrAdd returns the position of the output for an item of ORDER BY or DISTINCT ON. It adds a hidden one if there is none.
func (l *outputList) findOrAdd(s *scope, node *pg.Node, clause string) int {
	defer s.enter(clause, allowAll)()
	i := l.find(s, node, clause)
	if i < 0 {
		e := l.b.expr(s, node)
		i = slices.IndexFunc(l.exprs, func(have *plan.Expr) bool { return sameKey(have, e) })
		if i < 0 {
			i = len(l.exprs)
			l.exprs = append(l.exprs, e)
		}
	}
	l.resolveType(i)
	return i
}
