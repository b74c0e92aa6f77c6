package syscat

import (
	"slices"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// registerTypeIO adds the four functions that pg_type names for each type, such as uuid_in and uuid_send.
func registerTypeIO(reg registrar) {
	base := reg.Registry.Registry
	for _, f := range []struct {
		stem   string
		t      *types.Type
		inputs []*types.Type // beyond the first
	}{
		{"array_", types.AnyArray, withTypmod}, {"record_", types.RecordType, withTypmod}, {"domain_", types.Any, withTypmod},
		{"range_", types.AnyRange, withTypmod}, {"multirange_", types.AnyMultirange, withTypmod},
		{"enum_", types.AnyEnum, []*types.Type{types.OID}},
	} {
		names := [4]string{f.stem + "in", f.stem + "out", f.stem + "recv", f.stem + "send"}
		declareInput(base, names, f.t, f.inputs)
		if f.t != types.Any { // a domain is printed as its base type is
			declareOutput(base, names, f.t)
		}
	}
	declareTypeIO(base)
	for _, e := range reg.Extensions() {
		declareTypeIO(e.Registry)
	}
}

// withTypmod holds the further parameters of an input function that heeds a type modifier.
var withTypmod = []*types.Type{types.OID, types.Int4}

var typesWithTypmod = []*types.Type{
	types.Bpchar, types.Varchar, types.Numeric, types.Bit, types.Varbit,
	types.Time, types.Timetz, types.Timestamp, types.Timestamptz, types.Interval,
}

func declareTypeIO(r *function.Registry) {
	for _, t := range r.Types() {
		if isArray(t) || t.Family != nil || t == types.RecordType {
			continue
		}
		names := catalog.IOFunctionNames(t)
		declareInput(r, names, t, choose(slices.Contains(typesWithTypmod, t), withTypmod, nil))
		declareOutput(r, names, t)
	}
}

// declareInput adds a type's input and receive functions. No query can make the latter's argument.
func declareInput(r *function.Registry, names [4]string, t *types.Type, more []*types.Type) {
	input := func(c *function.Call, args []types.Value) (types.Value, error) {
		typmod := int32(-1)
		if len(args) == 3 {
			typmod = int32(args[2].Int())
		}
		return t.ParseTypmod(c.Env.Style(), args[0].Str(), typmod, false)
	}
	for name, from := range map[string]*types.Type{names[0]: types.Cstring, names[2]: types.Internal} {
		r.AddFunction(&function.Func{
			Name: name, Args: append([]*types.Type{from}, more...), Result: t, Volatility: function.Stable, Eval: input,
		})
	}
}

func declareOutput(r *function.Registry, names [4]string, t *types.Type) {
	args := []*types.Type{t}
	r.AddFunction(&function.Func{
		Name: names[1], Args: args, Result: types.Cstring, Volatility: function.Stable, PrintsArguments: true, Eval: output,
	})
	// In PostgreSQL the binary form of text depends on the client's encoding.
	mayHoldText := t.Category == types.CategoryString || t.Category == types.CategoryPseudo
	r.AddFunction(&function.Func{
		Name: names[3], Args: args, Result: types.Bytea, Volatility: choose(mayHoldText, function.Stable, function.Immutable), Eval: send,
	})
}

func output(c *function.Call, args []types.Value) (types.Value, error) {
	return types.NewString(c.Text(0, args[0])), nil
}

func send(c *function.Call, args []types.Value) (types.Value, error) {
	return types.NewString(string(c.ArgTypes[0].AppendBinary(c.Env.Style(), nil, args[0]))), nil
}
