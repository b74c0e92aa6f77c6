package builtins

import (
	"strings"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/types"
)

// MemoryOf returns the account that an environment's work is charged to, or nil.
func MemoryOf(env Env) *quota.Account {
	if metered, ok := env.(interface{ Memory() *quota.Account }); ok {
		return metered.Memory()
	}
	return nil
}

// unmetered is the size below which a call's memory is not worth counting.
const unmetered = 2 << 10

// Metered returns a function's Eval for one call site. If the function can take
// much memory, the site claims an estimate before each call, and keeps the size
// of the result, which stays alive until the next.
func (f *Func) Metered(site *Call) func(*Call, []types.Value) (types.Value, error) {
	account, parses := MemoryOf(site.Env), site.parses()
	if account == nil || !parses && (site.Result.Len > 0 || site.Result == types.Numeric) {
		return f.Eval
	}
	amplified := amplifiers[f.Name]
	return func(c *Call, args []value) (value, error) {
		var need int64
		for i, v := range args {
			need += quota.Copies * int64(v.Size())
			if parses && !v.IsNull() && holdsText(c.ArgTypes[i]) {
				need += quota.Nodes(v.Str())
			}
		}
		if amplified != nil {
			need += amplified(args)
		}
		if need > unmetered {
			if err := c.memory.Resize(account, need); err != nil {
				return null, err
			}
		}
		v, err := f.Eval(c, args)
		if size := int64(v.Size()); err == nil && max(need, size) > unmetered {
			err = c.memory.Resize(account, size)
		}
		return v, err
	}
}

func isJSON(t *types.Type) bool { return t == types.JSON || t == types.JSONB }

func holdsText(t *types.Type) bool { return isJSON(t) || t.Category == types.CategoryString }

// parses reports whether the call may read JSON or an array from text.
func (c *Call) parses() bool {
	for _, t := range c.ArgTypes {
		if isJSON(t) || holdsText(t) && (isJSON(c.Result) || c.Result.Elem != nil) {
			return true
		}
	}
	return false
}

// amplifiers estimates the results that can be far larger than their arguments.
// They get the arguments as written, without defaults.
var amplifiers = map[string]func(args []value) int64{
	"repeat": func(args []value) int64 { return unlessTooLarge(sizeOf(args[0]) * args[1].Int()) },
	"lpad":   padded,
	"rpad":   padded,
	"replace": func(args []value) int64 {
		if args[1].Str() == "" {
			return 0
		}
		return unlessTooLarge(int64(strings.Count(args[0].Str(), args[1].Str())) * sizeOf(args[2]))
	},
	"concat_ws":    func(args []value) int64 { return sizeOf(args[0]) * int64(len(args)) },
	"jsonb_pretty": indentation,
	"array_to_string": func(args []value) int64 {
		return int64(len(orEmpty(args[0]).Elems)) * (sizeOf(args[1]) + sizeOf(args[len(args)-1]))
	},
	"string_to_array": split,
	"string_to_table": split,
	"array_fill": func(args []value) int64 {
		elements := int64(1)
		for _, length := range orEmpty(args[1]).Elems {
			elements *= max(0, length.Int())
			if elements > int64(types.MaxElems) {
				return 0
			}
		}
		return elements * (int64(types.ValueSize) + sizeOf(args[0]))
	},
}

func sizeOf(v value) int64 { return int64(v.Size()) }

// unlessTooLarge leaves the refusal of a value past MaxValueSize to the function.
func unlessTooLarge(bytes int64) int64 {
	if bytes > types.MaxValueSize {
		return 0
	}
	return max(0, bytes)
}

func padded(args []value) int64 {
	fill := " "
	if len(args) > 2 {
		fill = args[2].Str()
	}
	return 2 * unlessTooLarge(args[1].Int()*int64(len(fill))/max(length(fill), 1))
}

func split(args []value) int64 {
	if args[0].IsNull() || !args[1].IsNull() && args[1].Str() == "" {
		return 0
	}
	parts := len(args[0].Str())
	if !args[1].IsNull() {
		parts = strings.Count(args[0].Str(), args[1].Str())
	}
	return quota.Copies * unlessTooLarge(int64(parts*types.ValueSize))
}

// MeteredRows is Metered for a function that returns a set.
func (f *Func) MeteredRows(site *Call, args []types.Value, emit func([]types.Value) error) error {
	var need int64
	for i, v := range args {
		if !v.IsNull() && isJSON(site.ArgTypes[i]) {
			need += quota.Input(v.Str())
		}
	}
	if amplified := amplifiers[f.Name]; amplified != nil {
		need += amplified(args)
	}
	if err := site.Reserve(need); err != nil {
		return err
	}
	return f.Rows(site, args, emit)
}

// Reserve sets what a call site claims until the statement ends, if that is worth counting.
func (c *Call) Reserve(bytes int64) error {
	if bytes <= unmetered {
		return nil
	}
	return c.memory.Resize(MemoryOf(c.Env), bytes)
}

// ReserveRow claims room for copies of some values, which may share their bytes until then.
func (c *Call) ReserveRow(row []types.Value, copies int64) error {
	var bytes int64
	for _, v := range row {
		bytes += sizeOf(v)
	}
	return c.Reserve(copies * bytes)
}

// indentation returns how many spaces jsonb_pretty adds to a document.
func indentation(args []value) (spaces int64) {
	var depth int64
	for text, quoted, i := args[0].Str(), false, 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"' || quoted:
			quoted = quoted != (c == '"')
		case c == '[' || c == '{':
			depth++
			spaces += 8 * depth
		case c == ']' || c == '}':
			depth--
		case c == ',':
			spaces += 4 * depth
		}
	}
	return quota.Copies * spaces
}
