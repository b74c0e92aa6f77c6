package bind

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// This file has the clauses that all of SQL/JSON shares: FORMAT JSON, ENCODING and RETURNING.

func isDocument(t *types.Type) bool { return t == types.JSON || t == types.JSONB }

func saysFormatJSON(format *pg.JsonFormat) bool {
	return format.GetFormatType() == pg.JsonFormatType_JS_FORMAT_JSON
}

func saysEncoding(format *pg.JsonFormat) bool {
	return format.GetEncoding() > pg.JsonEncoding_JS_ENC_DEFAULT
}

// printAs makes a node of a stored definition print as e, which is what it was converted to. It returns e.
func (b *binder) printAs(node *pg.Node, e *plan.Expr) *plan.Expr {
	if b.tracing() {
		b.trace.Exprs[node] = e
	}
	return e
}

// jsonOperand binds an expression that may have any type. A literal is text, and a domain counts as its base type.
func (b *binder) jsonOperand(s *scope, node *pg.Node) *plan.Expr {
	return withoutDomain(b.printAs(node, b.resolveUnknown(b.expr(s, node))))
}

// jsonValue binds a value that FORMAT JSON may mark as a document.
func (b *binder) jsonValue(s *scope, n *pg.JsonValueExpr) *plan.Expr {
	return b.formatted(b.jsonOperand(s, n.RawExpr), n.Format)
}

func (b *binder) formatted(e *plan.Expr, format *pg.JsonFormat) *plan.Expr {
	if !saysFormatJSON(format) {
		return e
	}
	return b.asDocument(e, format)
}

// asDocument reads a string or a bytea as json. It leaves json and jsonb as they are.
func (b *binder) asDocument(e *plan.Expr, format *pg.JsonFormat) *plan.Expr {
	checkEncoding(e, format)
	if isDocument(e.Type) {
		return e
	}
	e = b.decoded(e, format)
	if e.Type.Category != types.CategoryString {
		how := "implicit"
		if saysFormatJSON(format) {
			how = "explicit"
		}
		fail(e.Location, pgerr.DatatypeMismatch, "cannot use non-string types with %s FORMAT JSON clause", how)
	}
	return b.cast(e, types.JSON, -1, e.Location)
}

func checkEncoding(e *plan.Expr, format *pg.JsonFormat) {
	if saysEncoding(format) && e.Type != types.Bytea {
		fail(format.Location, pgerr.DatatypeMismatch, "JSON ENCODING clause is only allowed for bytea input type")
	}
}

// decoded reads a bytea as text. It leaves other types as they are.
func (b *binder) decoded(e *plan.Expr, format *pg.JsonFormat) *plan.Expr {
	if e.Type != types.Bytea {
		return e
	}
	encoding := "UTF8"
	if saysEncoding(format) {
		encoding = strings.TrimPrefix(format.Encoding.String(), "JS_ENC_")
	}
	return b.call("convert_from", e.Location, e, plan.Constant(types.Unknown, types.NewString(encoding)))
}

// jsonOutput is the type that RETURNING names.
type jsonOutput struct {
	t      *types.Type
	typmod int32
}

// built returns the type that a constructor makes before it converts to o.
func (o jsonOutput) built() *types.Type {
	if o.t == types.JSONB {
		return types.JSONB
	}
	return types.JSON
}

// jsonOutputOf reads RETURNING, which may be absent.
func (b *binder) jsonOutputOf(n *pg.JsonOutput, otherwise *types.Type) jsonOutput {
	if n == nil {
		return jsonOutput{t: otherwise, typmod: -1}
	}
	t, typmod := b.typeOf(n.TypeName)
	switch format := n.Returning.GetFormat(); {
	case n.TypeName.Setof:
		fail(noLocation, pgerr.FeatureNotSupported, "returning SETOF types is not supported in SQL/JSON functions")
	case t.Category == types.CategoryPseudo || t == types.Unknown:
		fail(noLocation, pgerr.FeatureNotSupported, "returning pseudo-types is not supported in SQL/JSON functions")
	case saysEncoding(format) && t != types.Bytea:
		fail(format.Location, pgerr.FeatureNotSupported, "cannot set JSON encoding for non-bytea output types")
	case saysEncoding(format) && format.Encoding != pg.JsonEncoding_JS_ENC_UTF8:
		pgerr.Raise(pgerr.New(pgerr.FeatureNotSupported, "unsupported JSON encoding").
			WithHint("Only UTF8 JSON encoding is supported.").At(format.Location))
	}
	return jsonOutput{t, typmod}
}

// returnJSON converts a document to the type of RETURNING.
func (b *binder) returnJSON(document *plan.Expr, out jsonOutput) *plan.Expr {
	var e *plan.Expr
	if out.t == types.Bytea {
		e = b.cast(document, types.Text, -1, document.Location) // whose bytes are UTF-8
	} else {
		e = b.tryCoerce(document, out.t, function.Assignment)
		if e == nil {
			fail(document.Location, pgerr.CannotCoerce, "cannot cast type %s to %s", document.Type, out.t)
		}
		e = fitTypmod(e, out.typmod, plan.AsImplicitCast)
	}
	if e.Syntax == plan.AsFunction && e.Type == out.t {
		return e
	}
	// The conversion belongs to the construct, so what looks through casts must not take it for one.
	result := at(document.Location, plan.New(plan.Relabel, out.t, e))
	result.Typmod = out.typmod
	return result
}
