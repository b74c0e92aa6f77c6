package builtins

import (
	"strings"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/textsearch"
)

func registerTSQuery(r *function.Registry) {
	matches := with2(func(c *function.Call, v, q value) (bool, error) {
		query, err := cachedQuery(c, q)
		if err != nil {
			return false, err
		}
		return v.TSVector().Match(query, c.Env.Interrupted)
	})
	r.Scalar(each("$(tsvector, tsquery) bool", "@@", "@@@", "ts_match_vq"), matches)
	r.Scalar(each("$(tsquery, tsvector) bool", "@@", "@@@", "ts_match_qv"), commuted(matches))

	r.Scalar(each("$(tsquery, tsquery) tsquery", "&&", "tsquery_and"), joinQueries(textsearch.And))
	r.Scalar(each("$(tsquery, tsquery) tsquery", "||", "tsquery_or"), joinQueries(textsearch.Or))
	r.Scalar(each("$(tsquery, tsquery) tsquery", "<->", "tsquery_phrase"), joinQueries(textsearch.Phrase))
	r.Scalar("tsquery_phrase(tsquery, tsquery, int4) tsquery", joinQueries(textsearch.Phrase))
	r.Scalar(each("$(tsquery) tsquery", "!!", "tsquery_not"), try1(func(q value) (value, error) {
		return types.NewTSQuery(textsearch.Negate(q.TSQuery()))
	}))
	contains := pure2(func(a, b value) bool { return a.TSQuery().Contains(b.TSQuery()) })
	r.Scalar(each("$(tsquery, tsquery) bool", "@>", "tsq_mcontains"), contains)
	r.Scalar(each("$(tsquery, tsquery) bool", "<@", "tsq_mcontained"), commuted(contains))
	r.Scalar("numnode(tsquery) int4", pure1(func(q value) int64 { return int64(q.TSQuery().Nodes()) }))
	r.Scalar("querytree(tsquery) text", pure1(queryTree))
	r.Scalar("ts_rewrite(tsquery, tsquery, tsquery) tsquery", try3(rewriteQuery))

	forms := []string{"tsvector, tsquery", "tsvector, tsquery, int4", "float4[], tsvector, tsquery", "float4[], tsvector, tsquery, int4"}
	r.Scalar(each("ts_rank($) float4", forms...), rankBy(textsearch.Ranking.Rank))
	r.Scalar(each("ts_rank_cd($) float4", forms...), rankBy(textsearch.Ranking.CoverDensity))
}

// queryBytes bounds the memory that a decoded query takes for each byte of its value.
const queryBytes = 40

// cachedQuery decodes a tsquery. A call site keeps the last one.
func cachedQuery(c *function.Call, q value) (*textsearch.Query, error) {
	if entry, ok := c.Cache.(*cacheEntry[*textsearch.Query]); ok && entry.source == q.Str() {
		return entry.compiled, nil
	}
	if err := c.Reserve(queryBytes * int64(q.Size())); err != nil {
		return nil, err
	}
	source := strings.Clone(q.Str()) // the cache outlives the row
	entry := &cacheEntry[*textsearch.Query]{source, types.NewString(source).TSQuery()}
	c.Cache = entry
	return entry.compiled, nil
}

func joinQueries(op textsearch.Op) evalFunc {
	return func(_ *function.Call, args []value) (value, error) {
		distance := 1
		if len(args) > 2 {
			distance = int(args[2].Int())
		}
		if distance < 0 || distance > textsearch.MaxDistance {
			return null, textsearch.ErrDistance()
		}
		return types.NewTSQuery(textsearch.Join(op, distance, args[0].TSQuery(), args[1].TSQuery()))
	}
}

func queryTree(q value) string {
	query := q.TSQuery()
	if query != nil && query.Indexable() == nil {
		return "T"
	}
	return string(query.Indexable().AppendText(nil))
}

func rewriteQuery(q, target, substitute value) (value, error) {
	rewriter := textsearch.NewRewriter(q.TSQuery())
	if err := rewriter.Replace(target.TSQuery(), substitute.TSQuery()); err != nil {
		return null, err
	}
	return types.NewTSQuery(rewriter.Query())
}

func rankBy(rank func(textsearch.Ranking, textsearch.Vector, *textsearch.Query) (float32, error)) evalFunc {
	return func(c *function.Call, args []value) (value, error) {
		ranking := textsearch.Ranking{Weights: textsearch.DefaultWeights, Interrupted: c.Env.Interrupted}
		if c.ArgTypes[0].Elem != nil {
			if err := readRankWeights(args[0].Array(), &ranking.Weights); err != nil {
				return null, err
			}
			args = args[1:]
		}
		if len(args) > 2 {
			ranking.Normalization = int(args[2].Int())
		}
		q, err := cachedQuery(c, args[1])
		if err != nil {
			return null, err
		}
		result, err := rank(ranking, args[0].TSVector(), q)
		return types.NewFloat(float64(result)), err
	}
}

// readRankWeights keeps the default in place of a negative weight.
func readRankWeights(a *types.Array, weights *[4]float32) error {
	if len(a.Dims) != 1 {
		return pgerr.New(pgerr.ArraySubscriptError, "array of weight must be one-dimensional")
	}
	if len(a.Elems) < len(weights) {
		return pgerr.New(pgerr.ArraySubscriptError, "array of weight is too short")
	}
	for i, elem := range a.Elems {
		switch {
		case elem.IsNull():
			return pgerr.New(pgerr.NullValueNotAllowed, "array of weight must not contain nulls")
		case i >= len(weights):
		case elem.Float() > 1:
			return pgerr.New(pgerr.InvalidParameterValue, "weight out of range")
		case elem.Float() >= 0:
			weights[i] = float32(elem.Float())
		}
	}
	return nil
}
