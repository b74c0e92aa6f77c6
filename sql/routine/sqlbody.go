package routine

import (
	"cmp"
	"strconv"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/plpgsql"
	"github.com/txdb/txdb/sql/types"
)

// A routine in SQL is a list of statements, whose last gives the result. Its variables are its arguments.

func parseSQL(routine *catalog.Routine) (*compiled, error) {
	parsed, err := parser.Parse(routine.Body)
	if err != nil {
		return nil, inQuery(routine.Body, err)
	}
	for _, source := range routine.Statements {
		tree, err := source.Statement()
		if err != nil {
			return nil, err
		}
		parsed = append(parsed, &pg.RawStmt{Stmt: tree})
	}
	c := &compiled{routine: routine, program: &plpgsql.Program{Queries: len(parsed)}}
	scope := (*plpgsql.Scope)(nil).WithLabel(&plpgsql.Label{Name: cmp.Or(routine.BodyName, routine.Name)})
	number := 0
	for slot, p := range routine.Params {
		v := &plpgsql.Variable{Name: p.Name, Slot: slot}
		c.program.Variables = append(c.program.Variables, v)
		if !p.Mode.IsInput() {
			continue
		}
		number++
		scope = scope.With("$"+strconv.Itoa(number), v)
		if p.Name != "" {
			scope = scope.With(p.Name, v)
		}
	}
	for i, raw := range parsed {
		c.sqlBody = append(c.sqlBody, &plpgsql.Query{Index: i, Text: routine.Body, Node: raw.Stmt, Scope: scope})
	}
	return c, nil
}

// checkSQL plans each statement, and compares the last one's columns with the result.
func (f *frame) checkSQL() error {
	if f.routine.Language != catalog.LanguageSQL {
		return nil
	}
	last := &sink{}
	for _, statement := range f.sqlBody {
		last = &sink{}
		if !executor.IsPlanned(statement.Node) {
			continue
		}
		s, err := f.planOf(f.queryOf(statement))
		if err != nil {
			return inQuery(statement.Text, err)
		}
		if len(s.OutputArguments()) > 0 {
			return errCallWithOutputs()
		}
		last.describe(s.Columns, s.ReturnsRows)
	}
	return f.checkSQLResult(last)
}

func (f *frame) runSQL() (result types.Value, err error) {
	var position plpgsql.Position
	f.at = &position
	last := &sink{}
	for i, statement := range f.sqlBody {
		position.Line = i + 1
		q := f.queryOf(statement)
		if i == len(f.sqlBody)-1 && f.result != types.Void {
			return f.runLastSQL(q)
		}
		result = types.Null
		last = &sink{row: func(row []types.Value) error {
			if len(row) == 1 && !row[0].IsNull() {
				result = types.NewString("")
			}
			return nil
		}}
		if err := f.runQuery(q, last); err != nil {
			return types.Null, err
		}
		if len(last.outputArguments) > 0 {
			return types.Null, errCallWithOutputs()
		}
	}
	// A function returning void gives NULL, unless it ends by selecting another's result.
	if f.result == types.Void && len(last.fields) == 1 && last.fields[0].Type == types.Void {
		return result, nil
	}
	return types.Null, f.checkSQLResult(last)
}

func errCallWithOutputs() error {
	return pgerr.New(pgerr.FeatureNotSupported, "calling procedures with output arguments is not supported in SQL functions")
}

func (f *frame) runLastSQL(q *query) (result types.Value, err error) {
	if s := f.scalarOf(q); s != nil && !f.routine.ReturnsSet && sameType(s.expr.Type, f.result) && f.result != types.RecordType {
		value, err := f.compute(q, s)
		return value.Value, err
	}
	into := &sink{}
	var checked, lone bool
	into.row = func(row []types.Value) (err error) {
		if !checked {
			if err := f.checkSQLResult(into); err != nil {
				return err
			}
			lone = f.isLoneResult(into.fields)
		} else if !f.routine.ReturnsSet {
			return errEnough
		}
		checked = true
		result, err = f.sqlResult(keepRow(into.fields, row), lone)
		switch {
		case err != nil:
			return err
		case !f.routine.ReturnsSet:
			return errEnough
		case f.outputRow == nil:
			return f.rows.Append([]types.Value{result})
		case result.IsNull():
			return f.rows.Append(make([]types.Value, len(f.outputRow)))
		}
		return f.rows.Append(result.Record().Values)
	}
	if err := f.runQuery(q, into); err != nil || checked {
		return result, err
	}
	return types.Null, f.checkSQLResult(into)
}

// isLoneResult reports whether a function's result is the one column of its last statement, and not a row of its columns.
func (f *frame) isLoneResult(fields []types.Field) bool {
	if f.result != types.RecordType && !f.result.IsComposite() {
		return true
	}
	if len(fields) != 1 || f.routine.IsProcedure {
		return false
	}
	_, assignable := f.conn.Catalog().Registry.FindCast(fields[0].Type, f.result, function.Assignment)
	return assignable
}

// sqlResult converts a row of the last statement to the function's result. lone is what isLoneResult says of it.
func (f *frame) sqlResult(row *types.Record, lone bool) (types.Value, error) {
	switch {
	case !lone && f.resultFields() == nil:
		return types.NewRecord(row), nil
	case !lone:
		return f.convertFields(row, f.resultFields())
	}
	value := typed{row.Values[0], row.Fields[0].Type}
	if value.IsNull() || !f.result.IsRow() || !value.of.IsRow() || f.resultFields() == nil {
		return f.convert(value, plainType(f.result))
	}
	if f.result != types.RecordType {
		if err := function.CheckFieldCount(len(value.Record().Fields), f.current(f.result).Underlying()); err != nil {
			return types.Null, err
		}
		return f.convert(value, plainType(f.result))
	}
	if err := function.CheckFields(value.Record(), f.outputRow); err != nil {
		return types.Null, err
	}
	return f.convertFields(value.Record(), f.outputRow)
}

// checkSQLResult refuses a last statement whose columns cannot be assigned to the result.
func (f *frame) checkSQLResult(last *sink) error {
	want, have, lone := f.resultFields(), last.fields, f.isLoneResult(last.fields)
	if lone {
		want = []types.Field{{Type: f.result}}
	}
	mismatch := func(format string, args ...any) error {
		return pgerr.New(pgerr.InvalidFunctionDefinition, "return type mismatch in function declared to return %s", f.result).
			WithDetail(format, args...)
	}
	switch {
	case f.result == types.Void:
		return nil
	case !last.returnsRows:
		return mismatch("Function's final statement must be SELECT or INSERT/UPDATE/DELETE/MERGE RETURNING.")
	case lone && len(have) != 1:
		return mismatch("Final statement must return exactly one column.")
	case want == nil:
		return nil
	case len(have) > len(want):
		return mismatch("Final statement returns too many columns.")
	case len(have) < len(want):
		return mismatch("Final statement returns too few columns.")
	}
	for i := range want {
		_, assignable := f.conn.Catalog().Registry.FindCast(have[i].Type, want[i].Type, function.Assignment)
		switch {
		case assignable:
		case lone:
			return mismatch("Actual return type is %s.", have[i].Type)
		default:
			return mismatch("Final statement returns %s instead of %s at column %d.", have[i].Type, want[i].Type, i+1)
		}
	}
	return nil
}
