package plan

import (
	"slices"
	"testing"

	"github.com/txdb/txdb/sql/types"
)

func column(c Col) *Expr { return &Expr{Op: Column, Col: c, Type: types.Bool} }

func let(c Col, value, body *Expr) *Expr {
	return &Expr{Op: Let, Col: c, Type: body.Type, Args: []*Expr{value, body}}
}

func TestOutputAndFreeColumns(t *testing.T) {
	rows := &Values{Cols: []Col{1, 2}}
	correlated := &Filter{Input: &Values{Cols: []Col{3}}, Condition: New(And, types.Bool, column(3), column(1))}
	exists := &Expr{Op: Exists, Type: types.Bool, Sub: &Subquery{Plan: correlated}}
	for name, test := range map[string]struct {
		node         Node
		output, free []Col
	}{
		"a filter on an outer column":     {correlated, []Col{3}, []Col{1}},
		"a lateral join supplies it":      {&Join{Left: rows, Right: correlated}, []Col{1, 2, 3}, nil},
		"so does a subquery's own query":  {&Filter{Input: rows, Condition: exists}, []Col{1, 2}, nil},
		"it is free through a subquery":   {&Filter{Input: &Values{}, Condition: exists}, nil, []Col{1}},
		"grouping hides other columns":    {&Aggregate{Input: rows, Keys: []Col{2}}, []Col{2}, nil},
		"the column of a Let is not free": {&Filter{Input: rows, Condition: let(8, column(9), column(8))}, []Col{1, 2}, []Col{9}},
	} {
		output, free := Output(test.node).List(), Free(test.node).List()
		if !slices.Equal(output, test.output) || !slices.Equal(free, test.free) {
			t.Errorf("%s: output %v and free %v, want %v and %v", name, output, free, test.output, test.free)
		}
	}
}

func TestEqualIgnoresTheColumnOfALet(t *testing.T) {
	if !Equal(let(8, column(1), column(8)), let(9, column(1), column(9))) {
		t.Error("two bindings of one expression differ")
	}
	if Equal(let(8, column(1), column(8)), let(9, column(1), column(2))) {
		t.Error("a bound column equals another column")
	}
}
