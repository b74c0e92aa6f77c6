package operator

import (
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/indexam/terms"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// queryFunc computes what a plan.Search looks for in this run.
type queryFunc func() (terms.Query, error)

func (p *Program) searchQuery(s *plan.Search) queryFunc {
	if s.Index != nil {
		return p.conditionQuery(s)
	}
	args := make([]queryFunc, len(s.Args))
	for i, arg := range s.Args {
		args[i] = p.searchQuery(arg)
	}
	combine := terms.AllOf
	if s.Op == plan.Or {
		combine = terms.AnyOf
	}
	return func() (_ terms.Query, err error) {
		parts := make([]terms.Query, len(args))
		for i := 0; i < len(args) && err == nil; i++ {
			parts[i], err = args[i]()
		}
		return combine(parts...), err
	}
}

// conditionQuery leaves an error in the condition's value to the filter, which raises it only for a row that gets so far.
func (p *Program) conditionQuery(s *plan.Search) queryFunc {
	value := p.Compile(s.Value)
	key, prefix := s.Index.Terms[s.Key], table.TermPrefix(s.Index, s.Key)
	return func() (terms.Query, error) {
		v, err := value()
		switch {
		case eval.Deferrable(err):
			return terms.Everything, nil
		case err != nil || v.IsNull():
			return terms.Nothing, err
		}
		values, t := []types.Value{v}, s.Value.Type
		if s.Any {
			values, t = v.Array().Elems, t.Underlying().Elem
		}
		q, err := key.QueryAny(p.Env, s.Operator, t, values)
		return q.Within(prefix), err
	}
}

// evaluateSearch sets the scan's query, which is Everything if it has no Search, and readies its arms.
func (s *scanner) evaluateSearch() (err error) {
	if s.search != nil {
		s.query, err = s.search()
	}
	s.usesArms = s.arms != nil
	for i := 0; s.usesArms && i < len(s.arms); i++ {
		s.usesArms, err = s.arms[i].evaluate()
	}
	return err
}

// findsRows reports whether this run reads by eachFound, and not by the scan's ranges.
func (s *scanner) findsRows() bool { return s.usesArms || !s.query.IsEverything() }

// eachFound visits the rows that the scan's query or its arms find.
func (s *scanner) eachFound(view *txn.View, visit func(txn.Entry) error) error {
	searcher := table.Searcher{View: view, Table: s.Table.Relation, Budget: s.p.conn.Budget(), ForWrite: s.WillLock}
	fetch := func(place txn.Place, key []byte) error { return s.flushReads(s.get(view, place, key, visit)) }
	if s.usesArms {
		return s.eachInArms(&searcher, fetch)
	}
	return searcher.Each(s.query, fetch)
}
