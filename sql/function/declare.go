package function

import (
	"strings"

	"github.com/txdb/txdb/sql/types"
)

// Scalar adds a scalar function or an operator. [Registry.Declare] gives the form of signatures.
func (r *Registry) Scalar(signatures string, eval Eval) { r.Declare(signatures, Func{Eval: eval}) }

// Set adds a set-returning function.
func (r *Registry) Set(signatures string, rows Rows, columns ...types.Field) {
	r.Declare(signatures, Func{Rows: rows, Columns: columns})
}

// Aggregate adds an aggregate.
func (r *Registry) Aggregate(signatures string, start func(c *Call) Aggregate) {
	r.Declare(signatures, Func{NewAggregate: start})
}

// Declare adds a copy of body for each signature. Several are joined by semicolons:
//
//	name|alias(type, name type=default, type...) result [attribute...]
//
// A name made of symbols is an operator, and takes no aliases. A function is strict and
// immutable unless its attributes say otherwise:
//
//	stable, volatile  its Volatility
//	prints            stable, with PrintsArguments
//	nullable          CalledOnNull
//	localized         it reads the Locale or the Casing of its Call
//	equates, orders, collation   its CollationUse
//	unicode, normalization, tzdata, unaccent, textsearch   the Rules that it Follows
//
// A malformed signature is a bug, and panics.
func (r *Registry) Declare(signatures string, body Func) {
	for signature := range strings.SplitSeq(signatures, ";") {
		names, rest, _ := strings.Cut(strings.TrimSpace(signature), "(")
		params, rest, _ := strings.Cut(rest, ")")
		words := strings.Fields(rest)

		f := body
		f.Result = r.MustType(words[0])
		for _, attribute := range words[1:] {
			f.setAttribute(attribute)
		}
		for param := range strings.FieldsFuncSeq(params, func(c rune) bool { return c == ',' }) {
			r.addParam(&f, strings.TrimSpace(param))
		}
		if isOperator := !strings.ContainsAny(names, "abcdefghijklmnopqrstuvwxyz"); isOperator {
			f.Name = names
			r.addOperator(&f)
			continue
		}
		for name := range strings.SplitSeq(names, "|") {
			named := f
			named.Name = name
			r.AddFunction(&named)
		}
	}
}

func (f *Func) setAttribute(attribute string) {
	switch attribute {
	case "stable":
		f.Volatility = Stable
	case "prints":
		f.Volatility = Stable
		f.PrintsArguments = true
	case "volatile":
		f.Volatility = Volatile
	case "nullable":
		f.CalledOnNull = true
	case "localized":
		f.collationUse = Localizes
	case "equates":
		f.collationUse = Equates
	case "orders":
		f.collationUse = Orders
	case "collation":
		f.collationUse = PassesCollation
	case string(UnicodeRules), string(NormalizationRules), string(TimeZoneRules), string(UnaccentRules), string(TextSearchRules):
		f.Follows = Rules(attribute)
	default:
		panic("unknown attribute in a signature: " + attribute)
	}
}

func (r *Registry) addParam(f *Func, param string) {
	param, f.Variadic = strings.CutSuffix(param, "...")
	typeName, defaultText, hasDefault := strings.Cut(param, "=")
	if name, rest, named := strings.Cut(typeName, " "); named {
		f.ArgNames = append(f.ArgNames, name)
		typeName = rest
	}
	t := r.MustType(typeName)
	f.Args = append(f.Args, t)
	if hasDefault {
		v, err := t.Parse(types.DefaultStyle(), strings.Trim(defaultText, "'"))
		if err != nil {
			panic(err)
		}
		f.Defaults = append(f.Defaults, v)
	}
}

// MustType returns the type that a declaration names, such as int4 or text[]. It panics if there is none.
func (r *Registry) MustType(name string) *types.Type {
	if elem, isArray := strings.CutSuffix(name, "[]"); isArray {
		return r.MustType(elem).Array
	}
	t := r.TypeByName(name)
	if t == nil && r.builtin != nil {
		t = r.builtin.TypeByName(name)
	}
	if t == nil {
		panic("unknown type in a declaration: " + name)
	}
	return t
}
