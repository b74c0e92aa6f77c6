package builtins

import (
	"fmt"
	"slices"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/json"
	"github.com/txdb/txdb/sql/types/jsonpath"
)

// JSONOp is one of the SQL/JSON query functions.
type JSONOp string

// The query functions.
const (
	JSONExists JSONOp = "JSON_EXISTS"
	JSONValue  JSONOp = "JSON_VALUE"
	JSONQuery  JSONOp = "JSON_QUERY"
)

// JSONBehavior is what an ON EMPTY or ON ERROR clause says, in its keywords.
type JSONBehavior string

// The behaviors that are not constants. The others are in behaviorValues.
const (
	BehaviorError   JSONBehavior = "ERROR"
	BehaviorDefault JSONBehavior = "DEFAULT"
)

// behaviorValues has no entry for NULL and UNKNOWN.
var behaviorValues = map[JSONBehavior]json.Binary{
	"TRUE": json.True, "FALSE": json.False, "EMPTY ARRAY": json.EmptyArray, "EMPTY OBJECT": json.EmptyObject,
}

// JSONCondition is when a behavior applies.
type JSONCondition int

// The conditions.
const (
	OnEmpty JSONCondition = iota
	OnError
)

func (c JSONCondition) String() string { return [...]string{"ON EMPTY", "ON ERROR"}[c] }

// JSONWrapper says when JSON_QUERY puts its items in an array.
type JSONWrapper int

// The wrappers.
const (
	WrapNever JSONWrapper = iota
	WrapSeveral
	WrapAlways
)

// JSONExpr is a query function with its clauses.
type JSONExpr struct {
	JSONPassing
	Op         JSONOp
	Column     string // of JSON_TABLE, for errors
	Returning  *types.Type
	Typmod     int32
	Wrapper    JSONWrapper
	OmitQuotes bool
	Behaviors  [2]JSONBehavior // by JSONCondition
}

// HasDefault reports whether a behavior is DEFAULT.
func (e JSONExpr) HasDefault() bool { return slices.Contains(e.Behaviors[:], BehaviorDefault) }

// JSONOutcome describes the result of a JSONExpr that has a DEFAULT, which only its caller can compute. There is a
// field for each JSONCondition, which is true if that one's DEFAULT applies, and then one with the value otherwise.
func (e JSONExpr) JSONOutcome() []types.Field {
	return []types.Field{{Name: "empty", Type: types.Bool}, {Name: "error", Type: types.Bool}, {Name: "value", Type: e.Returning}}
}

// Func returns e as a function of a jsonb, a jsonpath and the values of the variables.
// If e has a DEFAULT, the result is a record of the form JSONOutcome.
func (e JSONExpr) Func(volatility function.Volatility) *function.Func {
	fn := e.function(string(e.Op), e, volatility)
	fn.Result = e.Returning
	fn.Eval = func(c *function.Call, args []value) (value, error) { return e.eval(c, args, nil) }
	if e.HasDefault() {
		fields := e.JSONOutcome()
		fn.Result = types.RecordType
		fn.Eval = func(c *function.Call, args []value) (_ value, err error) {
			outcome := make([]value, len(fields))
			outcome[len(fields)-1], err = e.eval(c, args, func(on JSONCondition) { outcome[on] = types.NewBool(true) })
			return types.NewRecord(&types.Record{Fields: fields, Values: outcome}), err
		}
	}
	return fn
}

// DefaultFunc returns the function that turns the value of a DEFAULT into the result.
// That value is a jsonb, or else has the result's underlying type.
func (e JSONExpr) DefaultFunc(on JSONCondition, volatility function.Volatility) *function.Func {
	fn := e.function("json_default", []any{e, on}, volatility)
	fn.Result = e.Returning
	fn.Eval = func(c *function.Call, args []value) (v value, err error) {
		v = args[0]
		if c.ArgTypes[0] == types.JSONB && e.Returning != types.JSONB && !v.IsNull() {
			v, err = e.convert(c, v.JSONB())
		} else {
			err = e.Returning.Check(c.Env.Style(), v)
		}
		return v, e.behaviorError(on, err)
	}
	return fn
}

// eval computes the result. Where that is a DEFAULT, it calls useDefault instead.
func (e JSONExpr) eval(c *function.Call, args []value, useDefault func(JSONCondition)) (value, error) {
	v, failure, err := e.attempt(c, args)
	if err != nil || failure == nil {
		return v, err
	}
	on := OnError
	if pgerr.Is(failure, pgerr.NoSQLJSONItem) {
		on = OnEmpty
	}
	switch e.Behaviors[on] {
	case BehaviorError:
		return null, failure
	case BehaviorDefault:
		useDefault(on)
		return null, nil
	}
	v, err = e.convert(c, behaviorValues[e.Behaviors[on]])
	return v, e.behaviorError(on, err)
}

