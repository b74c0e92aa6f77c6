package syscat

import (
	"slices"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// registerSend adds the function that pg_type.typsend names for each type, such as uuid_send.
func registerSend(reg registrar) {
	base := reg.Registry.Registry
	declareSend(base)
	for _, e := range reg.Extensions() {
		declareSend(e.Registry)
	}
	base.Scalar("array_send(anyarray) bytea stable; enum_send(anyenum) bytea stable; record_send(record) bytea stable", send)
}

func declareSend(r *function.Registry) {
	for _, t := range r.Types() {
		hasNone := slices.Contains([]*types.Type{types.Unknown, types.ACLItem, types.Refcursor}, t)
		if hasNone || isArray(t) || t.Category == types.CategoryPseudo {
			continue
		}
		// In PostgreSQL the binary form of text depends on the client's encoding.
		volatility := choose(t.Category == types.CategoryString, function.Stable, function.Immutable)
		r.AddFunction(&function.Func{
			Name: catalog.IOFunctionNames(t)[3], Args: []*types.Type{t}, Result: types.Bytea, Volatility: volatility, Eval: send,
		})
	}
}

func send(c *function.Call, args []types.Value) (types.Value, error) {
	return types.NewString(string(c.ArgTypes[0].AppendBinary(c.Env.Style(), nil, args[0]))), nil
}
