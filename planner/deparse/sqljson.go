package deparse

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
)

func (p *Printer) jsonValue(n *pg.JsonValueExpr) string {
	return p.node(n.RawExpr) + textIf(n.Format.GetFormatType() == pg.JsonFormatType_JS_FORMAT_JSON, " FORMAT JSON")
}

func (p *Printer) returning(e *plan.Expr, body string) string {
	return parenthesized(strings.TrimSpace(body + " RETURNING " + p.Catalog.TypeName(e.Type, e.Typmod)))
}

func (p *Printer) jsonObject(e *plan.Expr, n *pg.JsonObjectConstructor) string {
	pairs := joinEach(n.Exprs, ", ", func(pair *pg.Node) string {
		return p.node(pair.GetJsonKeyValue().Key) + " : " + p.jsonValue(pair.GetJsonKeyValue().Value)
	})
	return "JSON_OBJECT" + p.returning(e, pairs+textIf(n.AbsentOnNull, " ABSENT ON NULL")+textIf(n.Unique, " WITH UNIQUE KEYS"))
}

func (p *Printer) jsonArray(e *plan.Expr, n *pg.JsonArrayConstructor) string {
	elements := joinEach(n.Exprs, ", ", func(element *pg.Node) string { return p.jsonValue(element.GetJsonValueExpr()) })
	return "JSON_ARRAY" + p.returning(e, elements+textIf(!n.AbsentOnNull, " NULL ON NULL"))
}

func (p *Printer) isJSON(n *pg.JsonIsPredicate) string {
	kind := strings.TrimSuffix(" "+strings.TrimPrefix(n.ItemType.String(), "JS_TYPE_"), " ANY")
	return p.operand(p.trace.Exprs[n.Expr], precOperator, onLeft) + " IS JSON" + kind + textIf(n.UniqueKeys, " WITH UNIQUE KEYS")
}
