package syscat

import (
	"fmt"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/planner/deparse"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/indexam"
	"github.com/txdb/txdb/sql/types"
)

func getIndexDef(c call) (any, error) {
	return describe(c.Context(), c.oid(0), c.flag(2), func(d *describer) any {
		ix := d.table.Index(c.oid(0))
		if ix == nil {
			return nil
		}
		if len(c.args) == 1 || c.args[1].Int() == 0 {
			return d.index(ix)
		}
		switch i := int(c.args[1].Int()) - 1; {
		case i < 0 || i >= len(ix.Keys)+len(ix.Include):
			return ""
		case i < len(ix.Keys):
			return d.indexKey(ix.Keys[i])
		default:
			return types.QuoteIdent(d.table.Columns[ix.Include[i-len(ix.Keys)]].Name)
		}
	})
}

func (d *describer) indexKey(key catalog.IndexKey) string {
	if key.Expr == nil {
		return types.QuoteIdent(d.table.Columns[key.Column].Name)
	}
	text := d.expression(key.Expr, -1)
	if tree, _ := key.Expr.Expr(); tree.GetFuncCall() != nil && strings.HasSuffix(text, ")") ||
		tree.GetAExpr().GetKind() == pg.A_Expr_Kind_AEXPR_NULLIF || tree.GetCoalesceExpr() != nil || tree.GetMinMaxExpr() != nil ||
		tree.GetJsonFuncExpr() != nil {
		return text
	}
	return "(" + text + ")"
}

// opclass returns a key's operator class with its options, unless that goes without saying.
func (d *describer) opclass(method string, key catalog.IndexKey) string {
	class := indexam.Find(method, key.Opclass)
	if class == nil {
		return ""
	}
	if key.Options != "" {
		return " " + opclassName(d.Catalog, class) + " " + optionList(strings.Split(key.Options, ","))
	}
	var t *types.Type
	if key.Expr == nil {
		t = d.Catalog.Type(d.table.Columns[key.Column].Type)
	} else if e, _, err := bind.Stored(d.Context, d.table, key.Expr, -1); err == nil {
		t = e.Type
	}
	return choose(t != nil && class == indexam.Resolve(class.Method, "", t), "", " "+opclassName(d.Catalog, class))
}

func optionList(options []string) string {
	return "(" + joinWith(func(option string) string {
		name, value, _ := strings.Cut(option, "=")
		return name + "=" + choose(types.QuoteIdent(value) == value, value, types.QuoteLiteral(value))
	}, options) + ")"
}

// keyWithOptions prints a key with its collation and operator class, where those are not the default.
func (d *describer) keyWithOptions(method string, key catalog.IndexKey) string {
	text := d.indexKey(key)
	if key.Collation != "" && (key.Expr != nil || key.Collation != d.table.Columns[key.Column].Collation) {
		text += " COLLATE " + d.Catalog.CollationName(d.Catalog.Collation(key.Collation))
	}
	return text + d.opclass(method, key)
}

// indexBody returns what follows the table's name, up to the predicate.
func (d *describer) indexBody(ix *catalog.Index, withOperators bool) string {
	keys := make([]string, len(ix.Keys))
	for i, key := range ix.Keys {
		keys[i] = d.keyWithOptions(ix.AccessMethod(), key) + deparse.Order(types.KeyOrder{Desc: key.Desc, NullsFirst: key.NullsFirst})
		if withOperators {
			op := ix.Exclusion[i]
			keys[i] += " WITH " + choose(d.Catalog.Sees(op.Extension), op.Name, d.Catalog.QualifiedOperator(op.Extension, op.Name))
		}
	}
	return fmt.Sprintf("USING %s (%s)", ix.AccessMethod(), strings.Join(keys, ", ")) + d.included(ix) +
		choose(ix.NullsNotDistinct, " NULLS NOT DISTINCT", "") + choose(len(ix.Options) > 0, " WITH "+optionList(ix.Options), "")
}

func (d *describer) index(ix *catalog.Index) string {
	name := d.Catalog.Qualified(d.table.Parent, d.table.Name)
	if d.pretty {
		name = d.Catalog.RelationName(d.table)
	} else if d.table.Parent == d.Catalog.Temporary {
		name = "pg_temp." + types.QuoteIdent(d.table.Name)
	}
	text := fmt.Sprintf("CREATE %sINDEX %s ON %s%s %s", choose(ix.Unique, "UNIQUE ", ""), types.QuoteIdent(ix.Name),
		choose(d.table.IsPartitioned(), "ONLY ", ""), name, d.indexBody(ix, false))
	if ix.Predicate != nil {
		text += " WHERE " + d.expression(ix.Predicate, -1)
	}
	return text
}

func (d *describer) exclusion(ix *catalog.Index) string {
	text := "EXCLUDE " + d.indexBody(ix, true)
	if ix.Predicate != nil {
		text += " WHERE (" + d.expression(ix.Predicate, -1) + ")"
	}
	return text
}

func (d *describer) included(ix *catalog.Index) string {
	return choose(len(ix.Include) > 0, " INCLUDE "+columnList(d.table, ix.Include), "")
}
