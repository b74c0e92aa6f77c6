package terms

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/textsearch"
	"github.com/txdb/txdb/sql/types/trigram"
)

func lexemeTerms(_ Key, v types.Value, _ function.Env, add func(string)) {
	for lexeme := range v.TSVector().Lexemes() {
		add(word(lexeme))
	}
}

func lexemeQuery(_ Key, c Condition, _ function.Env) Query {
	q := c.Value.TSQuery()
	if q == nil {
		return Nothing
	}
	return lexemesOf(q.Indexable())
}

// lexemesOf takes a query without negation, or nil for every row. Weights and distances are left to the recheck.
func lexemesOf(q *textsearch.Query) Query {
	switch {
	case q == nil:
		return Everything
	case q.Op == textsearch.Or:
		return AnyOf(lexemesOf(q.Left), lexemesOf(q.Right))
	case q.Op != textsearch.Operand:
		return AllOf(lexemesOf(q.Left), lexemesOf(q.Right))
	case q.Prefix:
		return startingWith(q.Lexeme)
	}
	return term(word(q.Lexeme))
}

func trigramTerm(t trigram.Trigram) string {
	return string([]byte{byte(t >> 16), byte(t >> 8), byte(t)})
}

// trigramsOf is split(text), with the memory that it takes accounted for.
func trigramsOf(env function.Env, split func(string) []trigram.Trigram, text string) []trigram.Trigram {
	const bytesPerByte = 16
	var memory quota.Claim
	defer memory.Release()
	pgerr.Check(memory.Cover(env.Memory(), bytesPerByte*int64(len(text))))
	return split(text)
}

func trigramTerms(_ Key, v types.Value, env function.Env, add func(string)) {
	for _, t := range trigramsOf(env, trigram.Of, v.Str()) {
		add(trigramTerm(t))
	}
}

// measures names the similarity behind each operator that takes the key on its left.
var measures = map[string]string{"%": "similarity", "%>": "word_similarity", "%>>": "strict_word_similarity"}

func trigramQuery(_ Key, c Condition, env function.Env) Query {
	text, split := c.Value.Str(), trigram.OfPattern
	switch c.Operator {
	case "~~":
	case "~~*":
		text = withWildcards(text, hasContextualCase)
	case "~":
		text = likePattern(text)
	case "~*":
		text = withWildcards(likePattern(text), func(r rune) bool { return r >= utf8.RuneSelf })
	default:
		split = trigram.Of
	}
	list := trigramsOf(env, split, text)
	parts := gather(func(yield func(string) bool) {
		for i := 0; i < len(list) && yield(trigramTerm(list[i])); i++ {
		}
	})
	measure, isSimilarity := measures[c.Operator]
	if !isSimilarity {
		return AllOf(parts...)
	}
	// Each measure is at most the share of the operand's trigrams that the key has. The margin is for its rounding.
	threshold := pgerr.Must(TrigramThreshold(env, measure))
	if threshold == 0 || len(parts) > maxAlternatives {
		return Everything
	}
	return Query{Op: Or, Args: parts, Min: int(math.Ceil(threshold * float64(len(parts)) * (1 - 1e-6)))}
}

// hasContextualCase reports whether lowering a whole string may give, or treat, a character otherwise than lowering it alone.
func hasContextualCase(r rune) bool { return strings.ContainsRune("Σσςİ\u0307", r) }

// withWildcards replaces some characters of a LIKE pattern by _.
func withWildcards(pattern string, replaces func(rune) bool) string {
	var out strings.Builder
	escaped := false
	for _, r := range pattern {
		switch {
		case r == '\\' && !escaped:
			escaped = true
			continue
		case replaces(r):
			r = '_'
		case escaped:
			out.WriteByte('\\')
		}
		out.WriteRune(r)
		escaped = false
	}
	return out.String()
}

// likePattern returns a LIKE pattern that matches all that a regular expression does. It knows only literals, anchors, . and .*
func likePattern(expression string) string {
	expression = strings.NewReplacer(".*", "%", ".+", "%", ".", "_").Replace(expression)
	expression, atStart := strings.CutPrefix(expression, "^")
	expression, atEnd := strings.CutSuffix(expression, "$")
	if strings.ContainsAny(expression, `\|?*+{}[]()^$`) {
		return "%"
	}
	if !atStart {
		expression = "%" + expression
	}
	if !atEnd {
		expression += "%"
	}
	return expression
}

// settings is what pg_trgm's thresholds are read from.
type settings interface {
	Show(name string) (string, error)
}

// TrigramThreshold returns the setting that a measure such as "word_similarity" must reach to satisfy its operator.
func TrigramThreshold(env function.Env, measure string) (float64, error) {
	session, err := function.Require[settings](env)
	if err != nil {
		return 0, err
	}
	text, err := session.Show("pg_trgm." + measure + "_threshold")
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(text, 64)
}
