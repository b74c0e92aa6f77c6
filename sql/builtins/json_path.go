package builtins

import (
	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/json"
	"github.com/txdb/txdb/sql/types/jsonpath"
)

func registerJSONPath(r *function.Registry) {
	r.Scalar("@?(jsonb, jsonpath) bool localized; jsonb_path_exists_opr(jsonb, jsonpath) bool localized", pathFunctions{}.exists)
	r.Scalar("@@(jsonb, jsonpath) bool localized; jsonb_path_match_opr(jsonb, jsonpath) bool localized", pathFunctions{}.match)
	pathFunctions{}.declare(r, "", "")
	pathFunctions{usesZone: true}.declare(r, "_tz", " stable")
}

// pathFunctions is jsonb_path_query and its relatives. Their arguments are the document, the path and,
// except for an operator, the variables and the silent flag.
type pathFunctions struct{ usesZone bool }

func (f pathFunctions) declare(r *function.Registry, suffix, volatility string) {
	signature := func(name, result string) string {
		const params = "(target jsonb, path jsonpath, vars jsonb={}, silent bool=false) "
		return "jsonb_path_" + name + suffix + params + result + " localized" + volatility
	}
	r.Scalar(signature("exists", "bool"), f.exists)
	r.Scalar(signature("match", "bool"), f.match)
	r.Scalar(signature("query_first", "jsonb"), f.first)
	r.Scalar(signature("query_array", "jsonb"), f.array)
	r.Set(signature("query", "jsonb"), f.rows)
}

// newPathQuery returns a query on behalf of a call. It counts its memory in claim.
func newPathQuery(c *function.Call, doc json.Binary, claim *quota.Claim) *jsonpath.Query {
	memory := c.Env.Memory()
	return &jsonpath.Query{
		Document: doc, Interrupted: c.Env.Interrupted, Locale: c.Locale, Settings: &c.Env.Style().Settings,
		Hold: func(bytes int64) error { return claim.Cover(memory, bytes) },
	}
}

func (f pathFunctions) prepare(c *function.Call, args []value, claim *quota.Claim) (*jsonpath.Query, *jsonpath.Path, error) {
	variables := json.EmptyObject
	if len(args) > 2 {
		variables = args[2].JSONB()
	}
	if variables.Kind() != json.Object {
		return nil, nil, errInvalidParameter(`"vars" argument is not an object`).
			WithDetail(`Jsonpath parameters should be encoded as key-value pairs of "vars" object.`)
	}
	q := newPathQuery(c, args[0].JSONB(), claim)
	q.UsesZone = f.usesZone
	q.Variable = func(name string) (it jsonpath.Item, _ error) {
		if i := variables.Find(name); i >= 0 {
			it.JSON = variables.At(i)
		}
		return it, nil
	}
	path, err := cached(c, args[1].Str(), jsonpath.Parse)
	return q, path, err
}

// isSilent reports whether errors about the document are suppressed. The operators always suppress them.
func isSilent(args []value) bool { return len(args) == 2 || args[3].Bool() }

func (f pathFunctions) exists(c *function.Call, args []value) (value, error) {
	var claim quota.Claim
	defer claim.Release()
	q, path, err := f.prepare(c, args, &claim)
	if err != nil {
		return null, err
	}
	found, mismatch, err := q.Exists(path)
	switch {
	case mismatch == nil:
		return types.NewBool(found), err
	case isSilent(args):
		return null, nil
	}
	return null, mismatch
}

func (f pathFunctions) items(c *function.Call, args []value, claim *quota.Claim) ([]jsonpath.Item, error) {
	q, path, err := f.prepare(c, args, claim)
	if err != nil {
		return nil, err
	}
	found, mismatch, err := q.Items(path)
	if mismatch != nil && !isSilent(args) {
		return nil, mismatch
	}
	return found, err
}

func (f pathFunctions) match(c *function.Call, args []value) (value, error) {
	var claim quota.Claim
	defer claim.Release()
	found, err := f.items(c, args, &claim)
	switch {
	case len(found) == 1 && found[0].JSON.Kind() == json.Boolean:
		return types.NewBool(found[0].JSON == json.True), nil
	case err != nil || isSilent(args) || len(found) == 1 && found[0].JSON == json.NullValue:
		return null, err
	}
	return null, pgerr.New(pgerr.SingletonSQLJSONItemRequired, "single boolean result is expected")
}

func (f pathFunctions) first(c *function.Call, args []value) (value, error) {
	var claim quota.Claim
	defer claim.Release()
	found, err := f.items(c, args, &claim)
	if len(found) == 0 {
		return null, err
	}
	return types.NewJSONB(found[0].JSON), nil
}

func (f pathFunctions) array(c *function.Call, args []value) (value, error) {
	var claim quota.Claim
	defer claim.Release()
	found, err := f.items(c, args, &claim)
	if err != nil {
		return null, err
	}
	array, err := wrapItems(c, found)
	return types.NewJSONB(array), err
}

// wrapItems returns items as an array. They may overlap or repeat, so that can be far larger than their document.
func wrapItems(c *function.Call, items []jsonpath.Item) (json.Binary, error) {
	var bytes int64
	for _, it := range items {
		bytes += int64(len(it.JSON))
	}
	if err := c.Reserve(quota.Copies * unlessTooLarge(bytes)); err != nil {
		return "", err
	}
	if err := types.CheckSize(bytes); err != nil {
		return "", err
	}
	return jsonpath.ArrayOf(items)
}

func (f pathFunctions) rows(c *function.Call, args []value, emit emitFunc) error {
	var claim quota.Claim
	defer claim.Release()
	found, err := f.items(c, args, &claim)
	emitValue := emitEach(emit)
	for _, it := range found {
		if err := emitValue(types.NewJSONB(it.JSON)); err != nil {
			return err
		}
	}
	return err
}
