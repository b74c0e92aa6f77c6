package jsonpath

import (
	"math"
	"strconv"
	"strings"
	"unsafe"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/json"
	"github.com/txdb/txdb/sql/types/numeric"
)

func (r *run) method(n *node, it Item, emit sink) error {
	switch {
	case n.text == "keyvalue":
		return r.keyValues(it, emit)
	case n.text == "size" && it.is(json.Array):
		return emit(integerItem(int64(it.JSON.Len())))
	case n.text == "size" && r.strict:
		return r.structuralError(pgerr.SQLJSONArrayNotFound, "jsonpath item method .size() can only be applied to an array")
	case n.text == "size":
		return emit(integerItem(1))
	}
	result, err := r.convert(n, it)
	if err != nil {
		return err
	}
	return emit(result)
}

// convert applies a method that gives one item.
func (r *run) convert(n *node, it Item) (Item, error) {
	switch n.text {
	case "type":
		if it.Time != nil {
			return stringItem(it.Time.Kind.String()), nil
		}
		return stringItem(it.JSON.Kind().String()), nil
	case "string":
		if it.is(json.Null) || !it.JSON.Kind().IsScalar() {
			return Item{}, errApplied(n, "a boolean, string, numeric, or datetime value")
		}
		return stringItem(it.JSON.Text()), nil
	case "boolean":
		return toBoolean(n, it)
	case "abs", "floor", "ceiling":
		if !it.is(json.Number) {
			return Item{}, errApplied(n, "a numeric value")
		}
		return numberItem(roundings[n.text](it.JSON.Number())), nil
	case "double", "integer", "bigint", "number", "decimal":
		if !it.is(json.Number) && !it.is(json.String) {
			return Item{}, errApplied(n, "a string or numeric value")
		}
		x, err := toNumber(n, it)
		return numberItem(x), err
	}
	return r.toTime(n, it)
}

var roundings = map[string]func(numeric.Number) numeric.Number{
	"abs": numeric.Number.Abs, "floor": numeric.Number.Floor, "ceiling": numeric.Number.Ceil,
}

func errApplied(method *node, to string) error {
	return pgerr.New(pgerr.NonNumericSQLJSONItem, "jsonpath item method .%s() can only be applied to %s", method.text, to)
}

func errArgument(method *node, it Item, typeName string) error {
	return pgerr.New(pgerr.NonNumericSQLJSONItem, `argument "%s" of jsonpath item method .%s() is invalid for type %s`,
		it.JSON.Text(), method.text, typeName)
}

func toBoolean(n *node, it Item) (Item, error) {
	switch {
	case it.is(json.Boolean):
		return it, nil
	case it.is(json.Number):
		if i, err := strconv.ParseInt(it.JSON.Text(), 10, 32); err == nil {
			return truthOf(i != 0).item(), nil
		}
	case it.is(json.String):
		word := strings.ToLower(it.JSON.Text())
		yes := strings.HasPrefix("true", word) || strings.HasPrefix("yes", word) || word == "on" || word == "1"
		no := strings.HasPrefix("false", word) || strings.HasPrefix("no", word) || word == "of" || word == "off" || word == "0"
		if yes != no {
			return truthOf(yes).item(), nil
		}
	default:
		return Item{}, errApplied(n, "a boolean, string, or numeric value")
	}
	return Item{}, errArgument(n, it, "boolean")
}

