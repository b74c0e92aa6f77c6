package routine

import (
	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// Query runs a query that a built-in function was given as text, as a stable function would.
// check sees the columns before emit gets the rows.
func (r *Runner) Query(sql string, check func([]types.Field) error, emit function.Emit) error {
	var memory quota.Claim
	defer memory.Release()
	if err := memory.Resize(r.session.Memory(), parser.Footprint(sql)); err != nil {
		return err
	}
	statements, err := parser.Parse(sql)
	if err != nil {
		return inQuery(sql, err)
	}
	if len(statements) != 1 || statements[0].Stmt.GetSelectStmt() == nil {
		return pgerr.New(pgerr.InvalidCursorDefinition, "cannot open anything but one SELECT as a cursor")
	}
	c, err := parse(&catalog.Routine{
		Result: types.Void.OID, Language: catalog.LanguagePLpgSQL, Body: "BEGIN END", Volatility: "stable",
	})
	if err != nil {
		return err
	}
	_, err = r.withFrame(c, inputs{}, func(f *frame) (types.Value, error) {
		into := &sink{}
		into.row = func(row []types.Value) error {
			if err := check(into.fields); err != nil {
				return err
			}
			return emit(row)
		}
		if err := f.runStatement(f.dynamicStatement(&dynamic{frame: f, text: sql}, statements[0].Stmt), into); err != nil {
			return types.Null, err
		}
		return types.Null, check(into.fields)
	})
	return err
}
