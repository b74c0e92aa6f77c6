package jsonpath

import (
	"cmp"
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/json"
	"github.com/txdb/txdb/sql/types/numeric"
)

// sink takes the items of an expression one by one. Its error ends the evaluation.
type sink = func(Item) error

// eval passes each item of an expression to emit. An item goes through all the accessors before the next one starts.
func (r *run) eval(n *node, emit sink) error {
	switch n.op {
	case "$":
		return emit(Item{JSON: r.Document})
	case "@":
		return emit(r.current)
	case "last":
		return emit(integerItem(int64(r.last)))
	case opLiteral:
		return emit(Item{JSON: n.value})
	case opVariable:
		return emit(r.variable(n.text))
	case opPlus, opMinus:
		return r.sign(n, emit)
	case "+", "-", "*", "/", "%":
		result, err := r.arithmetic(n)
		if err != nil {
			return err
		}
		return emit(numberItem(result))
	}
	if n.isPredicate() {
		return emit(r.test(n).item())
	}
	access := func(it Item) error {
		r.checkpoint()
		return r.access(n, it, emit)
	}
	if !n.unwrapsArrays() {
		return r.eval(n.args[0], access)
	}
	return r.eval(n.args[0], func(it Item) error { return r.unwrapped(it, access) })
}

func (r *run) variable(name string) Item {
	it := pgerr.Must(r.Variable(name))
	if it.JSON == "" {
		pgerr.Raise(pgerr.New(pgerr.UndefinedObject, `could not find jsonpath variable "%s"`, name))
	}
	return it
}

// unwrapped emits the elements of an array in lax mode, and otherwise the item itself.
func (r *run) unwrapped(it Item, emit sink) error {
	if r.strict || !it.is(json.Array) {
		return emit(it)
	}
	return emitRange(it.JSON, 0, it.JSON.Len(), emit)
}

// emitRange emits the items of an array or object from one index up to, and without, another.
func emitRange(container json.Binary, from, to int, emit sink) error {
	for i := from; i < to; i++ {
		if err := emit(Item{JSON: container.At(i)}); err != nil {
			return err
		}
	}
	return nil
}

// structuralError returns the result of an accessor that does not fit its item.
func (r *run) structuralError(code pgerr.Code, format string, args ...any) error {
	if r.ignoreStructuralErrors {
		return nil
	}
	return pgerr.New(code, format, args...)
}

// access applies an accessor to one item.
func (r *run) access(n *node, it Item, emit sink) error {
	switch n.op {
	case opMember:
		if i := it.JSON.Find(n.text); i >= 0 {
			return emit(Item{JSON: it.JSON.At(i)})
		}
		if it.is(json.Object) {
			return r.structuralError(pgerr.SQLJSONMemberNotFound, `JSON object does not contain key "%s"`, n.text)
		}
		return r.structuralError(pgerr.SQLJSONMemberNotFound, "jsonpath member accessor can only be applied to an object")
	case ".*":
		if it.is(json.Object) {
			return emitRange(it.JSON, 0, it.JSON.Len(), emit)
		}
		return r.structuralError(pgerr.SQLJSONObjectNotFound, "jsonpath wildcard member accessor can only be applied to an object")
	case "[*]":
		if it.is(json.Array) {
			return emitRange(it.JSON, 0, it.JSON.Len(), emit)
		}
		if r.strict {
			return r.structuralError(pgerr.SQLJSONArrayNotFound, "jsonpath wildcard array accessor can only be applied to an array")
		}
		return emit(it)
	case opSubscripts:
		return r.subscripts(n, it, emit)
	case ".**":
		return r.descendants(n, it, emit)
	case "?":
		outer := r.current
		r.current = it
		passes := r.test(n.args[1]) == isTrue
		r.current = outer
		if !passes {
			return nil
		}
		return emit(it)
	}
	return r.method(n, it, emit)
}