// toNumber applies a numeric method to a number, or to a string that spells one.
func toNumber(n *node, it Item) (numeric.Number, error) {
	text := it.JSON.Text()
	x, err := numeric.Parse(text)
	switch {
	case n.text == "integer" || n.text == "bigint":
		i, fits := x.Int64()
		// Only a number is rounded. A string must be an integer, though it may be in hexadecimal.
		hasFraction := it.is(json.String) && strings.ContainsAny(text, ".eE") && !strings.ContainsAny(text, "xX")
		if err != nil || !fits || hasFraction || n.text == "integer" && i != int64(int32(i)) {
			return x, errArgument(n, it, n.text)
		}
		return numeric.FromInt(i), nil
	case err == nil && x.Form != numeric.Finite:
		return x, pgerr.New(pgerr.NonNumericSQLJSONItem, "NaN or Infinity is not allowed for jsonpath item method .%s()", n.text)
	case n.text == "double":
		f := x.Float64()
		if err != nil || math.IsInf(f, 0) || f == 0 && !x.IsZero() || strings.ContainsAny(text, "_oObB") {
			return x, errArgument(n, it, "double precision")
		}
		if it.is(json.String) {
			return numeric.FromFloat(f, doubleDigits), nil
		}
	case err != nil:
		return x, errArgument(n, it, "numeric")
	case len(n.args) > 1:
		return toDecimal(n, it, x)
	}
	return x, nil
}

const (
	doubleDigits = 15
	maxPrecision = 1000
)

// toDecimal fits x to the precision and scale of .decimal().
func toDecimal(n *node, it Item, x numeric.Number) (numeric.Number, error) {
	var limits [2]int
	for i, arg := range n.args[1:] {
		var ok bool
		limits[i], ok = toInt32(arg.value.Number())
		if !ok {
			return x, pgerr.New(pgerr.NonNumericSQLJSONItem,
				"%s of jsonpath item method .decimal() is out of range for type integer", [...]string{"precision", "scale"}[i])
		}
	}
	precision, scale := limits[0], limits[1]
	if precision < 1 || precision > maxPrecision {
		return x, pgerr.New(pgerr.InvalidParameterValue, "NUMERIC precision %d must be between 1 and %d", precision, maxPrecision)
	}
	if scale < -maxPrecision || scale > maxPrecision {
		return x, pgerr.New(pgerr.InvalidParameterValue, "NUMERIC scale %d must be between %d and %d", scale, -maxPrecision, maxPrecision)
	}
	x, err := x.Constrain(precision, scale)
	if err != nil {
		return x, errArgument(n, it, "numeric")
	}
	return x, nil
}

// keyValues emits an object for each member of an object.
func (r *run) keyValues(it Item, emit sink) error {
	if !it.is(json.Object) {
		return pgerr.New(pgerr.SQLJSONObjectNotFound, "jsonpath item method .keyvalue() can only be applied to an object")
	}
	id := integerItem(r.objectID(it.JSON))
	for i := range it.JSON.Len() {
		b := json.NewBuilder(json.Object)
		b.Add("id", id.JSON)
		b.Add("key", json.NewString(it.JSON.Key(i)))
		b.Add("value", it.JSON.At(i))
		pair := b.Binary()
		pgerr.Check(pair.Check())
		if err := emit(Item{JSON: pair}); err != nil {
			return err
		}
	}
	return nil
}

// otherObjectStep separates the ids of the objects that are not in the document, and is above any offset in one.
const otherObjectStep = 10_000_000_000

// objectID tells an object from the others of a query. One in the document goes by its offset there.
func (r *run) objectID(object json.Binary) int64 {
	if offset, ok := offsetIn(r.Document, object); ok {
		return offset
	}
	if r.objectIDs == nil {
		r.objectIDs = map[*byte]int64{}
	}
	address := unsafe.StringData(string(object))
	if r.objectIDs[address] == 0 {
		r.objectIDs[address] = int64(len(r.objectIDs)+1) * otherObjectStep
		r.identified += itemBytes + int64(len(object))
	}
	return r.objectIDs[address]
}

// offsetIn returns where part starts, if it is a slice of whole.
func offsetIn(whole, part json.Binary) (offset int64, ok bool) {
	distance := uintptr(unsafe.Pointer(unsafe.StringData(string(part)))) - uintptr(unsafe.Pointer(unsafe.StringData(string(whole))))
	return int64(distance), distance < uintptr(len(whole))
}
