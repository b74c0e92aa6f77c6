package session

import (
	"strings"

	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// literalType returns nil for a string, whose type is inferred.
func literalType(kind parser.LiteralKind) *types.Type {
	switch kind {
	case parser.Int4Literal:
		return types.Int4
	case parser.Int8Literal:
		return types.Int8
	case parser.NumericLiteral:
		return types.Numeric
	}
	return nil
}

// readsByTypmod reports whether a literal of the type can mean something else
// than a parameter with the same text: '1' in an INTERVAL YEAR column is a year.
func readsByTypmod(t *types.Type) bool { return t == types.Interval }

// fromAnalysis reports whether err says that a statement no longer fits the catalog.
func fromAnalysis(err error) bool {
	code := pgerr.From(err).Code
	return code == pgerr.FeatureNotSupported || strings.HasPrefix(string(code), "42")
}

// bindLiterals turns the literals of the scanned query into the parameters of
// a cached statement. It reports false if one is not valid for its type.
func (c *planCache) bindLiterals(stmt *statement, t *template) bool {
	c.parameters = c.parameters[:0]
	for i, slot := range t.slots {
		var v types.Value
		var err error
		switch literal := &c.shape.Literals[slot.Literal]; {
		case literal.Kind == parser.StringLiteral:
			v, err = stmt.params[i].Parse(c.s.config.current.Style, literal.Unquoted())
		case literal.Kind == parser.NumericLiteral && slot.Negated:
			v, err = types.Numeric.Parse(c.s.config.current.Style, "-"+literal.Text)
		case literal.Kind == parser.NumericLiteral:
			v, err = types.Numeric.Parse(c.s.config.current.Style, literal.Text)
		case slot.Negated:
			v = types.NewInt(-literal.Int)
		default:
			v = types.NewInt(literal.Int)
		}
		if err != nil {
			return false
		}
		c.parameters = append(c.parameters, v)
	}
	return true
}