// descendants emits the items whose depth is between the levels of .**, or the leaves if both are "last".
// It keeps a stack of its own, since the accessors that follow may descend again from the root.
func (r *run) descendants(n *node, root Item, emit sink) error {
	// Even in strict mode, the accessors that follow pass over the items that they do not fit.
	defer func(before bool) { r.ignoreStructuralErrors = before }(r.ignoreStructuralErrors)
	r.ignoreStructuralErrors = true
	if n.from == 0 {
		if err := emit(root); err != nil {
			return err
		}
	}
	type position struct {
		container json.Binary
		next      int
	}
	stack := []position{{container: root.JSON}}
	for len(stack) > 0 {
		depth := len(stack)
		top := &stack[depth-1]
		if depth > n.to || top.next == top.container.Len() {
			stack = stack[:depth-1]
			continue
		}
		r.checkpoint()
		child := top.container.At(top.next)
		top.next++
		stack = append(stack, position{container: child})
		if depth >= n.from || n.from == lastLevel && n.to == lastLevel && child.Kind().IsScalar() {
			if err := emit(Item{JSON: child}); err != nil {
				return err
			}
		}
	}
	return nil
}

// subscripts applies a list of subscripts. In lax mode, anything but an array counts as an array of one element.
func (r *run) subscripts(n *node, it Item, emit sink) error {
	last := 0
	if it.is(json.Array) {
		last = it.JSON.Len() - 1
	} else if r.strict {
		return r.structuralError(pgerr.SQLJSONArrayNotFound, "jsonpath array accessor can only be applied to an array")
	}
	for bounds := range slices.Chunk(n.args[1:], 2) {
		from, err := r.index(bounds[0], last)
		to := from
		if err == nil && bounds[1] != nil {
			to, err = r.index(bounds[1], last)
		}
		if err == nil && (from < 0 || from > to || to > last) {
			err = r.structuralError(pgerr.InvalidSQLJSONSubscript, "jsonpath array subscript is out of bounds")
		}
		switch {
		case err != nil:
		case it.is(json.Array):
			err = emitRange(it.JSON, max(from, 0), min(to, last)+1, emit)
		case from <= 0 && to >= 0:
			err = emit(it)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// index computes a subscript of an array whose last one is given.
func (r *run) index(n *node, last int) (int, error) {
	defer r.release(r.held)
	outer := r.last
	r.last = last
	found, err := r.collect(n, keepArrays)
	r.last = outer
	if err != nil {
		return 0, err
	}
	if !isOneNumber(found) {
		return 0, pgerr.New(pgerr.InvalidSQLJSONSubscript, "jsonpath array subscript is not a single numeric value")
	}
	i, ok := toInt32(found[0].JSON.Number().Trunc(0))
	if !ok {
		return 0, pgerr.New(pgerr.InvalidSQLJSONSubscript, "jsonpath array subscript is out of integer range")
	}
	return i, nil
}

func isOneNumber(items []Item) bool { return len(items) == 1 && items[0].is(json.Number) }

// sign applies unary plus or minus to each item of its operand.
func (r *run) sign(n *node, emit sink) error {
	before := r.held
	operands, err := r.collect(n.args[0], unwrapArrays)
	// What emit collects meanwhile stays held.
	defer func(own int64) { r.held -= own }(r.held - before)
	if err != nil {
		return err
	}
	for _, it := range operands {
		if !it.is(json.Number) {
			sign := strings.TrimPrefix(n.op, "sign")
			return pgerr.New(pgerr.SQLJSONNumberNotFound, "operand of unary jsonpath operator %s is not a numeric value", sign)
		}
		if n.op == opMinus {
			it = numberItem(it.JSON.Number().Neg())
		}
		if err := emit(it); err != nil {
			return err
		}
	}
	return nil
}

var operations = map[string]func(a, b numeric.Number) (numeric.Number, error){
	"+": numeric.Number.Add, "-": numeric.Number.Sub, "*": numeric.Number.Mul, "/": numeric.Number.Div, "%": numeric.Number.Mod,
}

func (r *run) arithmetic(n *node) (none numeric.Number, err error) {
	defer r.release(r.held)
	left, err := r.collect(n.args[0], unwrapArrays)
	if err != nil {
		return none, err
	}
	right, err := r.collect(n.args[1], unwrapArrays)
	err = cmp.Or(err, checkOperand("left", n.op, left), checkOperand("right", n.op, right))
	if err != nil {
		return none, err
	}
	return operations[n.op](left[0].JSON.Number(), right[0].JSON.Number())
}

func checkOperand(side, op string, items []Item) error {
	if isOneNumber(items) {
		return nil
	}
	return pgerr.New(pgerr.SingletonSQLJSONItemRequired, "%s operand of jsonpath operator %s is not a single numeric value", side, op)
}
