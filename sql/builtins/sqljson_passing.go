package builtins

import (
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/json"
	"github.com/txdb/txdb/sql/types/jsonpath"
)

// JSONPassing is what the paths of a query function or of JSON_TABLE run with.
type JSONPassing struct {
	// Names has the variables of PASSING. Their values are the last arguments of a call.
	Names  []string
	Locale locale.Locale
}

// pathTimeTypes gives the type of each jsonpath.TimeKind.
var pathTimeTypes = []*types.Type{
	jsonpath.Date: types.Date, jsonpath.Timestamp: types.Timestamp, jsonpath.ZonedTimestamp: types.Timestamptz,
	jsonpath.Clock: types.Time, jsonpath.ZonedClock: types.Timetz,
}

// PathTimeKind returns the kind of item that a variable of type t is, if it is a date or time.
func PathTimeKind(t *types.Type) (jsonpath.TimeKind, bool) {
	i := slices.Index(pathTimeTypes, t)
	return jsonpath.TimeKind(i), i >= 0
}

// function starts a function that runs paths. clauses is all that decides what it does.
func (p JSONPassing) function(name string, clauses any, volatility function.Volatility) *function.Func {
	fn := &function.Func{Name: strings.ToLower(name), Clauses: fmt.Sprintf("%#v", clauses), Volatility: volatility, CalledOnNull: true}
	if p.Locale != locale.C {
		fn.Follows = function.UnicodeRules
	}
	return fn
}

// pathVariables is jsonpath.Query's Variable.
type pathVariables = func(name string) (jsonpath.Item, error)

func (p JSONPassing) query(c *function.Call, doc json.Binary, variables pathVariables, claim *quota.Claim) *jsonpath.Query {
	q := newPathQuery(c, doc, claim)
	q.Locale = p.Locale
	q.UsesZone = true
	q.Variable = variables
	return q
}

// variables returns the variables of one call. Each is converted when it is first used.
func (p JSONPassing) variables(c *function.Call, args []value) pathVariables {
	items := make([]jsonpath.Item, len(p.Names))
	first := len(args) - len(p.Names)
	return func(name string) (_ jsonpath.Item, err error) {
		i := slices.Index(p.Names, name)
		if i < 0 {
			return jsonpath.Item{}, nil
		}
		if items[i].JSON == "" {
			items[i], err = pathItem(c, c.ArgTypes[first+i], args[first+i])
		}
		return items[i], err
	}
}

func pathItem(c *function.Call, t *types.Type, v value) (it jsonpath.Item, err error) {
	defer pgerr.Catch(&err)
	kind, isTime := PathTimeKind(t)
	switch {
	case v.IsNull():
		it.JSON = json.NullValue
	case isTime:
		it = jsonpath.Time{Kind: kind, Value: v.Int()}.Item()
	case t == types.JSONB:
		it.JSON = v.JSONB()
	default:
		it.JSON, err = json.ParseBinary(string(appendJSON(c, nil, t, v)))
	}
	return it, err
}
