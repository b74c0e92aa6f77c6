package syscat

import (
	"fmt"
	"strings"

	"github.com/txdb/txdb/planner/deparse"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func (c call) typeName(oid catalog.OID) string { return c.cat.TypeName(c.cat.Type(oid), -1) }

// result prints what follows RETURNS.
func (f procedure) result(c call) string {
	var columns []string
	for _, p := range f.Params {
		if p.Mode == catalog.TableColumn {
			columns = append(columns, types.QuoteIdent(p.Name)+" "+c.typeName(p.Type))
		}
	}
	if columns != nil {
		return "TABLE(" + strings.Join(columns, ", ") + ")"
	}
	return choose(f.ReturnsSet, "SETOF ", "") + c.typeName(f.Result)
}

func (f procedure) withoutDefaults() procedure {
	f.Routine = f.Clone()
	for i := range f.Params {
		f.Params[i].Default = nil
	}
	return f
}

var modeKeywords = map[catalog.Mode]string{catalog.Out: "OUT ", catalog.InOut: "INOUT ", catalog.Variadic: "VARIADIC "}

// arguments prints the list of parameters.
func (f procedure) arguments(c call) (string, error) {
	var texts []string
	for _, p := range f.Params {
		if p.Mode == catalog.TableColumn {
			continue
		}
		text := choose(f.IsProcedure && p.Mode == catalog.In, "IN ", modeKeywords[p.Mode])
		text += choose(p.Name != "", types.QuoteIdent(p.Name)+" ", "") + c.typeName(p.Type)
		if p.Default != nil {
			value, err := deparse.ParamDefault(c.Context(), p)
			if err != nil {
				return "", err
			}
			text += " DEFAULT " + value
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, ", "), nil
}

// definition prints the statement that makes the function.
func (f procedure) definition(c call) (string, error) {
	if f.kind == "a" {
		return "", pgerr.New(pgerr.WrongObjectType, `"%s" is an aggregate function`, f.Name)
	}
	arguments, err := f.arguments(c)
	if err != nil {
		return "", err
	}
	lines := []string{fmt.Sprintf("CREATE OR REPLACE %s %s(%s)", strings.ToUpper(f.Noun()), c.cat.Qualified(f.Parent, f.Name), arguments)}
	if !f.IsProcedure {
		lines = append(lines, " RETURNS "+f.result(c))
	}
	lines = append(lines, " LANGUAGE "+f.Language)
	if attributes := f.attributes(); attributes != "" {
		lines = append(lines, attributes)
	}
	for _, setting := range f.Settings {
		lines = append(lines, setClause(setting))
	}
	if f.BodyForm != "" {
		body, err := deparse.Body(c.Context(), f.Routine)
		return strings.Join(lines, "\n") + "\n" + body + "\n", err
	}
	quote := "$" + f.Noun()
	for strings.Contains(f.Body, quote) {
		quote += "x"
	}
	return strings.Join(lines, "\n") + "\nAS " + quote + "$" + f.Body + quote + "$\n", nil
}

// attributes prints those that differ from their defaults, each after a space.
func (f procedure) attributes() string {
	text := choose(f.IsVolatile(), "", " "+strings.ToUpper(f.Volatility))
	text += choose(f.Parallel == "unsafe", "", " PARALLEL "+strings.ToUpper(f.Parallel))
	text += choose(f.Strict, " STRICT", "")
	text += choose(f.SecurityDefiner, " SECURITY DEFINER", "")
	text += choose(f.Leakproof, " LEAKPROOF", "")
	text += choose(f.Cost == catalog.DefaultCost || f.Language == catalog.LanguageInternal, "", fmt.Sprintf(" COST %.6g", f.Cost))
	text += choose(f.Rows == catalog.DefaultRows || f.Rows == 0, "", fmt.Sprintf(" ROWS %.6g", f.Rows))
	return text
}

// setClause prints name=value as SET. The search path is a list, and each of its items needs quotes of its own.
func setClause(setting string) string {
	name, value, _ := strings.Cut(setting, "=")
	items := []string{value}
	if name == "search_path" {
		schemas, _ := types.SplitIdentifiers(value)
		items = choose(schemas != nil, schemas, []string{""})
	}
	for i, item := range items {
		items[i] = types.QuoteLiteral(item)
	}
	return " SET " + types.QuoteIdent(name) + " TO " + strings.Join(items, ", ")
}
