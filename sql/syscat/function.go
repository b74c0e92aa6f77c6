package syscat

import (
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/systable"
	"github.com/txdb/txdb/sql/types"
)

// call is one call of a function.
type call struct {
	*executor.Conn
	cat   *catalog.Path
	args  []types.Value
	style *types.Style
}

func newCall(c *function.Call, args []types.Value) (call, error) {
	conn, err := executor.ConnOf(c.Env)
	if err != nil {
		return call{}, err
	}
	return call{conn, conn.Catalog(), args, c.Env.Style()}, conn.RequireLeader()
}

func (c call) oid(i int) catalog.OID { return oidOf(c.args[i]) }

// flag returns an optional boolean argument.
func (c call) flag(i int) bool { return i < len(c.args) && c.args[i].Bool() }

// scalar adds a stable function. Its result is converted as a table's cell is.
func (reg registrar) scalar(signatures string, body func(call) (any, error)) {
	eval := func(site *function.Call, args []types.Value) (types.Value, error) {
		c, err := newCall(site, args)
		if err != nil {
			return types.Null, err
		}
		result, err := body(c)
		if err != nil {
			return types.Null, err
		}
		return systable.Value(site.Result, result), nil
	}
	reg.Declare(signatures, function.Func{Volatility: function.Stable, Eval: eval})
}

// set adds a stable function that returns rows of the given columns.
func (reg registrar) set(signature, columnList string, body func(call, *scan)) {
	columns := systable.ParseColumns(reg.Registry.Registry, columnList)
	rows := func(site *function.Call, args []types.Value, emit function.Emit) error {
		c, err := newCall(site, args)
		if err != nil {
			return err
		}
		s := &scan{columns: columns, emit: func(values ...types.Value) error { return emit(values) }}
		s.Env = site.Env
		body(c, s)
		return s.err
	}
	reg.Declare(signature, function.Func{Volatility: function.Stable, Columns: columns.Fields, Rows: rows})
}

// always is the body of a function whose answer does not depend on its arguments.
func always(result any) func(call) (any, error) {
	return func(call) (any, error) { return result, nil }
}
