package builtins

import (
	"cmp"
	"strings"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/json"
	"github.com/txdb/txdb/sql/types/jsonpath"
)

func registerJSONPath(r *function.Registry) {
	const params = "(target jsonb, path jsonpath, vars jsonb={}, silent bool=false) "
	r.Scalar("@?(jsonb, jsonpath) bool localized; jsonb_path_exists"+params+"bool localized", pathExists)
	r.Scalar("@@(jsonb, jsonpath) bool localized; jsonb_path_match"+params+"bool localized", pathMatch)
	r.Scalar("jsonb_path_query_first"+params+"jsonb localized", pathQueryFirst)
	r.Scalar("jsonb_path_query_array"+params+"jsonb localized", pathQueryArray)
	r.Set("jsonb_path_query"+params+"jsonb localized", pathQuery)
}

func pathExists(c *function.Call, args []value) (value, error) {
	found, failed, err := queryPath(c, args)
	if len(found) > 0 && !strings.HasPrefix(args[1].Str(), "strict") {
		return types.NewBool(true), nil
	}
	if failed {
		return null, err
	}
	return types.NewBool(len(found) > 0), err
}

// queryPath evaluates a jsonpath. The arguments are the document, the path and, except for an operator, the variables
// and the silent flag. failed says that the document did not fit the path, which is an error only if the call is not
// silent.
func queryPath(c *function.Call, args []value) (found []*json.Node, failed bool, err error) {
	path, err := cached(c, args[1].Str(), jsonpath.Parse)
	if err != nil {
		return nil, false, err
	}
	var items quota.Claim
	defer items.Release()
	memory := c.Env.Memory()
	checkpoint := func(held int) error {
		return cmp.Or(c.Env.Interrupted(), items.Cover(memory, int64(held)*quota.NodeBytes))
	}
	q := jsonpath.Query{Document: parseStored(args[0]), Variables: &json.Node{Kind: json.Object}, Checkpoint: checkpoint, Locale: c.Locale}
	if len(args) > 2 {
		q.Variables = parseStored(args[2])
		if q.Variables.Kind != json.Object {
			return nil, false, errInvalidParameter(`"vars" argument is not an object`)
		}
	}
	found, mismatch, err := q.Run(path)
	if err == nil && !isSilent(args) {
		err = mismatch
	}
	return found, mismatch != nil, err
}

// isSilent reports whether errors about the document are suppressed. The operators always suppress them.
func isSilent(args []value) bool { return len(args) == 2 || args[3].Bool() }

func pathMatch(c *function.Call, args []value) (value, error) {
	found, _, err := queryPath(c, args)
	switch {
	case err == nil && len(found) == 1 && found[0].Kind == json.Boolean:
		return types.NewBool(found[0].Raw == "true"), nil
	case err != nil || isSilent(args) || len(found) == 1 && found[0].Kind == json.Null:
		return null, err
	}
	return null, pgerr.New(pgerr.SingletonSQLJSONItemRequired, "single boolean result is expected")
}

func pathQueryFirst(c *function.Call, args []value) (value, error) {
	found, _, err := queryPath(c, args)
	if len(found) == 0 {
		return null, err
	}
	return types.NewString(found[0].Raw), err
}

func pathQueryArray(c *function.Call, args []value) (value, error) {
	found, _, err := queryPath(c, args)
	if err != nil {
		return null, err
	}
	return types.NewJSONB(&json.Node{Kind: json.Array, Items: found})
}

func pathQuery(c *function.Call, args []value, emit emitFunc) error {
	found, _, err := queryPath(c, args)
	if err != nil {
		return err
	}
	emitValue := emitEach(emit)
	for _, item := range found {
		if err := emitValue(types.NewString(item.Raw)); err != nil {
			return err
		}
	}
	return nil
}
