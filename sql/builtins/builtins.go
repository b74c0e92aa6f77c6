// Package builtins has PostgreSQL's functions, operators, aggregates and casts, as far as
// they need nothing of a session but a function.Env.
//
// Each file is one family, with a register function that lists its signatures. To add a
// function, add a line to that list, as CONTRIBUTING.md shows.
package builtins

import (
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// Register adds the built-in types and every family to a registry.
func Register(r *function.Registry) {
	r.AddTypes(types.Builtin()...)
	registerAggregates(r)
	registerListAggregates(r)
	registerOrderedSetAggregates(r)
	registerArrays(r)
	registerArrayShapes(r)
	registerBuckets(r)
	registerBytes(r)
	registerCasts(r)
	registerComparisons(r)
	registerEncodings(r)
	registerFloats(r)
	registerIntegers(r)
	registerJSON(r)
	registerJSONBuilders(r)
	registerJSONPath(r)
	registerLike(r)
	registerMath(r)
	registerMySQL(r)
	registerNetwork(r)
	registerNumeric(r)
	registerRandom(r)
	registerRegexp(r)
	registerStatistics(r)
	registerStrings(r)
	registerTime(r)
	registerTimeFields(r)
	registerTimeConstructors(r)
	registerTimeZones(r)
	registerFormatting(r)
	registerUnicode(r)
	registerEstimates(r) // last, as it refers to the others
}

func sameType(a, b *types.Type) bool { return a.OID == b.OID }