// behaviorError explains an error, if any, in converting the value of a behavior.
func (e JSONExpr) behaviorError(on JSONCondition, err error) error {
	if !isConversionError(err) || e.Behaviors[OnError] == BehaviorError {
		return err
	}
	return pgerr.New(pgerr.DatatypeMismatch, "could not coerce %s expression (%s) to the RETURNING type", on, e.Behaviors[on]).
		WithDetail("%s", err)
}

// attempt computes the result, or the failure that ON EMPTY or ON ERROR handles.
func (e JSONExpr) attempt(c *function.Call, args []value) (v value, failure, err error) {
	var result jsonpath.Item // it has no JSON for NULL
	if !args[0].IsNull() && !args[1].IsNull() {
		result, failure, err = e.apply(c, args)
		if failure != nil || err != nil {
			return null, failure, err
		}
	}
	switch {
	case e.Op != JSONValue || result.JSON == "" || e.Returning.Base != nil && result.Time == nil:
		v, err = e.convert(c, result.JSON)
	case isJSON(e.Returning):
		v, err = e.Returning.Parse(c.Env.Style(), result.JSON.String())
	default:
		v, err = e.Returning.ParseTypmod(c.Env.Style(), scalarText(c.Env.Style(), result), e.Typmod, false)
	}
	if isConversionError(err) {
		return null, err, nil
	}
	return v, nil, err
}

// apply runs the path, and makes one item of what it finds.
func (e JSONExpr) apply(c *function.Call, args []value) (result jsonpath.Item, failure, err error) {
	path, err := cached(c, args[1].Str(), jsonpath.Parse)
	if err != nil {
		return result, nil, err
	}
	var claim quota.Claim
	defer claim.Release()
	q := e.query(c, args[0].JSONB(), e.variables(c, args), &claim)
	if e.Op == JSONExists {
		exists, mismatch, err := q.Exists(path)
		return jsonpath.Item{JSON: json.NewBool(exists)}, mismatch, err
	}
	found, mismatch, err := q.Items(path)
	switch {
	case mismatch != nil || err != nil:
		return result, mismatch, err
	case len(found) == 0:
		return result, e.errNoItem(), nil
	case e.Wrapper == WrapAlways || e.Wrapper == WrapSeveral && len(found) > 1:
		result.JSON, err = wrapItems(c, found)
		return result, nil, err
	case e.Op == JSONQuery && len(found) > 1:
		return result, e.errMustReturn(pgerr.MoreThanOneSQLJSONItem, "single item when no wrapper is requested").
			WithHint("Use the WITH WRAPPER clause to wrap SQL/JSON items into an array."), nil
	case len(found) > 1:
		return result, e.errMustReturn(pgerr.MoreThanOneSQLJSONItem, "single scalar item"), nil
	case e.Op == JSONValue && !found[0].JSON.Kind().IsScalar():
		return result, e.errMustReturn(pgerr.SQLJSONScalarRequired, "single scalar item"), nil
	case e.Op == JSONValue && found[0].JSON == json.NullValue:
		return result, nil, nil
	}
	return found[0], nil, nil
}

func (e JSONExpr) errNoItem() error {
	if e.Column != "" {
		return pgerr.New(pgerr.NoSQLJSONItem, `no SQL/JSON item found for specified path of column "%s"`, e.Column)
	}
	return pgerr.New(pgerr.NoSQLJSONItem, "no SQL/JSON item found for specified path")
}

func (e JSONExpr) errMustReturn(code pgerr.Code, what string) *pgerr.Error {
	place := "in " + string(e.Op)
	if e.Column != "" {
		place = fmt.Sprintf(`for column "%s"`, e.Column)
	}
	return pgerr.New(code, "JSON path expression %s must return %s", place, what)
}

// convert turns JSON, or "" for NULL, into the result.
func (e JSONExpr) convert(c *function.Call, b json.Binary) (value, error) {
	style, t := c.Env.Style(), e.Returning
	p := populator{style: style}
	switch base := t.Underlying(); {
	case b == "":
		return null, t.Check(style, null)
	case e.Op == JSONExists && (base == types.Bool || base == types.Int4):
		v := types.NewBool(b == json.True)
		return v, t.Check(style, v)
	case e.OmitQuotes || e.Op == JSONValue:
		return t.ParseTypmod(style, b.Text(), e.Typmod, false)
	case !b.Kind().IsScalar():
		return p.value(t, e.Typmod, b, null)
	case base.Elem != nil:
		return null, p.errNotArray()
	case base.IsRow():
		return null, errNotObject(b)
	}
	return t.ParseTypmod(style, b.String(), e.Typmod, false)
}

// scalarText prints an item as its SQL type does.
func scalarText(style *types.Style, it jsonpath.Item) string {
	switch {
	case it.Time != nil:
		return pathTimeTypes[it.Time.Kind].Text(style, types.NewInt(it.Time.Value))
	case it.JSON.Kind() == json.Boolean:
		return types.Bool.Text(style, types.NewBool(it.JSON == json.True))
	}
	return it.JSON.Text()
}
