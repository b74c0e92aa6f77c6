package extension

import (
	"strings"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/indexam/terms"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/trigram"
)

// Settings is what pg_trgm asks of a session.
type Settings interface {
	Set(name, value string, local bool) error
}

func registerPgTrgm(r *function.Registry) {
	e := r.AddExtension("pg_trgm", "1.6", "text similarity measurement and index searching based on trigrams")
	e.Scalar("show_trgm(text) text[] unicode", showTrigrams)
	e.Scalar("show_limit() float4 stable", showLimit)
	e.Scalar("set_limit(float4) float4 volatile", setLimit)

	const params = "(text, text)"
	whole := measure{"similarity", similarity}
	e.Scalar(whole.name+params+" float4 unicode", whole.value)
	declareOperator(e, "% similarity_op", params+" bool stable", whole.suffices)
	declareOperator(e, "<-> similarity_dist", params+" float4 unicode", whole.distance)
	for i, m := range []measure{{"word_similarity", wordSimilarity(false)}, {"strict_word_similarity", wordSimilarity(true)}} {
		left, right := strings.Repeat("<", i+1), strings.Repeat(">", i+1)
		e.Scalar(m.name+params+" float4 unicode", m.value)
		declareOperator(e, left+"% "+m.name+"_op", params+" bool stable", m.suffices)
		declareOperator(e, "%"+right+" "+m.name+"_commutator_op", params+" bool stable", commuted(m.suffices))
		declareOperator(e, left+"<-> "+m.name+"_dist_op", params+" float4 unicode", m.distance)
		declareOperator(e, "<->"+right+" "+m.name+"_dist_commutator_op", params+" float4 unicode", commuted(m.distance))
	}
}

// trigramBytes bounds the memory that the trigrams of a text take for each of its bytes.
const trigramBytes = 48

// measure is a kind of similarity between two texts, from 0 to 1.
type measure struct {
	name    string
	compute func(c *function.Call, a, b string) (float32, error)
}

func (m measure) value(c *function.Call, args []value) (value, error) {
	if err := c.ReserveRow(args, trigramBytes); err != nil {
		return types.Null, err
	}
	result, err := m.compute(c, args[0].Str(), args[1].Str())
	return types.NewFloat(float64(result)), err
}

func (m measure) distance(c *function.Call, args []value) (value, error) {
	v, err := m.value(c, args)
	return types.NewFloat(float64(1 - float32(v.Float()))), err
}

func (m measure) suffices(c *function.Call, args []value) (value, error) {
	threshold, err := terms.TrigramThreshold(c.Env, m.name)
	if err != nil {
		return types.Null, err
	}
	v, err := m.value(c, args)
	return types.NewBool(v.Float() >= threshold), err
}

func similarity(_ *function.Call, a, b string) (float32, error) {
	return trigram.Similarity(trigram.Of(a), trigram.Of(b)), nil
}

func wordSimilarity(wholeWords bool) func(*function.Call, string, string) (float32, error) {
	return func(c *function.Call, a, b string) (float32, error) {
		return trigram.WordSimilarity(trigram.Of(a), b, wholeWords, c.Env.Interrupted)
	}
}

func showTrigrams(c *function.Call, args []value) (value, error) {
	if err := c.ReserveRow(args, trigramBytes); err != nil {
		return types.Null, err
	}
	var shown []value
	for _, t := range trigram.Of(args[0].Str()) {
		shown = append(shown, types.NewString(t.String()))
	}
	return types.ArrayOf(shown), nil
}

func showLimit(c *function.Call, _ []value) (value, error) {
	threshold, err := terms.TrigramThreshold(c.Env, "similarity")
	return types.NewFloat(float64(float32(threshold))), err
}

func setLimit(c *function.Call, args []value) (value, error) {
	settings, err := function.Require[Settings](c.Env)
	if err != nil {
		return types.Null, err
	}
	return args[0], settings.Set("pg_trgm.similarity_threshold", c.Text(0, args[0]), false)
}
