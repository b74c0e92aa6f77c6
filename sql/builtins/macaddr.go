package builtins

import (
	"strings"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func registerMacaddr(r *function.Registry) {
	both := []string{"macaddr", "macaddr8"}
	r.Cast("macaddr", "macaddr8", function.Implicit, function.Immutable, pure1(types.WidenMacaddr))
	r.Cast("macaddr8", "macaddr", function.Implicit, function.Immutable, try1(narrowMacaddr))
	for _, name := range both {
		declareComparisons(r, compareByType, name)
	}
	r.Scalar(each("$_cmp($, $) int4", both...), threeWayCompare)
	r.Scalar(each("~($) $", both...), pure1(func(a string) string { return combineBytes(a, a, notByte) }))
	r.Scalar(each("&($, $) $", both...), pure2(func(a, b string) string { return combineBytes(a, b, andBytes) }))
	r.Scalar(each("|($, $) $", both...), pure2(func(a, b string) string { return combineBytes(a, b, orBytes) }))
	// The first three bytes name the manufacturer.
	r.Scalar(each("trunc($) $", both...), pure1(func(a string) string { return a[:3] + strings.Repeat("\x00", len(a)-3) }))
	r.Scalar("macaddr8_set7bit(macaddr8) macaddr8", pure1(func(a string) string { return string([]byte{a[0] | 0x02}) + a[1:] }))
}

// combineBytes applies a bitwise operation to two strings of one length.
func combineBytes(a, b string, operation func(x, y byte) byte) string {
	combined := []byte(a)
	for i := range combined {
		combined[i] = operation(a[i], b[i])
	}
	return string(combined)
}

func narrowMacaddr(wide string) (string, error) {
	narrow := wide[:3] + wide[5:]
	if types.WidenMacaddr(narrow) != wide {
		return "", pgerr.New(pgerr.NumericValueOutOfRange, "macaddr8 data out of range to convert to macaddr").
			WithHint("Only an address with FF and FE as its 4th and 5th bytes can be converted.")
	}
	return narrow, nil
}
