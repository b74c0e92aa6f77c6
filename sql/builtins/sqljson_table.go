package builtins

import (
	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/json"
	"github.com/txdb/txdb/sql/types/jsonpath"
)

// JSONTable makes the rows of JSON_TABLE. For each path, a row has an item that the path selected and that item's
// number, or two NULLs. The table's own columns are computed from those.
type JSONTable struct {
	JSONPassing
	// Paths starts with the table's own. A nested path comes after its parent.
	Paths        []JSONTablePath
	ErrorOnError bool
}

// JSONTablePath is the path of a JSON_TABLE, or of a NESTED clause in one.
type JSONTablePath struct {
	Text string
	// Nested holds indexes in JSONTable.Paths.
	Nested []int
}

// Func returns t as a function of a jsonb and the values of the variables.
func (t JSONTable) Func() *function.Func {
	fn := t.function("json_table", t, function.Stable)
	fn.Result = types.RecordType
	fn.Rows = t.rows
	for range t.Paths {
		fn.Columns = append(fn.Columns, types.Field{Name: "item", Type: types.JSONB}, types.Field{Name: "ordinality", Type: types.Int4})
	}
	return fn
}

// jsonTableScan is one call of a JSONTable.
type jsonTableScan struct {
	JSONTable
	call      *function.Call
	paths     []*jsonpath.Path
	variables pathVariables
	row       []value
	emit      emitFunc
}

func (t JSONTable) rows(c *function.Call, args []value, emit emitFunc) error {
	if args[0].IsNull() {
		return nil
	}
	paths, _ := c.Cache.([]*jsonpath.Path)
	for _, source := range t.Paths[len(paths):] {
		path, err := jsonpath.Parse(source.Text)
		if err != nil {
			return err
		}
		paths = append(paths, path)
	}
	c.Cache = paths
	s := jsonTableScan{JSONTable: t, call: c, paths: paths, variables: t.variables(c, args), row: make([]value, 2*len(paths)), emit: emit}
	_, err := s.scan(0, args[0].JSONB())
	return err
}

// scan emits the rows that a path gives for its parent's item, and reports whether there were any.
func (s *jsonTableScan) scan(path int, parent json.Binary) (emitted bool, err error) {
	var claim quota.Claim
	defer claim.Release()
	found, mismatch, err := s.query(s.call, parent, s.variables, &claim).Items(s.paths[path])
	if mismatch != nil && s.ErrorOnError {
		return false, mismatch
	}
	if mismatch != nil || err != nil {
		return false, err
	}
	columns := s.row[2*path : 2*path+2]
	defer clear(columns)
	for i, it := range found {
		columns[0] = types.NewJSONB(it.JSON)
		columns[1] = types.NewInt(int64(i + 1))
		if err := s.joinNested(path, it.JSON); err != nil {
			return false, err
		}
	}
	return len(found) > 0, nil
}

// joinNested emits an item with the rows of each nested path in turn, or alone if they have none.
func (s *jsonTableScan) joinNested(path int, item json.Binary) error {
	joined := false
	for _, nested := range s.Paths[path].Nested {
		emitted, err := s.scan(nested, item)
		if err != nil {
			return err
		}
		joined = joined || emitted
	}
	if joined {
		return nil
	}
	return s.emit(s.row)
}
