package extension

import (
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/types"
)

func registerCitext(r *function.Registry) {
	e := r.AddExtension("citext", "1.8", "data type for case-insensitive character strings", types.Citext)
	e.Unbuilt = []string{"citext_hash", "citext_hash_extended"}

	// These casts keep the value, but are calls: the planner takes a relabeled value to sort as it did before.
	same := pure(func(args []value) value { return args[0] })
	e.Cast("citext", "text varchar", function.Implicit, function.Immutable, same)
	e.Cast("citext", "bpchar", function.Assignment, function.Immutable, same)
	e.Cast("text varchar", "citext", function.Assignment, function.Immutable, same)
	for _, from := range []*types.Type{types.Bpchar, types.Bool, types.Inet} {
		toText, _ := r.DeclaredCast(from, types.Text)
		e.Cast(from.Name, "citext", function.Assignment, function.Immutable, toText.Func.Eval)
	}

	declareComparisons(e, types.Citext, function.Ge, "orders unicode")
	for op := function.Lt; op <= function.Ge; op++ {
		const rest = "(citext, citext) bool"
		e.Scalar("~"+op.Operator()+"~"+rest+"; citext_pattern_"+comparisonNames[op]+rest, compare(op))
	}
	e.Scalar("citext_pattern_cmp(citext, citext) int4", threeWayCompare)
	e.Scalar("citext_smaller(citext, citext) citext orders", citextExtreme(-1))
	e.Scalar("citext_larger(citext, citext) citext orders", citextExtreme(1))
	e.Declare("min(citext) citext orders", e.BodyOf("min", types.Text))
	e.Declare("max(citext) citext orders", e.BodyOf("max", types.Text))

	declareCitextMatch(e, "~~", "texticlike")
	declareCitextMatch(e, "!~~", "texticnlike")
	declareCitextMatch(e, "~", "texticregexeq")
	declareCitextMatch(e, "!~", "texticregexne")
	declareCitextSearch(e, "regexp_match", "text[]")
	declareCitextSearch(e, "regexp_matches", "text[]")
	declareCitextSearch(e, "regexp_split_to_array", "text[]")
	declareCitextSearch(e, "regexp_split_to_table", "text")
	declareCitextSearch(e, "regexp_replace", "text", "replacement")
	declareCitextStrings(e)
}

// citextExtreme returns the first argument if it compares with the second as sign says, and else the second.
func citextExtreme(sign int) function.Eval {
	return func(c *function.Call, args []value) (value, error) {
		if c.ArgTypes[0].Compare(args[0], args[1]) == sign {
			return args[0], nil
		}
		return args[1], nil
	}
}

// declareCitextMatch makes both forms of a pattern operator, with and without *, ignore case.
func declareCitextMatch(e *function.Extension, operator, name string) {
	body := e.BodyOf(operator+"*", types.Text, types.Text)
	for _, name := range []string{operator, operator + "*", name} {
		e.Declare(name+"(citext, citext) bool localized; "+name+"(citext, text) bool localized", body)
	}
}

// declareCitextSearch declares a regexp_* function that ignores case unless its flags have c. more names its parameters after the pattern.
func declareCitextSearch(e *function.Extension, name, result string, more ...string) {
	flagsAt := 2 + len(more)
	withFlag := func(args []value) []value {
		flags := ""
		if len(args) > flagsAt {
			flags = args[flagsAt].Str()
		}
		if !strings.Contains(flags, "c") {
			flags += "i"
		}
		return append(args[:flagsAt:flagsAt], types.NewString(flags))
	}
	builtin := e.BodyOf(name, slices.Repeat([]*types.Type{types.Text}, flagsAt+1)...)
	var body function.Func
	if builtin.Rows != nil {
		body.Rows = func(c *function.Call, args []value, emit function.Emit) error {
			return builtin.Rows(c, withFlag(args), emit)
		}
	} else {
		body.Eval = func(c *function.Call, args []value) (value, error) { return builtin.Eval(c, withFlag(args)) }
	}
	params := "string citext, pattern citext"
	for _, param := range more {
		params += ", " + param + " text"
	}
	e.Declare(name+"("+params+") "+result+" localized; "+name+"("+params+", flags text) "+result+" localized", body)
}

// declareCitextStrings declares the other functions that ignore case, in terms of built-in ones as PostgreSQL does.
func declareCitextStrings(e *function.Extension) {
	text := types.Text
	strpos := e.BodyOf("strpos", text, text).Eval
	replace := e.BodyOf("regexp_replace", text, text, text, text).Eval
	split := e.BodyOf("regexp_split_to_array", text, text, text).Eval
	translate := e.BodyOf("translate", text, text, text).Eval
	lower := func(c *function.Call, v value) value { return types.NewString(c.Casing().Lower(v.Str())) }

	e.Scalar("strpos(citext, citext) int4 localized", func(c *function.Call, args []value) (value, error) {
		return strpos(c, []value{lower(c, args[0]), lower(c, args[1])})
	})
	e.Scalar("replace(citext, citext, citext) text localized", func(c *function.Call, args []value) (value, error) {
		return replace(c, []value{args[0], literalPattern(args[1]), args[2], types.NewString("gi")})
	})
	e.Scalar("split_part(citext, citext, int4) text localized", func(c *function.Call, args []value) (value, error) {
		parts, err := split(c, []value{args[0], literalPattern(args[1]), types.NewString("i")})
		if n := args[2].Int(); err == nil && n >= 1 && n <= int64(len(parts.Array().Elems)) {
			return parts.Array().Elems[n-1], nil
		}
		return types.Null, err
	})
	e.Scalar("translate(citext, citext, text) text localized", func(c *function.Call, args []value) (value, error) {
		half, err := translate(c, []value{args[0], lower(c, args[1]), args[2]})
		if err != nil {
			return types.Null, err
		}
		return translate(c, []value{half, types.NewString(c.Casing().Upper(args[1].Str())), args[2]})
	})
}

// literalPattern returns the regular expression that matches just the given text.
func literalPattern(text value) value {
	var pattern strings.Builder
	for _, r := range text.Str() {
		if locale.C.Is(r, locale.Punct) {
			pattern.WriteByte('\\')
		}
		pattern.WriteRune(r)
	}
	return types.NewString(pattern.String())
}
