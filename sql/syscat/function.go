package syscat

import (
	"strings"

	"github.com/txdb/txdb/sql/builtins"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/types"
)

// call is one call of a function.
type call struct {
	*executor.Conn
	cat   *catalog.Path
	args  []types.Value
	style *types.Style
}

func newCall(c *builtins.Call, args []types.Value) call {
	conn := executor.ConnOf(c.Env)
	return call{conn, conn.Catalog(), args, c.Env.Style()}
}

func (c call) oid(i int) catalog.OID { return oidOf(c.args[i]) }

// flag returns an optional boolean argument.
func (c call) flag(i int) bool { return i < len(c.args) && c.args[i].Bool() }

// parseSignature reads "name(type, type) result". "nullable" after it makes
// the function see NULL arguments.
func parseSignature(signature string) *builtins.Func {
	name, rest, _ := strings.Cut(strings.TrimSpace(signature), "(")
	params, rest, _ := strings.Cut(rest, ")")
	result, nullable := strings.CutSuffix(strings.TrimSpace(rest), " nullable")
	f := &builtins.Func{Name: name, Result: types.ByName(result), Volatility: builtins.Stable, CalledOnNull: nullable}
	for param := range strings.FieldsSeq(strings.ReplaceAll(params, ",", " ")) {
		f.Args = append(f.Args, types.ByName(param))
	}
	return f
}

// define registers a function under signatures that are joined by semicolons.
// Its result is converted as a table's cell is.
func define(signatures string, body func(call) (any, error)) {
	for signature := range strings.SplitSeq(signatures, ";") {
		f := parseSignature(signature)
		f.Eval = func(c *builtins.Call, args []types.Value) (types.Value, error) {
			result, err := body(newCall(c, args))
			if err != nil {
				return types.Null, err
			}
			return toValue(f.Result, result), nil
		}
		builtins.Register(f)
	}
}

// defineSet registers a function that returns rows of the given columns.
func defineSet(signature, columns string, body func(call, *scan)) {
	f, l := parseSignature(signature), parseColumns(columns)
	f.Columns = l.fields
	f.Rows = func(c *builtins.Call, args []types.Value, emit func([]types.Value) error) error {
		s := &scan{layout: l, emit: func(values ...types.Value) error { return emit(values) }}
		s.Env = c.Env
		body(newCall(c, args), s)
		return s.err
	}
	builtins.Register(f)
}

// always is the body of a function whose answer does not depend on its arguments.
func always(result any) func(call) (any, error) {
	return func(call) (any, error) { return result, nil }
}
