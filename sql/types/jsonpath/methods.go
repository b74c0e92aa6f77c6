package jsonpath

import (
	"math"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/json"
	"github.com/txdb/txdb/sql/types/numeric"
)

func (q Query) method(name string, item *json.Node) (items, error) {
	switch {
	case name == "type":
		return items{stringNode(item.Kind.String())}, nil
	case name == "size" && item.Kind == json.Array:
		return items{numberNode(numeric.FromInt(int64(len(item.Items))))}, nil
	case name == "size" && q.strict:
		return q.structuralError(pgerr.SQLJSONArrayNotFound, "jsonpath item method .size() can only be applied to an array")
	case name == "size":
		return items{numberNode(numeric.FromInt(1))}, nil
	case name == "keyvalue":
		return keyValues(item)
	}
	if converted := convertScalar(name, item); converted != nil {
		return items{converted}, nil
	}
	return nil, pgerr.New(pgerr.NonNumericSQLJSONItem, "jsonpath item method .%s() cannot be applied to this %s", name, item.Kind)
}

func keyValues(object *json.Node) (pairs items, err error) {
	if object.Kind != json.Object {
		return nil, pgerr.New(pgerr.SQLJSONObjectNotFound, "jsonpath item method .keyvalue() can only be applied to an object")
	}
	for _, item := range object.Items {
		pair, err := json.Read(`{"id": 0, "key": ` + json.Quote(item.Key) + `, "value": ` + item.Raw + "}")
		if err != nil {
			return nil, err
		}
		pairs = append(pairs, pair)
	}
	return pairs, nil
}

// convertScalar applies an item method to a string, number or boolean. It returns nil if the method does not suit the item.
func convertScalar(method string, item *json.Node) *json.Node {
	if item.Kind == json.Null || !item.IsScalar() {
		return nil
	}
	if method == "string" {
		return stringNode(item.Text())
	}
	x, err := numeric.Parse(item.Text())
	if method == "boolean" {
		if item.Kind == json.Number && x.Scale == 0 {
			return truthOf(!x.IsZero()).node()
		}
		return booleanOfWord(item.Text())
	}
	if err != nil || x.Form != numeric.Finite {
		return nil
	}
	return convertNumber(method, x, item.Kind == json.String)
}

func booleanOfWord(word string) *json.Node {
	switch strings.ToLower(word) {
	case "true", "t", "yes", "y", "on", "1":
		return isTrue.node()
	case "false", "f", "no", "n", "off", "0":
		return isFalse.node()
	}
	return nil
}

// convertNumber applies a numeric item method to a number, or to a string that spells one.
func convertNumber(method string, x numeric.Number, wasString bool) *json.Node {
	switch {
	case method == "number":
		return numberNode(x)
	case method == "abs" && !wasString:
		return numberNode(x.Abs())
	case method == "floor" && !wasString:
		return numberNode(x.Floor())
	case method == "ceiling" && !wasString:
		return numberNode(x.Ceil())
	case method == "integer" || method == "bigint":
		n, fits := x.Int64()
		if method == "integer" && n != int64(int32(n)) {
			return nil
		}
		if fits && (!wasString || x.Scale == 0) { // only a number is rounded
			return numberNode(numeric.FromInt(n))
		}
	case method == "double":
		if wasString {
			x = numeric.FromFloat(x.Float64(), 15)
		}
		if !math.IsInf(x.Float64(), 0) {
			return numberNode(x)
		}
	}
	return nil
}
