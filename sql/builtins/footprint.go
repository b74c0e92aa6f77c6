package builtins

import (
	"strings"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// registerEstimates covers the functions whose results can be far larger than their arguments.
func registerEstimates(r *function.Registry) {
	r.EstimateResult("repeat", func(args []value) int64 { return unlessTooLarge(sizeOf(args[0]) * args[1].Int()) })
	r.EstimateResult("lpad", padded)
	r.EstimateResult("rpad", padded)
	r.EstimateResult("replace", func(args []value) int64 {
		if args[1].Str() == "" {
			return 0
		}
		return unlessTooLarge(int64(strings.Count(args[0].Str(), args[1].Str())) * sizeOf(args[2]))
	})
	r.EstimateResult("concat_ws", func(args []value) int64 { return sizeOf(args[0]) * int64(len(args)) })
	r.EstimateResult("jsonb_pretty", indentation)
	r.EstimateResult("array_to_string", func(args []value) int64 {
		return int64(len(orEmpty(args[0]).Elems)) * (sizeOf(args[1]) + sizeOf(args[len(args)-1]))
	})
	r.EstimateResult("string_to_array", split)
	r.EstimateResult("string_to_table", split)
	r.EstimateResult("array_fill", func(args []value) int64 {
		elements := int64(1)
		for _, length := range orEmpty(args[1]).Elems {
			elements *= max(0, length.Int())
			if elements > int64(types.MaxElems) {
				return 0
			}
		}
		return elements * (int64(types.ValueSize) + sizeOf(args[0]))
	})
}

func isJSON(t *types.Type) bool { return t == types.JSON || t == types.JSONB }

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
