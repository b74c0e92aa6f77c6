package table

import (
	"bytes"
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// Ranges computes the spans that a scan reads.
type Ranges struct {
	scan      *plan.Scan
	equal     *eval.List
	low, high eval.Func
	// lowThen and highThen compute the bounds of the following keys. They are nil if there are none.
	lowThen, highThen *eval.List
	// varies says that some key takes several values.
	varies bool
	// placing is as plan.Table.PlacingKey gives it.
	placing int

	// What Evaluate found.
	values              []types.Value
	lowValue, highValue types.Value
	lowRest, highRest   []types.Value
	failed              bool

	start, end, scratch []byte
}

// NewRanges compiles a scan's range.
func NewRanges(c *eval.Compiler, scan *plan.Scan) *Ranges {
	r := &Ranges{scan: scan, varies: slices.ContainsFunc(scan.Range.Equal, func(m plan.Match) bool { return !m.IsOneValue() })}
	if scan.Index != nil {
		r.placing = scan.Table.PlacingKey(scan.Index)
	}
	exprs := make([]*plan.Expr, len(scan.Range.Equal))
	for i, m := range scan.Range.Equal {
		exprs[i] = m.Value
		if m.Value == nil {
			exprs[i] = plan.Constant(types.Unknown, types.Null)
		}
	}
	if scan.Address != nil {
		exprs = []*plan.Expr{scan.Address.Value}
	}
	r.equal = c.List(exprs)
	if e := scan.Range.Low.Value; e != nil {
		r.low = c.Compile(e)
	}
	if e := scan.Range.High.Value; e != nil {
		r.high = c.Compile(e)
	}
	if then := scan.Range.Low.Then; len(then) > 0 {
		r.lowThen = c.List(then)
	}
	if then := scan.Range.High.Then; len(then) > 0 {
		r.highThen = c.List(then)
	}
	return r
}

// Evaluate computes the values that the range is made of. If that fails, the range is the whole index.
func (r *Ranges) Evaluate() (err error) {
	r.values, _, err = r.equal.Get()
	if err == nil && r.low != nil {
		r.lowValue, err = r.low()
	}
	if err == nil && r.high != nil {
		r.highValue, err = r.high()
	}
	if err == nil && r.lowThen != nil {
		r.lowRest, _, err = r.lowThen.Get()
	}
	if err == nil && r.highThen != nil {
		r.highRest, _, err = r.highThen.Get()
	}
	r.failed = err != nil
	return err
}

// Each follows Evaluate, and visits the spans in the scan's order. A span with no End is the one key
// Start. The bytes are reused. A skip scan finds the values of its skipped keys through view.
func (r *Ranges) Each(view *txn.View, visit func(txn.Span) error) error {
	if r.scan.Address != nil {
		return r.eachAddress(visit)
	}
	if r.scan.Index == nil {
		return visit(Whole(r.scan.Table.Relation))
	}
	if r.failed {
		prefix := appendKey(nil, r.scan.Table, r.scan.Index, nil)
		return visit(txn.Span{Place: placeOfAll(r.scan.Table.Relation), Start: prefix, End: append(slices.Clip(prefix), afterColumns)})
	}
	values := r.values
	for i, m := range r.scan.Range.Equal {
		if m.Value != nil && values[i].IsNull() {
			return nil
		}
	}
	if !r.varies {
		return r.span(values, visit)
	}
	return r.eachFrom(0, slices.Clone(values), view, visit) // Each may be called again
}

// eachFrom visits the spans that start with the given values for the keys before i.
func (r *Ranges) eachFrom(i int, values []types.Value, view *txn.View, visit func(txn.Span) error) error {
	ix := r.scan.Index
	switch {
	case i == len(values):
		return r.span(values, visit)
	case r.scan.Range.Equal[i].IsOneValue():
		return r.eachFrom(i+1, values, view, visit)
	case r.scan.Range.Equal[i].Skip:
		return r.skip(i, values, view, visit)
	}
	list := SortedSet(ix.Exprs[i].Type.Collated(ix.Collators[i]), r.values[i])
	if r.scan.Reverse != ix.Keys[i].Desc {
		slices.Reverse(list)
	}
	for _, values[i] = range list {
		if err := r.eachFrom(i+1, values, view, visit); err != nil {
			return err
		}
	}
	return nil
}

// skip is eachFrom for a key that takes every value which it has in the index. It finds each by
// reading one entry. Those reads cover the gaps between the values, so a new value conflicts with them.
func (r *Ranges) skip(i int, values []types.Value, view *txn.View, visit func(txn.Span) error) error {
	t, ix := r.scan.Table, r.scan.Index
	prefix := appendKey(nil, t, ix, values[:i])
	rest := txn.Span{
		Place: placeOfAll(t.Relation), Start: prefix, End: append(slices.Clip(prefix), afterColumns),
		Reverse: r.scan.Reverse, Limit: 1, ForWrite: r.scan.WillLock,
	}
	for {
		err := view.Scan(rest, func(e txn.Entry) error {
			values[i], _, _ = ix.Exprs[i].Type.DecodeKey(e.Key[len(prefix):], ix.Order(i))
			return errFound
		})
		if err != errFound {
			return err
		}
		if err := r.eachFrom(i+1, values, view, visit); err != nil {
			return err
		}
		if done := appendKey(nil, t, ix, values[:i+1]); rest.Reverse {
			rest.End = done
		} else {
			rest.Start = append(done, afterColumns)
		}
	}
}

func (r *Ranges) span(values []types.Value, visit func(txn.Span) error) error {
	t, ix := r.scan.Table, r.scan.Index
	span := txn.Span{Place: placeOfAll(t.Relation)}
	if i := r.placing; i != plan.NoPlacingKey && i < len(values) {
		span.Place = PlaceOf(t.Relation, ix.Exprs[i].Type, ix.Collators[i], values[i], &r.scratch)
	}
	r.start = appendKey(r.start[:0], t, ix, values)
	if len(values) == len(ix.Keys) && keyIsValuesOnly(ix, values) {
		span.Start = r.start
		return visit(span)
	}
	r.end = append(r.end[:0], r.start...)
	if r.low == nil && r.high == nil && !r.scan.Range.NotNull {
		r.end = append(r.end, afterColumns)
	} else if empty := r.bound(len(values)); empty {
		return nil
	}
	span.Start = r.start
	span.End = r.end
	return visit(span)
}

// bound extends start and end by the range on key i. A range never holds NULL.
func (r *Ranges) bound(i int) (empty bool) {
	if r.low != nil && r.lowValue.IsNull() || r.high != nil && r.highValue.IsNull() {
		return true
	}
	t, order := r.scan.Index.Exprs[i].Type, r.scan.Index.Order(i)
	from := r.scan.Range.Low
	to := r.scan.Range.High
	fromValue := r.lowValue
	toValue := r.highValue
	fromRest := r.lowRest
	toRest := r.highRest
	if order.Desc {
		from, to, fromValue, toValue, fromRest, toRest = to, from, toValue, fromValue, toRest, fromRest
	}
	switch {
	case from.Value != nil:
		r.start = r.appendFollowing(t.AppendKey(r.start, fromValue, order), i+1, fromRest)
		if !from.Inclusive {
			r.start = append(r.start, afterColumns)
		}
	case order.NullsFirst:
		r.start = append(t.AppendKey(r.start, types.Null, order), afterColumns)
	}
	switch {
	case to.Value != nil:
		r.end = r.appendFollowing(t.AppendKey(r.end, toValue, order), i+1, toRest)
		if to.Inclusive {
			r.end = append(r.end, afterColumns)
		}
	case order.NullsFirst:
		r.end = append(r.end, afterColumns)
	default:
		r.end = t.AppendKey(r.end, types.Null, order)
	}
	return bytes.Compare(r.start, r.end) >= 0
}

// appendFollowing encodes values for the keys from first on, up to a NULL, which bounds nothing.
func (r *Ranges) appendFollowing(buf []byte, first int, values []types.Value) []byte {
	ix := r.scan.Index
	for i := 0; i < len(values) && !values[i].IsNull(); i++ {
		buf = ix.Exprs[first+i].Type.AppendKey(buf, values[i], ix.Order(first+i))
	}
	return buf
}

// appendKey encodes the first keys of an index.
func appendKey(buf []byte, t *plan.Table, ix *plan.Index, values []types.Value) []byte {
	fileNode := ix.FileNode
	if ix.Clustered() {
		fileNode = t.FileNode
	}
	buf = appendPrefix(buf, fileNode)
	for i, v := range values {
		buf = ix.Exprs[i].Type.AppendKey(buf, v, ix.Order(i))
	}
	return buf
}

// mustBeUnique reports whether no two rows may have these values in the index.
func mustBeUnique(ix *plan.Index, values []types.Value) bool {
	return ix.Unique && (ix.NullsNotDistinct || !slices.ContainsFunc(values, types.Value.IsNull))
}

// keyIsValuesOnly reports whether the entry's key is the values alone, without the row's key.
func keyIsValuesOnly(ix *plan.Index, values []types.Value) bool {
	return !ix.Deferrable() && mustBeUnique(ix, values)
}

// SortedSet returns an array's distinct elements in order, without NULL.
func SortedSet(t *types.Type, array types.Value) []types.Value {
	list := slices.DeleteFunc(slices.Clone(array.Array().Elems), types.Value.IsNull)
	slices.SortFunc(list, t.Compare)
	return slices.CompactFunc(list, func(a, b types.Value) bool { return t.Compare(a, b) == 0 })
}
