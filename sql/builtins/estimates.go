package builtins

import (
	"strings"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// registerEstimates covers the functions whose results can be far larger than their arguments. An estimate is a number
// of bytes, which is reserved before the function runs.
func registerEstimates(r *function.Registry) {
	r.EstimateResult("repeat", estimateRepeat)
	r.EstimateResult("lpad", estimatePad)
	r.EstimateResult("rpad", estimatePad)
	r.EstimateResult("replace", estimateReplace)
	r.EstimateResult("concat_ws", estimateConcatWS)
	r.EstimateResult("jsonb_pretty", estimatePretty)
	r.EstimateResult("array_to_string", estimateArrayToString)
	r.EstimateResult("string_to_array", estimateSplit)
	r.EstimateResult("string_to_table", estimateSplit)
	r.EstimateResult("array_fill", estimateArrayFill)
}

func estimateRepeat(args []value) int64 {
	return unlessTooLarge(sizeOf(args[0]) * args[1].Int())
}

// unlessTooLarge returns zero for a size past MaxValueSize, so that the function itself reports that error.
func unlessTooLarge(bytes int64) int64 {
	if bytes > types.MaxValueSize {
		return 0
	}
	return max(0, bytes)
}

func sizeOf(v value) int64 { return int64(v.Size()) }

func estimatePad(args []value) int64 {
	fill := " "
	if len(args) > 2 {
		fill = args[2].Str()
	}
	return 2 * unlessTooLarge(args[1].Int()*int64(len(fill))/max(charLength(fill), 1))
}

func estimateReplace(args []value) int64 {
	if args[1].Str() == "" {
		return 0
	}
	return unlessTooLarge(int64(strings.Count(args[0].Str(), args[1].Str())) * sizeOf(args[2]))
}

func estimateConcatWS(args []value) int64 {
	return sizeOf(args[0]) * int64(len(args))
}

// estimatePretty counts the spaces that jsonb_pretty adds to a document.
func estimatePretty(args []value) int64 { return quota.Copies * indentation(args[0].JSONB(), 1) }

func estimateArrayToString(args []value) int64 {
	return int64(len(arrayOrEmpty(args[0]).Elems)) * (sizeOf(args[1]) + sizeOf(args[len(args)-1]))
}

func estimateSplit(args []value) int64 {
	if args[0].IsNull() || !args[1].IsNull() && args[1].Str() == "" {
		return 0
	}
	parts := len(args[0].Str())
	if !args[1].IsNull() {
		parts = strings.Count(args[0].Str(), args[1].Str())
	}
	return quota.Copies * unlessTooLarge(int64(parts*types.ValueSize))
}

func estimateArrayFill(args []value) int64 {
	elements := int64(1)
	for _, length := range arrayOrEmpty(args[1]).Elems {
		elements *= max(0, length.Int())
		if elements > int64(types.MaxElems) {
			return 0
		}
	}
	return elements * (int64(types.ValueSize) + sizeOf(args[0]))
}
