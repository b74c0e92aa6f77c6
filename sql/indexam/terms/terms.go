// Package terms takes values apart into the terms that an inverted index files them under, and
// turns a condition into a [Query] for terms.
//
// Invariant: a value that meets a condition has terms that meet the query. The converse need not
// hold, so the condition is tested again on each row that is found.
//
// Terms are a disk format. No term of a key is a prefix of another, and none is longer than 208 bytes.
package terms

import (
	"encoding/binary"
	"maps"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/indexam"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// Key is one key of an inverted index.
type Key struct {
	Scheme indexam.Scheme
	Type   *types.Type // never a domain
	// Collator is nil for the order of code points.
	Collator *locale.Collator
}

// Condition is "key Operator Value".
type Condition struct {
	Operator string
	Value    types.Value // not NULL
	Type     *types.Type // of Value
}

// scheme implements an indexam.Scheme. Its functions fail by pgerr.Raise.
type scheme struct {
	// operators lists those that query takes.
	operators string
	terms     func(k Key, v types.Value, env function.Env, add func(term string))
	query     func(k Key, c Condition, env function.Env) Query
}

var schemes = map[indexam.Scheme]scheme{
	indexam.Whole:     {"= < <= > >=", wholeTerms, wholeQuery},
	indexam.Elements:  {"@> <@ && =", elementTerms, elementQuery},
	indexam.JSONPaths: {"@> @? @@", jsonTerms, jsonQuery},
	indexam.JSONKeys:  {"@> @? @@ ? ?| ?&", jsonTerms, jsonQuery},
	indexam.Pairs:     {"@> ? ?| ?&", pairTerms, pairQuery},
	indexam.Lexemes:   {"@@ @@@", lexemeTerms, lexemeQuery},
	indexam.Trigrams:  {"~~ ~~* ~ ~* = % %> %>>", trigramTerms, trigramQuery},
	indexam.Intervals: {"&& @> <@ = -|- << >> &< &>", intervalTerms, intervalQuery},
	indexam.Networks:  {"&& << <<= >> >>= =", networkTerms, networkQuery},
	indexam.Labels:    {"@> <@ =", labelTerms, labelQuery},
	indexam.Shapes:    {"&& @> <@ ~= << >> &< &>", shapeTerms, shapeQuery},
}

// Serves reports whether an index on the key can narrow down the rows that meet a condition with the operator.
func (k Key) Serves(operator string) bool {
	return slices.Contains(strings.Fields(schemes[k.Scheme].operators), operator)
}

// termBytes is what a term is taken to cost in memory, beyond its own bytes.
const termBytes = 96

// Terms returns a value's terms, in order and without repeats. NULL has none.
func (k Key) Terms(env function.Env, v types.Value) (_ []string, err error) {
	defer pgerr.Catch(&err)
	s, ok := schemes[k.Scheme]
	if !ok || v.IsNull() {
		return nil, nil
	}
	var memory quota.Claim
	defer memory.Release()
	found := map[string]struct{}{}
	var size int64
	s.terms(k, v, env, func(term string) {
		term = shortened(term)
		if _, seen := found[term]; !seen {
			found[term] = struct{}{}
			size += termBytes + int64(len(term))
			pgerr.Check(memory.Cover(env.Memory(), size))
		}
		pgerr.Check(env.Interrupted())
	})
	return slices.Sorted(maps.Keys(found)), nil
}

// Query returns what to look for. The key must serve the operator.
func (k Key) Query(env function.Env, c Condition) (_ Query, err error) {
	defer pgerr.Catch(&err)
	c.Type = c.Type.Underlying()
	return schemes[k.Scheme].query(k, c, env), nil
}

// QueryAny returns what to look for if "key operator value" must hold for one of some values, which may be NULL.
func (k Key) QueryAny(env function.Env, operator string, t *types.Type, values []types.Value) (Query, error) {
	var parts []Query
	size := 0
	for _, v := range values {
		if v.IsNull() {
			continue
		}
		q, err := k.Query(env, Condition{operator, v, t})
		size += 1 + len(q.Args)
		if err != nil || size > maxAlternatives && len(parts) > 0 {
			return Everything, err
		}
		parts = append(parts, q)
	}
	return AnyOf(parts...), nil
}

// maxKept is how much of a term is stored. A hash of the whole stands for the rest.
const maxKept = 200

func shortened(term string) string {
	if len(term) <= maxKept {
		return term
	}
	return term[:maxKept] + bigEndian(xxhash.Sum64String(term))
}

func bigEndian(n uint64) string { return string(binary.BigEndian.AppendUint64(nil, n)) }

// word makes a term of a text, which has no NUL.
func word(text string) string { return text + "\x00" }

// emptyTerm stands for an array or a range with nothing in it.
const emptyTerm = "\x00"
