package bind

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// Literals holds the values of those literals of one statement whose meaning
// depends on the clock, the settings or an enum's labels. A prepared statement
// that is bound again finds them here, and so keeps the values that it was
// prepared with. The zero value is ready.
type Literals struct {
	values map[literalKey]types.Value
	// ReadsClock says that one of them, such as 'now', would mean something else later.
	ReadsClock bool
}

// DependOnSession reports whether there are any.
func (l *Literals) DependOnSession() bool { return len(l.values) > 0 }

type literalKey struct {
	oid    uint32
	typmod int32
	text   string
}

// readLiteral returns the value of a literal of type t. It calls parse unless the value is known.
func (b *binder) readLiteral(t *types.Type, key literalKey, location int32, parse func(*types.Style) (types.Value, error)) types.Value {
	if b.Literals == nil || !dependsOnSession(t) {
		v, err := parse(b.Env.Style())
		check(location, err)
		return v
	}
	key.oid = t.OID
	if v, known := b.Literals.values[key]; known && !t.HoldsComposites() { // whose fields may have changed
		return v
	}
	style := *b.Env.Style()
	style.Now = func() time.Time {
		// Parsing a time of day always asks for today's date, but the type time without a zone does not use it.
		if t != types.Time || strings.Contains(strings.ToLower(key.text), "now") {
			b.Literals.ReadsClock = true
		}
		return b.Env.Style().Now()
	}
	v, err := parse(&style)
	check(location, err)
	if b.Literals.values == nil {
		b.Literals.values = map[literalKey]types.Value{}
	}
	b.Literals.values[key] = v
	return v
}

// dependsOnSession reports whether the value of a literal of type t may depend on more than its text.
func dependsOnSession(t *types.Type) bool {
	t = t.Underlying()
	if t.Elem != nil {
		return dependsOnSession(t.Elem)
	}
	if t.Family != nil {
		return dependsOnSession(t.Family.Subtype)
	}
	switch t.Category {
	case types.CategoryDateTime, types.CategoryTimespan, types.CategoryEnum:
		return true
	}
	return t.IsRow()
}

// constant binds a literal. A quoted one has the type unknown until its context gives it another.
func (b *binder) constant(n *pg.A_Const) *plan.Expr { return plan.Constant(b.literalValue(n)) }

func (b *binder) literalValue(n *pg.A_Const) (*types.Type, types.Value) {
	switch v := n.Val.(type) {
	case *pg.A_Const_Ival:
		return integerValue(int64(v.Ival.Ival))
	case *pg.A_Const_Fval:
		// The lexer reports any number that does not fit an int4 as a float, even an integer in hexadecimal.
		text := strings.ReplaceAll(v.Fval.Fval, "_", "")
		if !strings.Contains(text, ".") {
			base := 10
			if strings.ContainsAny(text, "xXoObB") {
				base = 0
			}
			if i, err := strconv.ParseInt(text, base, 64); err == nil {
				return integerValue(i)
			}
		}
		value, err := types.Numeric.Parse(b.Env.Style(), text)
		check(n.Location, err)
		return types.Numeric, value
	case *pg.A_Const_Boolval:
		return types.Bool, types.NewBool(v.Boolval.Boolval)
	case *pg.A_Const_Sval:
		return types.Unknown, types.NewString(v.Sval.Sval)
	case *pg.A_Const_Bsval:
		value, err := types.Bit.Parse(b.Env.Style(), v.Bsval.Bsval)
		check(n.Location, err)
		return types.Bit, value
	}
	return types.Unknown, types.Null
}

// integer returns a constant of type integer or, if it does not fit that, bigint.
func integer(i int64) *plan.Expr { return plan.Constant(integerValue(i)) }

func integerValue(i int64) (*types.Type, types.Value) {
	if i < math.MinInt32 || i > math.MaxInt32 {
		return types.Int8, types.NewInt(i)
	}
	return types.Int4, types.NewInt(i)
}

// param binds $n. Unless its type was declared or has been inferred, that is unknown.
func (b *binder) param(n *pg.ParamRef) *plan.Expr {
	if b.seesVariables() {
		return b.numberedVariable(n)
	}
	if b.noParams || n.Number < 1 || n.Number > maxParams {
		fail(n.Location, pgerr.UndefinedParameter, "there is no parameter $%d", n.Number)
	}
	s := b.statement
	i := int(n.Number - 1)
	for len(s.Params) <= i {
		s.Params = append(s.Params, nil)
	}
	if s.Params[i] == nil {
		s.Params[i] = types.Unknown
	}
	return &plan.Expr{Op: plan.Param, Index: i, Type: s.Params[i], Typmod: -1, Location: n.Location}
}

// typeLiteral gives a type to a quoted literal, a NULL or a parameter.
func (b *binder) typeLiteral(e *plan.Expr, to *types.Type) *plan.Expr {
	typed := e.Copy()
	typed.Type = to
	switch {
	case e.Op == plan.Param:
		if known := b.statement.Params[e.Index]; known != types.Unknown && known.OID != to.OID {
			pgerr.Raise(pgerr.New(pgerr.AmbiguousParameter, "inconsistent types deduced for parameter $%d", e.Index+1).
				WithDetail("%s versus %s", known, to).At(e.Location))
		}
		b.statement.Params[e.Index] = to
	case e.Value.IsNull():
	case to == types.Regclass:
		typed.Value = b.regclass(e.Location, e.Value.Str())
	default:
		typed.Value = b.parseLiteral(e.Value.Str(), e.Location, to)
	}
	if b.tracing() && b.trace.Written[e].GetCollateClause() != nil { // it must still print with its COLLATE
		b.trace.Written[typed] = b.trace.Written[e]
		b.trace.Exprs[b.trace.Written[e].GetCollateClause().Arg] = typed.Copy()
	}
	return typed
}

// parseLiteral reads a quoted literal as a type. In a stored definition it keeps the value that the literal
// had at first. Otherwise the time zone, DateStyle, the clock or a renamed enum label could change it.
func (b *binder) parseLiteral(text string, location int32, to *types.Type) types.Value {
	key := func() string { return fmt.Sprintf("%d %s", to.OID, text) }
	if b.definition != nil && b.definition.Literals[key()] != nil {
		v, _ := types.DecodeValue(b.definition.Literals[key()])
		return to.FromColumn(v)
	}
	v := b.readLiteral(to, literalKey{typmod: -1, text: text}, location, func(style *types.Style) (types.Value, error) {
		if to.IsComposite() {
			return b.parseComposite(style, text, to)
		}
		return to.Parse(style, text)
	})
	if b.isRecording() && (slices.Contains(unstableCategories, to.Category) || to.NamesSearchObject()) {
		b.recording.Literals[key()] = to.AppendColumn(nil, v)
	}
	if to.NamesSearchObject() {
		b.recordSearchObject(uint32(v.Int()))
	}
	return v
}

// unstableCategories lists the kinds of type whose literals may later be read as other values.
var unstableCategories = []byte{
	types.CategoryDateTime, types.CategoryTimespan, types.CategoryEnum, types.CategoryArray, types.CategoryComposite, types.CategoryRange,
}
