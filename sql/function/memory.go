package function

import (
	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/types"
)

// Uncounted is the size up to which a call's memory is not worth counting.
const Uncounted = 2 << 10

// EstimateResult says how many bytes the result of the named functions takes, where that can be far
// more than their arguments do. estimate gets the arguments as written, without defaults.
func (r *Registry) EstimateResult(name string, estimate func(args []types.Value) int64) {
	if len(r.Overloads(name)) == 0 {
		panic("an estimate for an unknown function: " + name)
	}
	for _, f := range r.Overloads(name) {
		f.estimateResult = estimate
		if f.inUnicode != nil {
			f.inUnicode.estimateResult = estimate
		}
	}
}

// Metered returns a function's Eval for one call site. If the function can take
// much memory, the site claims an estimate before each call, and keeps the size
// of the result, which stays alive until the next.
func (f *Func) Metered(site *Call) Eval {
	parses := site.parsesText()
	resultIsSmall := site.Result.Len > 0 || site.Result == types.Numeric
	account := site.Env.Memory()
	if account == nil || resultIsSmall && !parses {
		return f.Eval
	}
	return func(c *Call, args []types.Value) (types.Value, error) {
		var need int64
		for i, v := range args {
			need += quota.Copies * int64(v.Size())
			if parses && !v.IsNull() && holdsText(c.ArgTypes[i]) {
				need += quota.Nodes(v.Str())
			}
		}
		if f.estimateResult != nil {
			need += f.estimateResult(args)
		}
		if need > Uncounted {
			if err := c.memory.Resize(account, need); err != nil {
				return types.Null, err
			}
		}
		v, err := f.Eval(c, args)
		if size := int64(v.Size()); err == nil && max(need, size) > Uncounted {
			err = c.memory.Resize(account, size)
		}
		return v, err
	}
}

// MeteredRows is Metered for a function that returns a set.
func (f *Func) MeteredRows(site *Call, args []types.Value, emit Emit) error {
	var need int64
	for i, v := range args {
		if !v.IsNull() && isJSON(site.ArgTypes[i]) {
			need += quota.Input(v.Str())
		}
	}
	if f.estimateResult != nil {
		need += f.estimateResult(args)
	}
	if err := site.Reserve(need); err != nil {
		return err
	}
	return f.Rows(site, args, emit)
}

func isJSON(t *types.Type) bool { return t == types.JSON || t == types.JSONB }

func holdsText(t *types.Type) bool { return isJSON(t) || t.Category == types.CategoryString }

// parsesText reports whether the call may read JSON or an array from text.
func (c *Call) parsesText() bool {
	for _, t := range c.ArgTypes {
		if isJSON(t) || holdsText(t) && (isJSON(c.Result) || c.Result.Elem != nil) {
			return true
		}
	}
	return false
}

// Reserve sets what a call site claims until the statement ends, if that is worth counting.
func (c *Call) Reserve(bytes int64) error {
	if bytes <= Uncounted {
		return nil
	}
	return c.memory.Resize(c.Env.Memory(), bytes)
}

// ReserveRow claims room for copies of some values, which may share their bytes until then.
func (c *Call) ReserveRow(row []types.Value, copies int64) error {
	var bytes int64
	for _, v := range row {
		bytes += int64(v.Size())
	}
	return c.Reserve(copies * bytes)
}
