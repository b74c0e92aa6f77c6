package builtins

import (
	"slices"
	"strings"
	"testing"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// costly names the functions whose results may rightly be huge.
var costly = strings.Fields("repeat lpad rpad array_fill factorial format")

func resolve(fn *function.Func, args []*types.Type) (function.Resolved, error) {
	switch {
	case len(registry.Overloads(fn.Name)) > 0:
		return registry.ResolveFunc(fn.Name, args)
	case len(args) == 1:
		return registry.ResolveOperator(fn.Name, nil, args[0])
	}
	return registry.ResolveOperator(fn.Name, args[0], args[1])
}

// FuzzCalls gives a function the arguments between semicolons.
func FuzzCalls(f *testing.F) {
	samples := map[*types.Type]string{
		types.Text: "a 12", types.Timestamp: "2001-02-03 04:05", types.Timestamptz: "2001-02-03 04:05",
		types.Date: "2001-02-03", types.Time: "04:05",
		types.Timetz: "04:05+01", types.JSON: `{"a":[1]}`, types.JSONB: `{"a":[1,{}]}`,
		types.JSONPath: "$.a[*] ? (@ > 0)", types.Inet: "10.0.0.1/8",
	}
	var calls []function.Resolved
	for _, fn := range slices.Concat(registry.Functions(), registry.Operators()) {
		argTypes, texts := slices.Clone(fn.Args), []string{}
		for i, t := range argTypes {
			if t == types.AnyArray || t == types.AnyCompatibleArray {
				argTypes[i] = types.Int4.Array
			} else if t.Category == types.CategoryPseudo {
				argTypes[i] = types.Int4
			}
			texts = append(texts, "1")
			if argTypes[i].Elem != nil {
				texts[i] = "{1,2}"
			} else if sample, ok := samples[t]; ok {
				texts[i] = sample
			}
		}
		r, err := resolve(fn, argTypes)
		if err == nil && r.Func.Eval != nil && len(argTypes) > 0 && !slices.Contains(costly, fn.Name) {
			f.Add(uint16(len(calls)), strings.Join(texts, ";"))
			templates := []string{"12 Feb 1,999 +03;DDth Mon Y,YYY TZH", "2001-02-03;FMDay IW J RM", "-12.5;S9G990D99PR", "1 day;HH24 FF3"}
			for _, template := range templates {
				if strings.HasPrefix(fn.Name, "to_") && len(argTypes) == 2 {
					f.Add(uint16(len(calls)), template)
				}
			}
			calls = append(calls, r)
		}
	}
	f.Fuzz(func(t *testing.T, which uint16, written string) {
		r, style := calls[int(which)%len(calls)], types.DefaultStyle()
		texts := strings.SplitN(written, ";", len(r.ArgTypes))
		if len(texts) != len(r.ArgTypes) || types.CheckText(written) != nil {
			return
		}
		args := make([]value, len(texts))
		for i, text := range texts {
			var err error
			args[i], err = r.ArgTypes[i].Parse(style, text)
			if err != nil {
				return
			}
		}
		v, err := apply(r.Func, r.ArgTypes, r.Result, args...)
		if err != nil && pgerr.From(err).Code == pgerr.InternalError {
			t.Fatalf("%s%v: %v", r.Func.Name, r.ArgTypes, err)
		}
		if err == nil && !v.IsNull() {
			if _, err := r.Result.ParseBinary(style, r.Result.AppendBinary(style, nil, v)); err != nil {
				t.Fatalf("%s%v gave no valid %s: %v", r.Func.Name, r.ArgTypes, r.Result, err)
			}
		}
	})
}
