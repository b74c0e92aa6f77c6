package eval

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// minBinarySearch is the length from which an array that is searched again is sorted first.
const minBinarySearch = 16

// sortedArray answers IN and NOT IN by binary search.
type sortedArray struct {
	source  *types.Array
	sorted  []types.Value // nil until source is seen a second time
	hasNull bool
}

func (s *sortedArray) find(t *types.Type, array *types.Array, v types.Value) (found, usable bool) {
	if array != s.source {
		*s = sortedArray{source: array}
		return false, false
	}
	if s.sorted == nil {
		s.sorted = slices.DeleteFunc(slices.Clone(array.Elems), types.Value.IsNull)
		s.hasNull = len(s.sorted) < len(array.Elems)
		slices.SortFunc(s.sorted, t.Compare)
	}
	_, found = slices.BinarySearchFunc(s.sorted, v, t.Compare)
	return found, true
}

// arrayTest compiles ANY or ALL over an array. The decisive answer, true for ANY, settles the result at once.
func (c *Compiler) arrayTest(e *plan.Expr) Func {
	args := c.List(e.Args)
	site := c.Site(e)
	site.ArgTypes[1] = site.ArgTypes[1].Elem
	t := site.ArgTypes[0]
	decisive := e.Op == plan.AnyOf
	membership := decisive && e.Func.Comparison == function.Eq || !decisive && e.Func.Comparison == function.Ne
	var index sortedArray
	pair := make([]types.Value, 2)
	return func() (types.Value, error) {
		values, _, err := args.Get()
		if err != nil || values[1].IsNull() {
			return types.Null, err
		}
		v := values[0]
		array := values[1].Array()
		result := types.NewBool(!decisive)
		if v.IsNull() && len(array.Elems) > 0 && !e.Func.CalledOnNull {
			return types.Null, nil
		}
		if membership && len(array.Elems) >= minBinarySearch {
			if found, usable := index.find(t, array, v); usable && !found && index.hasNull {
				return types.Null, nil
			} else if usable {
				return types.NewBool(found == decisive), nil
			}
		}
		for _, element := range array.Elems {
			answer := types.Null
			if !element.IsNull() || e.Func.CalledOnNull {
				pair[0] = v
				pair[1] = element
				answer, err = e.Func.Eval(site, pair)
				if err != nil {
					return types.Null, err
				}
			}
			if answer.IsNull() {
				result = types.Null
			} else if answer.Bool() == decisive {
				return answer, nil
			}
		}
		return result, nil
	}
}

func (c *Compiler) arrayOrRow(e *plan.Expr) Func {
	args, site := c.List(e.Args), &function.Call{Env: c.Env}
	nested := len(e.Args) > 0 && e.Args[0].Type.OID == e.Type.OID
	return func() (types.Value, error) {
		values, _, err := args.Get()
		if err == nil {
			err = site.ReserveRow(values, 1)
		}
		switch {
		case err != nil:
			return types.Null, err
		case e.Op == plan.Row:
			return types.NewRecord(&types.Record{Fields: e.Fields, Values: slices.Clone(values)}), nil
		case nested:
			return types.NestArrays(slices.Clone(values))
		}
		return types.ArrayOf(slices.Clone(values)), nil
	}
}

// field checks the record's shape, since values of type record need not share one.
func field(record *types.Record, e *plan.Expr) (_ types.Value, err error) {
	if t := e.Args[0].Type.Underlying(); t.IsComposite() {
		record, err = t.Conform(record)
		if err != nil {
			return types.Null, err
		}
	}
	if e.Index >= len(record.Values) || record.Fields[e.Index].Type.OID != e.Type.OID {
		return types.Null, pgerr.New(pgerr.DatatypeMismatch, "attribute %d has wrong type", e.Index+1)
	}
	return record.Values[e.Index], nil
}

func (c *Compiler) subscript(e *plan.Expr) Func {
	args := c.List(e.Args)
	bounds := e.Args[1:]
	site := &function.Call{Env: c.Env}
	assigning := e.Op == plan.SetElem || e.Op == plan.SetSlice
	if assigning {
		bounds = bounds[:len(bounds)-1]
	}
	return func() (types.Value, error) {
		values, _, err := args.Get()
		if err != nil || values[0].IsNull() && !assigning {
			return types.Null, err
		}
		var indexes []int64
		var ends [2][]types.Value
		for i, bound := range bounds {
			v := values[1+i]
			if v.IsNull() && bound.Type != types.Void {
				if assigning {
					err = pgerr.New(pgerr.NullValueNotAllowed, "array subscript in assignment must not be null")
				}
				return types.Null, err
			}
			if e.Op == plan.Element || e.Op == plan.SetElem {
				indexes = append(indexes, v.Int())
			} else {
				ends[i%2] = append(ends[i%2], v)
			}
		}
		if assigning {
			if err := site.Reserve(extendedBytes(values[0], values[1:1+len(bounds)])); err != nil {
				return types.Null, err
			}
		}
		switch array, last := values[0], values[len(values)-1]; e.Op {
		case plan.Element:
			return array.Array().Get(indexes), nil
		case plan.Slice:
			return array.Array().Slice(ends[0], ends[1]), nil
		case plan.SetElem:
			return types.SetElement(array, indexes, last)
		default:
			return types.SetSlice(array, ends[0], ends[1], last)
		}
	}
}

// extendedBytes estimates an array of one dimension once an assignment has padded
// it out to the subscripts. It is zero where the assignment pads nothing or is refused.
func extendedBytes(array types.Value, subscripts []types.Value) int64 {
	if array.IsNull() || len(array.Array().Dims) != 1 {
		return 0
	}
	low := int64(array.Array().Dims[0].Lower)
	end := low + int64(len(array.Array().Elems))
	for _, s := range subscripts {
		if !s.IsNull() {
			low = min(low, s.Int())
			end = max(end, s.Int()+1)
		}
	}
	if end-low > int64(types.MaxElems) {
		return 0
	}
	return (end - low) * int64(types.ValueSize)
}
