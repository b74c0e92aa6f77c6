package executor

import (
	"time"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/types"
)

// filterEnv suffices for row filters, which are immutable. The path has the configurations of text search.
type filterEnv struct {
	*catalog.Path
	style *types.Style
}

func (e filterEnv) Style() *types.Style      { return e.style }
func (filterEnv) TransactionTime() time.Time { return time.Now() }
func (filterEnv) StatementTime() time.Time   { return time.Now() }
func (filterEnv) Memory() *quota.Account     { return nil }
func (filterEnv) Interrupted() error         { return nil }

// CompileRowFilters returns the test that a row of r meets one of the filters of a catalog.Published. Without filters,
// every row passes. A row has a value for each of r.Columns. The test takes no lock, and serves one goroutine at a time.
func CompileRowFilters(cat *catalog.Snapshot, r *catalog.Relation, filters []*catalog.Source) (func([]types.Value) (bool, error), error) {
	if len(filters) == 0 {
		return func([]types.Value) (bool, error) { return true, nil }, nil
	}
	path := catalog.NewPath(cat, cat.Schema(r.Parent).Parent, nil, catalog.Superuser, "")
	env := filterEnv{path, types.DefaultStyle()}
	condition, t, columns, err := bind.RowFilters(bind.Context{Catalog: path, Env: env}, r, filters)
	if err != nil {
		return nil, err
	}
	compiler := &eval.Compiler{Env: env, Slots: make([]types.Value, len(columns.Info))}
	test := compiler.Test(condition)
	slots := compiler.Slots[t.First:t.Col(len(r.Columns))]
	return func(row []types.Value) (bool, error) {
		copy(slots, row)
		return test()
	}, nil
}
