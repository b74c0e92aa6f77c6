package bind

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/builtins"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/json"
)

// sqlJSON binds the standard's JSON constructors and IS JSON. It returns nil for other nodes.
func (b *binder) sqlJSON(s *scope, node *pg.Node) *plan.Expr {
	switch n := node.Node.(type) {
	case *pg.Node_JsonObjectConstructor:
		object := n.JsonObjectConstructor
		var args []*plan.Expr
		for _, pair := range object.Exprs {
			key := b.resolveUnknown(b.expr(s, pair.GetJsonKeyValue().Key))
			args = append(args, key, b.jsonValue(s, pair.GetJsonKeyValue().Value))
		}
		builder := builtins.JSONBuilder{Object: true, SkipNulls: object.AbsentOnNull, UniqueKeys: object.Unique}
		return b.buildJSON(builder, args, object.Output, object.Location)
	case *pg.Node_JsonArrayConstructor:
		array := n.JsonArrayConstructor
		var args []*plan.Expr
		for _, element := range array.Exprs {
			args = append(args, b.jsonValue(s, element.GetJsonValueExpr()))
		}
		return b.buildJSON(builtins.JSONBuilder{SkipNulls: array.AbsentOnNull}, args, array.Output, array.Location)
	case *pg.Node_JsonIsPredicate:
		test := n.JsonIsPredicate
		e := b.resolveUnknown(b.expr(s, test.Expr))
		if e.Type.Category != types.CategoryString && e.Type != types.JSON && e.Type != types.JSONB && e.Type != types.Bytea {
			fail(noLocation, pgerr.DatatypeMismatch, "cannot use type %s in IS JSON predicate", e.Type)
		}
		kinds := map[pg.JsonValueType][]json.Kind{
			pg.JsonValueType_JS_TYPE_OBJECT: {json.Object}, pg.JsonValueType_JS_TYPE_ARRAY: {json.Array},
			pg.JsonValueType_JS_TYPE_SCALAR: {json.Null, json.String, json.Number, json.Boolean},
		}[test.ItemType]
		return b.applyExactly(builtins.IsJSON(kinds, test.UniqueKeys), []*plan.Expr{e}, test.Location)
	}
	return nil
}

// jsonValue binds a value that FORMAT JSON may mark as a document.
func (b *binder) jsonValue(s *scope, n *pg.JsonValueExpr) *plan.Expr {
	e := b.resolveUnknown(b.expr(s, n.RawExpr))
	if n.Format.GetFormatType() != pg.JsonFormatType_JS_FORMAT_JSON || e.Type == types.JSONB {
		return e
	}
	if e.Type == types.Bytea || n.Format.Encoding != pg.JsonEncoding_JS_ENC_DEFAULT {
		unsupported(e.Location, "FORMAT JSON with bytea or an encoding")
	}
	return b.cast(e, types.JSON, -1, e.Location)
}

// buildJSON calls a constructor, and casts to the type of RETURNING. Without that, the result is jsonb if an argument is, and else json.
func (b *binder) buildJSON(builder builtins.JSONBuilder, args []*plan.Expr, output *pg.JsonOutput, location int32) *plan.Expr {
	built := types.JSON
	for _, arg := range args {
		if arg.Type == types.JSONB {
			built = types.JSONB
		}
	}
	result := built
	typmod := int32(-1)
	if output != nil {
		result, typmod = b.typeOf(output.TypeName)
		if result == types.Bytea {
			unsupported(location, "RETURNING bytea")
		}
		built = types.JSON
		if result == types.JSONB {
			built = types.JSONB
		}
	}
	return b.cast(b.applyExactly(builder.Func(built), args, location), result, typmod, location)
}
