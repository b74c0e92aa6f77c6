package builtins

import (
	"slices"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/textsearch"
)

func registerTSVector(r *function.Registry) {
	for _, name := range []string{"tsvector", "tsquery"} {
		declareComparisons(r, compareByType, name)
		for op, suffix := range map[function.Comparison]string{
			function.Eq: "eq", function.Ne: "ne", function.Lt: "lt", function.Le: "le", function.Gt: "gt", function.Ge: "ge",
		} {
			r.Scalar(each("$_"+suffix+"($, $) bool", name), compareByType(op))
		}
		r.Scalar(each("$_cmp($, $) int4", name), with2(func(c *function.Call, a, b value) (int64, error) {
			return int64(c.ArgTypes[0].Compare(a, b)), nil
		}))
	}
	r.Scalar("length(tsvector) int4", pure1(func(v value) int64 { return int64(v.TSVector().Len()) }))
	r.Scalar("||(tsvector, tsvector) tsvector; tsvector_concat(tsvector, tsvector) tsvector", try2(func(a, b value) (value, error) {
		joined, err := a.TSVector().Concat(b.TSVector())
		return types.NewTSVector(joined), err
	}))
	r.Scalar("strip(tsvector) tsvector", pure1(func(v value) value {
		return editVector(v, func(e *textsearch.Entry) bool {
			e.Positions = nil
			return true
		})
	}))
	r.Scalar("setweight(tsvector, char) tsvector; setweight(tsvector, char, text[]) tsvector", setWeight)
	r.Scalar("ts_delete(tsvector, text) tsvector", pure2(func(v value, lexeme string) value {
		return editVector(v, func(e *textsearch.Entry) bool { return e.Lexeme != lexeme })
	}))
	r.Scalar("ts_delete(tsvector, text[]) tsvector", pure2(func(v value, lexemes *types.Array) value {
		unwanted := setOfTexts(lexemes)
		return editVector(v, func(e *textsearch.Entry) bool { return !unwanted[e.Lexeme] })
	}))
	r.Scalar("ts_filter(tsvector, char[]) tsvector", try2(filterByWeight))
	r.Scalar("array_to_tsvector(text[]) tsvector", try1(arrayToVector))
	r.Scalar("tsvector_to_array(tsvector) text[]", pure1(func(v value) value {
		var lexemes []value
		for lexeme := range v.TSVector().Lexemes() {
			lexemes = append(lexemes, types.NewString(lexeme))
		}
		return types.ArrayOf(lexemes)
	}))
	r.Set("unnest(tsvector tsvector) record", unnestVector, types.Field{Name: "lexeme", Type: types.Text},
		types.Field{Name: "positions", Type: types.Int2.Array}, types.Field{Name: "weights", Type: types.Text.Array})
}

func editVector(v value, edit func(*textsearch.Entry) (keep bool)) value {
	return types.NewTSVector(v.TSVector().Edit(edit))
}

// setOfTexts leaves out NULL.
func setOfTexts(a *types.Array) map[string]bool {
	set := map[string]bool{}
	for _, elem := range a.Elems {
		if !elem.IsNull() {
			set[elem.Str()] = true
		}
	}
	return set
}

func weightOf(letter value) (textsearch.Weight, error) {
	w, ok := textsearch.ParseWeight(byte(letter.Int()))
	if !ok {
		return 0, pgerr.New(pgerr.InvalidParameterValue, `unrecognized weight: "%c"`, max(letter.Int(), ' '))
	}
	return w, nil
}

func setWeight(_ *function.Call, args []value) (value, error) {
	w, err := weightOf(args[1])
	if err != nil {
		return null, err
	}
	var only map[string]bool
	if len(args) > 2 {
		only = setOfTexts(args[2].Array())
	}
	return editVector(args[0], func(e *textsearch.Entry) bool {
		if only == nil || only[e.Lexeme] {
			for i, p := range e.Positions {
				e.Positions[i] = textsearch.At(p.Place(), w)
			}
		}
		return true
	}), nil
}

func filterByWeight(v value, letters *types.Array) (value, error) {
	var wanted textsearch.Weights
	for _, letter := range letters.Elems {
		if letter.IsNull() {
			return null, pgerr.New(pgerr.NullValueNotAllowed, "weight array may not contain nulls")
		}
		w, err := weightOf(letter)
		if err != nil {
			return null, err
		}
		wanted = wanted.With(w)
	}
	return editVector(v, func(e *textsearch.Entry) bool {
		e.Positions = slices.DeleteFunc(e.Positions, func(p textsearch.Position) bool { return !wanted.Has(p.Weight()) })
		return len(e.Positions) > 0
	}), nil
}

func arrayToVector(lexemes *types.Array) (value, error) {
	entries := make([]textsearch.Entry, len(lexemes.Elems))
	for i, lexeme := range lexemes.Elems {
		if lexeme.IsNull() {
			return null, pgerr.New(pgerr.NullValueNotAllowed, "lexeme array may not contain nulls")
		}
		if lexeme.Str() == "" {
			return null, pgerr.New(pgerr.ZeroLengthCharacterString, "lexeme array may not contain empty strings")
		}
		entries[i].Lexeme = lexeme.Str()
	}
	v, err := textsearch.NewVector(entries)
	return types.NewTSVector(v), err
}

func unnestVector(_ *function.Call, args []value, emit emitFunc) error {
	for _, e := range args[0].TSVector().Entries() {
		row := []value{types.NewString(e.Lexeme), null, null}
		var places, weights []value
		for _, p := range e.Positions {
			places = append(places, types.NewInt(int64(p.Place())))
			weights = append(weights, types.NewString(string(p.Weight().Letter())))
		}
		if places != nil {
			row[1] = types.ArrayOf(places)
			row[2] = types.ArrayOf(weights)
		}
		if err := emit(row); err != nil {
			return err
		}
	}
	return nil
}
