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
	registerArraySearch(r)
	registerArrayShapes(r)
	registerArrays(r)
	registerBits(r)
	registerBuckets(r)
	registerBytes(r)
	registerCasts(r)
	registerCharsets(r)
	registerComparisons(r)
	registerEncodings(r)
	registerEnums(r)
	registerFloats(r)
	registerFormat(r)
	registerGeometry(r)
	registerHashSupport(r)
	registerHashes(r)
	registerIntegers(r)
	registerJSON(r)
	registerJSONBuilders(r)
	registerJSONConversions(r)
	registerJSONEditing(r)
	registerJSONPath(r)
	registerJSONPrinting(r)
	registerLSN(r)
	registerLike(r)
	registerListAggregates(r)
	registerMacaddr(r)
	registerMath(r)
	registerMoney(r)
	registerMySQLDates(r)
	registerMySQLNumbers(r)
	registerMySQLStrings(r)
	registerNetwork(r)
	registerNumeric(r)
	registerOrderedSetAggregates(r)
	registerRandom(r)
	registerRanges(r)
	registerRegexp(r)
	registerRegression(r)
	registerSeries(r)
	registerStrings(r)
	registerTSQuery(r)
	registerTSVector(r)
	registerTextSearch(r)
	registerTextSearchDebugging(r)
	registerTextSearchQueries(r)
	registerTime(r)
	registerTimeConstructors(r)
	registerTimeFields(r)
	registerTimeRounding(r)
	registerTimeSpans(r)
	registerTimeZones(r)
	registerToChar(r)
	registerUUID(r)
	registerUnicode(r)
	registerValueInfo(r)
	registerVariance(r)
	// These come last, as they refer to the others.
	registerEstimates(r)
	registerOperatorFunctions(r)
}
