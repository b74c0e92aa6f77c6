package routine

import (
	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/plpgsql"
	"github.com/txdb/txdb/sql/types"
)

// query is a piece of SQL in the code, with what has been prepared for it.
type query struct {
	*plpgsql.Query
	binding
	scalar *scalar
	plan   *executor.Statement
}

// queryOf returns the prepared form of a query, ready to be bound against this call.
func (f *frame) queryOf(source *plpgsql.Query) *query {
	q := f.queries[source.Index]
	if q == nil || !q.suits(f) {
		q = &query{Query: source, binding: binding{scope: source.Scope}}
		if f.routine.Statements != nil {
			q.definition = f.routine.Statements[source.Index]
		}
		f.queries[source.Index] = q
	}
	q.frame = f
	return q
}

// runSource runs a query that is written in the code, or that EXECUTE computes.
func (f *frame) runSource(source plpgsql.Source, into *sink) error {
	if source.Static != nil {
		return f.runQuery(f.queryOf(source.Static), into)
	}
	d, err := f.dynamicOf(source)
	if err != nil {
		return err
	}
	defer d.memory.Release()
	for i, raw := range d.statements {
		result := into
		if i < len(d.statements)-1 {
			result = &sink{row: ignoreRow}
		}
		if err := f.runStatement(f.dynamicStatement(d, raw.Stmt), result); err != nil {
			return err
		}
	}
	return nil
}

func ignoreRow([]types.Value) error { return nil }

// statement is a statement that is about to run, whether it was written in the code or computed.
type statement struct {
	text    string
	node    *pg.Node
	prepare func() (*executor.Statement, error)
	// values returns those of the parameters, once the statement is planned.
	values func() []types.Value
}

func (f *frame) staticStatement(q *query) statement {
	return statement{
		text: q.Text, node: q.Node,
		prepare: func() (*executor.Statement, error) { return f.planOf(q) },
		values:  func() []types.Value { return q.valuesIn(f) },
	}
}

func (f *frame) dynamicStatement(d *dynamic, node *pg.Node) statement {
	return statement{
		text: d.text, node: node,
		prepare: func() (*executor.Statement, error) { return f.conn.PrepareNested(node, d, d.types) },
		values:  func() []types.Value { return d.values },
	}
}

func (f *frame) runQuery(q *query, into *sink) error {
	s := f.staticStatement(q)
	if into.runsCode {
		s.values = func() []types.Value {
			f.share(q)
			return q.valuesIn(f)
		}
	}
	return f.runStatement(s, into)
}

// planOf prepares a query, or returns the statement that was prepared before.
func (f *frame) planOf(q *query) (*executor.Statement, error) {
	if q.plan != nil {
		return q.plan, nil
	}
	node, err := f.withCursorName(q)
	if err != nil {
		return nil, err
	}
	s, err := f.conn.PrepareNested(node, &q.binding, nil)
	if err == nil && executor.IsPlanned(node) && node == q.Node {
		q.plan = s
	}
	return s, err
}

// withCursorName returns a query's tree, or a copy with the cursor's name if it says WHERE CURRENT OF a variable.
func (f *frame) withCursorName(q *query) (*pg.Node, error) {
	currentOf := func(n *pg.Node) *pg.CurrentOfExpr {
		if update := n.GetUpdateStmt(); update != nil {
			return update.WhereClause.GetCurrentOfExpr()
		}
		return n.GetDeleteStmt().GetWhereClause().GetCurrentOfExpr()
	}
	if currentOf(q.Node) == nil {
		return q.Node, nil
	}
	v, _ := q.Scope.Lookup([]string{currentOf(q.Node).CursorName}, f.isRecord)
	if v == nil || f.variables[v.Slot].Type != types.Refcursor {
		return q.Node, nil
	}
	name, err := f.cursorName(v)
	node := proto.Clone(q.Node).(*pg.Node)
	currentOf(node).CursorName = name
	return node, err
}
