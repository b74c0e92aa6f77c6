package builtins

import (
	"strings"

	"github.com/txdb/txdb/sql/fulltext"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/json"
)

func searchedDocument(t *types.Type, v value) (json.Value, error) {
	if t == types.JSONB {
		return v.JSONB(), nil
	}
	if err := json.CheckEscapes(v.Str()); err != nil {
		return nil, err
	}
	return json.Read(v.Str())
}

// jsonFilter says which parts of a document are searched.
type jsonFilter struct {
	keys  bool
	kinds [json.Object + 1]bool
}

func parseJSONFilter(flags json.Binary) (f jsonFilter, err error) {
	if flags.Kind() == json.Object {
		return f, pgerr.New(pgerr.InvalidParameterValue, "wrong flag type, only arrays and scalars are allowed")
	}
	const hint = `Possible values are: "string", "numeric", "boolean", "key", and "all".`
	list := flags.AsArray()
	for i := range list.Len() {
		if list.Item(i).Kind() != json.String {
			return f, pgerr.New(pgerr.InvalidParameterValue, "flag array element is not a string").WithHint(hint)
		}
		switch flag := list.Item(i).Text(); strings.ToLower(flag) {
		case "all":
			f = jsonFilter{true, [json.Object + 1]bool{json.String: true, json.Number: true, json.Boolean: true}}
		case "key":
			f.keys = true
		case "string":
			f.kinds[json.String] = true
		case "numeric":
			f.kinds[json.Number] = true
		case "boolean":
			f.kinds[json.Boolean] = true
		default:
			return f, pgerr.New(pgerr.InvalidParameterValue, `wrong flag in flag array: "%s"`, flag).WithHint(hint)
		}
	}
	return f, nil
}

func (f jsonFilter) eachText(v json.Value, visit func(string) error) error {
	if f.kinds[v.Kind()] {
		return visit(v.Text())
	}
	for i := range v.Len() {
		if f.keys && v.Kind() == json.Object {
			if err := visit(v.Key(i)); err != nil {
				return err
			}
		}
		if err := f.eachText(v.Item(i), visit); err != nil {
			return err
		}
	}
	return nil
}

func jsonToVector(a analysis, args []value) (value, error) {
	document, err := searchedDocument(a.argTypes[0], args[0])
	var filter jsonFilter
	filter.kinds[json.String] = true
	if err == nil && len(args) > 1 {
		filter, err = parseJSONFilter(args[1].JSONB())
	}
	if err != nil {
		return null, err
	}
	builder := fulltext.VectorBuilder{Analyzer: a.Analyzer}
	err = filter.eachText(document, func(text string) error {
		hasLexeme, err := builder.Add(text)
		if hasLexeme {
			builder.Skip()
		}
		return err
	})
	if err != nil {
		return null, err
	}
	v, err := builder.Vector()
	return types.NewTSVector(v), err
}

// mapJSONStrings changes each string of a json or jsonb value, but not the keys.
func mapJSONStrings(t *types.Type, v value, change func(string) (string, error)) (value, error) {
	document, err := searchedDocument(t, v)
	if err != nil {
		return null, err
	}
	text, err := appendMapped(nil, document, change)
	if err != nil {
		return null, err
	}
	return t.Parse(nil, string(text))
}

func appendMapped(buf []byte, v json.Value, change func(string) (string, error)) (_ []byte, err error) {
	if v.Kind() == json.String {
		changed, err := change(v.Text())
		return json.AppendQuoted(buf, changed), err
	}
	if v.Kind().IsScalar() {
		return append(buf, v.String()...), nil
	}
	open, end := v.Kind().Brackets()
	buf = append(buf, open)
	for i := range v.Len() {
		if i > 0 {
			buf = append(buf, ',')
		}
		if v.Kind() == json.Object {
			buf = append(json.AppendQuoted(buf, v.Key(i)), ':')
		}
		buf, err = appendMapped(buf, v.Item(i), change)
		if err != nil {
			return nil, err
		}
	}
	return append(buf, end), nil
}
