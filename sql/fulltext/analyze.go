package fulltext

import (
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/textsearch"
)

// Analyzer applies a configuration to texts.
type Analyzer struct {
	*Config
	Interrupted func() error
	Notice      func(*pgerr.Error)
}

// each visits the tokens of a text with their lexemes, if any, and their places. A stop word takes a place too.
// The places follow those that are taken already. It returns how many are taken then.
func (a Analyzer) each(text string, taken int, visit func(token Token, lexeme string, place int) error) (int, error) {
	for token := range Tokens(text) {
		if err := a.Interrupted(); err != nil {
			return 0, err
		}
		lexeme, dictionary := "", (*Dictionary)(nil)
		if len(token.Text) <= textsearch.MaxLexeme {
			lexeme, dictionary = a.Lexize(token)
		}
		if max(len(token.Text), len(lexeme)) > textsearch.MaxLexeme {
			a.Notice(pgerr.Notice(pgerr.ProgramLimitExceeded, "word is too long to be indexed").
				WithDetail("Words longer than %d characters are ignored.", textsearch.MaxLexeme+1))
			continue
		}
		if dictionary != nil {
			taken++
		}
		if err := visit(token, lexeme, min(taken, textsearch.MaxPosition)); err != nil {
			return 0, err
		}
	}
	return taken, nil
}

// VectorBuilder makes the tsvector of one or more texts. Its memory is bounded by the size that a tsvector may have.
type VectorBuilder struct {
	Analyzer
	entries      []textsearch.Entry
	index        map[string]int
	places, size int
}

// Add appends a text, and reports whether it has any lexeme.
func (b *VectorBuilder) Add(text string) (hasLexeme bool, err error) {
	if b.index == nil {
		b.index = map[string]int{}
	}
	b.places, err = b.each(text, b.places, func(_ Token, lexeme string, place int) error {
		if lexeme == "" {
			return nil
		}
		hasLexeme = true
		i, seen := b.index[lexeme]
		if !seen {
			i = len(b.entries)
			b.index[lexeme] = i
			b.entries = append(b.entries, textsearch.Entry{Lexeme: lexeme})
			b.size += len(lexeme) + 2
		}
		e := &b.entries[i]
		if count := len(e.Positions); count == 0 || count < textsearch.MaxPositions-1 && e.Positions[count-1].Place() < place {
			e.Positions = append(e.Positions, textsearch.At(place, 0))
			b.size += 2
		}
		if b.size > textsearch.MaxSize {
			return textsearch.ErrTooLong(b.size)
		}
		return nil
	})
	return hasLexeme, err
}

// Skip leaves a place empty, so that no phrase joins two texts.
func (b *VectorBuilder) Skip() { b.places++ }

// Vector returns the result.
func (b *VectorBuilder) Vector() (textsearch.Vector, error) { return textsearch.NewVector(b.entries) }

// Vector is to_tsvector.
func (a Analyzer) Vector(text string) (textsearch.Vector, error) {
	b := VectorBuilder{Analyzer: a}
	if _, err := b.Add(text); err != nil {
		return "", err
	}
	return b.Vector()
}

// joining returns a Normalizer that joins the lexemes of a text by And or Phrase.
func (a Analyzer) joining(op textsearch.Op) textsearch.Normalizer {
	return func(text string, prefix bool, weights textsearch.Weights) (q *textsearch.Query, err error) {
		previous := 0
		_, err = a.each(text, 0, func(_ Token, lexeme string, place int) error {
			if lexeme != "" {
				q = textsearch.Join(op, place-previous, q, textsearch.NewOperand(lexeme, prefix, weights))
				previous = place
			}
			return q.Check()
		})
		return q, err
	}
}

// Query is to_tsquery.
func (a Analyzer) Query(text string) (*textsearch.Query, error) {
	return textsearch.ParseQuery(text, a.joining(textsearch.Phrase))
}

// PlainQuery is plainto_tsquery.
func (a Analyzer) PlainQuery(text string) (*textsearch.Query, error) {
	return a.joining(textsearch.And)(text, false, 0)
}

// PhraseQuery is phraseto_tsquery.
func (a Analyzer) PhraseQuery(text string) (*textsearch.Query, error) {
	return a.joining(textsearch.Phrase)(text, false, 0)
}

// WebQuery is websearch_to_tsquery.
func (a Analyzer) WebQuery(text string) (*textsearch.Query, error) {
	return textsearch.ParseWebSearch(text, a.joining(textsearch.Phrase))
}
