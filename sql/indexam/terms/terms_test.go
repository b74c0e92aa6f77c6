package terms

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/indexam"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/geometry"
)

type env struct{ function.Env }

func (env) Memory() *quota.Account { return nil }
func (env) Interrupted() error     { return nil }

func termsOf(t *testing.T, k Key, text string) (types.Value, []string) {
	t.Helper()
	v, err := k.Type.Parse(types.DefaultStyle(), text)
	if err != nil {
		t.Fatal(err)
	}
	terms, err := k.Terms(env{}, v)
	if err != nil {
		t.Fatal(err)
	}
	return v, terms
}

var int8range = Key{Scheme: indexam.Intervals, Type: types.BuiltinRanges[5].Range}

// Terms are on disk, so they must never change.
func TestStoredTerms(t *testing.T) {
	for _, test := range []struct {
		key        Key
		text, want string
	}{
		{Key{Type: types.Int4}, "7", "028107"},
		{Key{Scheme: indexam.Elements, Type: types.Text.Array}, "{b,a,b,NULL}", "02610001 02620001"},
		{Key{Scheme: indexam.Elements, Type: types.Text.Array}, "{NULL}", "00"},
		{Key{Scheme: indexam.JSONKeys, Type: types.JSONB}, `{"a": [1, 1.0]}`, "6b6100 76198ef84adab2addf"},
		{Key{Scheme: indexam.Pairs, Type: types.Hstore}, "a=>b", "6b6100 7676d9a1916ddca8e6"},
		{Key{Scheme: indexam.Lexemes, Type: types.TSVector}, "a:1 b", "6100 6200"},
		{Key{Scheme: indexam.Trigrams, Type: types.Text}, "A", "a0a0e1 a0e1a0"},
		{Key{Scheme: indexam.Networks, Type: types.Inet}, "128.0.0.1/2", "34313000"},
		{Key{Scheme: indexam.Labels, Type: types.Ltree}, "a.b", "2e612e622e00"},
		{Key{Scheme: indexam.Shapes, Type: types.Point}, "1,2", "01bff0000000000000bff0000000000000c000000000000000c000000000000000"},
		{int8range, "[1,17)", "0380000000000000018000000000000011"},
	} {
		_, terms := termsOf(t, test.key, test.text)
		if got := strings.Trim(fmt.Sprintf("%x", terms), "[]"); got != test.want {
			t.Errorf("%s: got %s, want %s", test.text, got, test.want)
		}
	}
}

func TestOverlapFindsExactlyTheRangesThatTouch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() (low, high int64) {
		low = random.Int64N(1<<random.IntN(40)) - 100
		return low, low + 1 + random.Int64N(1<<random.IntN(40))
	}
	for range 3000 {
		low, high := draw()
		from, to := draw()
		_, terms := termsOf(t, int8range, fmt.Sprintf("[%d,%d)", low, high))
		operand, _ := termsOf(t, int8range, fmt.Sprintf("[%d,%d)", from, to))
		q, _ := int8range.Query(env{}, Condition{"&&", operand, int8range.Type})
		found := slices.ContainsFunc(q.Leaves(), func(span Query) bool {
			return span.From <= terms[0] && terms[0] < span.To && span.Keep([]byte(terms[0]))
		})
		if found != (low <= to && from <= high) {
			t.Fatalf("[%d,%d) and [%d,%d): found is %v", low, high, from, to, found)
		}
	}
}

func TestShapeSearchMissesNoBox(t *testing.T) {
	key := Key{Scheme: indexam.Shapes, Type: types.Box}
	random := rand.New(rand.NewPCG(1, 2))
	coordinates := []float64{math.Inf(-1), -1e300, -2, -9e-7, 0, 9e-7, 1, 1 + 9e-7, 3, 1e10, math.Inf(1), math.NaN()}
	draw := func() geometry.Point {
		return geometry.Point{X: coordinates[random.IntN(len(coordinates))], Y: coordinates[random.IntN(len(coordinates))]}
	}
	ruledOut := 0
	for range 5000 {
		a, b := geometry.Box{High: draw(), Low: draw()}, geometry.NewBox(draw(), draw())
		terms, _ := key.Terms(env{}, types.NewShape(a))
		for operator, holds := range map[string]bool{
			"&&": a.Overlaps(b), "@>": a.Contains(b), "<@": b.Contains(a), "~=": a.Same(b),
			"&<": geometry.AtMost(a.High.X, b.High.X), "&>": geometry.AtLeast(a.Low.X, b.Low.X),
		} {
			q, _ := key.Query(env{}, Condition{operator, types.NewShape(b), types.Box})
			found := slices.ContainsFunc(q.Leaves(), func(span Query) bool {
				return span.From <= terms[0] && terms[0] < span.To && span.Keep([]byte(terms[0]))
			})
			if holds && !found {
				t.Fatalf("%v %s %v is not found", a, operator, b)
			}
			if !found {
				ruledOut++
			}
		}
	}
	if ruledOut == 0 {
		t.Error("no search ruled out a box")
	}
}

func TestLikePatternOfARegularExpression(t *testing.T) {
	for expression, want := range map[string]string{
		"abc": "%abc%", "^a.c$": "a_c", "a.*b": "%a%b%", "ab?": "%", `a\.b`: "%", "a|b": "%", "(?i)ab": "%", "a.*?b": "%", "a^b": "%",
	} {
		if got := likePattern(expression); got != want {
			t.Errorf("%s: got %s, want %s", expression, got, want)
		}
	}
}
