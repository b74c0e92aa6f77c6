package builtins

import (
	"maps"
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/textsearch"
)

// registerTextSearchQueries adds the functions that take the text of an SQL query.
func registerTextSearchQueries(r *function.Registry) {
	r.Set("ts_stat(query text) record volatile; ts_stat(query text, weights text) record volatile", lexemeStatistics,
		types.Field{Name: "word", Type: types.Text}, types.Field{Name: "ndoc", Type: types.Int4},
		types.Field{Name: "nentry", Type: types.Int4})
	r.Scalar("ts_rewrite(tsquery, text) tsquery volatile", with2(rewriteByRules))
}

// eachFullRow runs a query whose columns must have some types, and visits the rows that have no NULL.
func eachFullRow(c *function.Call, sql string, columns []*types.Type, mismatch string, visit emitFunc) error {
	session, err := function.Require[TextSearchSession](c.Env)
	if err != nil {
		return err
	}
	check := func(fields []types.Field) error {
		if !slices.EqualFunc(fields, columns, func(f types.Field, t *types.Type) bool { return f.Type.Underlying() == t }) {
			return pgerr.New(pgerr.InvalidParameterValue, "%s", mismatch)
		}
		return nil
	}
	return session.Query(sql, check, func(row []value) error {
		if slices.ContainsFunc(row, value.IsNull) {
			return nil
		}
		return visit(row)
	})
}

// lexemeCounts counts the documents that have a lexeme, and its occurrences.
type lexemeCounts struct{ documents, occurrences int64 }

// lexemeCountsBytes bounds the memory that they take in a map, without the lexeme.
const lexemeCountsBytes = 96

func lexemeStatistics(c *function.Call, args []value, emit emitFunc) error {
	var weights textsearch.Weights
	if len(args) > 1 {
		for _, letter := range []byte(args[1].Str()) {
			if w, ok := textsearch.ParseWeight(letter); ok {
				weights = weights.With(w)
			}
		}
	}
	counts := map[string]*lexemeCounts{}
	var size int64
	const mismatch = "ts_stat query must return one tsvector column"
	err := eachFullRow(c, args[0].Str(), []*types.Type{types.TSVector}, mismatch, func(row []value) error {
		for _, e := range row[0].TSVector().Entries() {
			found := max(len(e.Positions), 1)
			if weights != 0 {
				found = len(slices.DeleteFunc(e.Positions, func(p textsearch.Position) bool { return !weights.Has(p.Weight()) }))
			}
			if found == 0 {
				continue
			}
			if counts[e.Lexeme] == nil {
				counts[strings.Clone(e.Lexeme)] = &lexemeCounts{}
				size += lexemeCountsBytes + int64(len(e.Lexeme))
			}
			counts[e.Lexeme].documents++
			counts[e.Lexeme].occurrences += int64(found)
		}
		return c.Reserve(size)
	})
	if err != nil {
		return err
	}
	for _, lexeme := range slices.Backward(slices.Sorted(maps.Keys(counts))) {
		count := counts[lexeme]
		if err := emit([]value{types.NewString(lexeme), types.NewInt(count.documents), types.NewInt(count.occurrences)}); err != nil {
			return err
		}
	}
	return nil
}

func rewriteByRules(c *function.Call, q value, sql string) (value, error) {
	rewriter := textsearch.NewRewriter(q.TSQuery())
	const mismatch = "ts_rewrite query must return two tsquery columns"
	err := eachFullRow(c, sql, []*types.Type{types.TSQuery, types.TSQuery}, mismatch, func(rule []value) error {
		if err := rewriter.Replace(rule[0].TSQuery(), rule[1].Clone().TSQuery()); err != nil {
			return err
		}
		rewriter.Canonicalize()
		return nil
	})
	if err != nil {
		return null, err
	}
	rewriter.Canonicalize()
	return types.NewTSQuery(rewriter.Query())
}
