package routine

import (
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/plpgsql"
	"github.com/txdb/txdb/sql/types"
)

// execute runs an SQL statement, PERFORM, CALL or EXECUTE.
func (f *frame) execute(s *plpgsql.Execute) error {
	var result *sink
	run := func(into *sink) error {
		result = into
		return f.runSource(s.Source, into)
	}
	f.calling = s.Kind == "CALL" || s.Kind == "DO"
	first, rows, err := f.firstRow(run, f.rowsWanted(s))
	f.calling = false
	if err != nil {
		return err
	}
	f.rowCount = max(rows, result.tag.Rows)
	if s.Source.Static != nil && result.tag.HasRows {
		f.setFound(f.rowCount > 0)
	}
	switch {
	case s.Kind == "CALL":
		return f.assignOutputs(s.Source.Static, result.outputArguments, first)
	case s.Into == nil && result.returnsRows && !s.Discards:
		return pgerr.New(pgerr.SyntaxError, "query has no destination for result data").
			WithHint("If you want to discard the results of a SELECT, use PERFORM instead.")
	case s.Into == nil:
		return nil
	case !result.returnsRows:
		return pgerr.New(pgerr.SyntaxError, "INTO used with a command that cannot return data")
	case rows == 0 && s.Strict:
		return f.withParams(pgerr.New(pgerr.NoDataFound, "query returned no rows"), s.Source)
	case rows > 1 && (s.Strict || s.Source.Static != nil && s.Source.Static.Node.GetSelectStmt() == nil):
		return f.withParams(errTooManyRows(), s.Source)
	case rows > 1 && s.Source.Static != nil:
		if err := f.extraCheck("too_many_rows", errTooManyRows); err != nil {
			return err
		}
	}
	return f.assignRow(s.Into, first)
}

func errTooManyRows() *pgerr.Error {
	return pgerr.New(pgerr.TooManyRows, "query returned more than one row").
		WithHint("Make sure the query returns a single row, or use LIMIT 1.")
}

// rowsWanted returns after how many rows a query may stop.
func (f *frame) rowsWanted(s *plpgsql.Execute) int64 {
	switch {
	case s.Into == nil || s.Source.Static == nil:
		return allRows
	case s.Strict || f.wantsExtraChecks():
		return 2
	}
	return 1
}

const allRows = 1 << 62

// assignOutputs stores a procedure's outputs in the variables that CALL named for them.
func (f *frame) assignOutputs(call *plpgsql.Query, arguments []int, row *types.Record) error {
	args := call.Node.GetCallStmt().Funccall.Args
	for i, position := range arguments {
		var target plpgsql.Target
		if position >= 0 {
			target = call.Scope.TargetOf(args[position])
		}
		switch {
		case target.Variable == nil:
			return pgerr.New(pgerr.SyntaxError,
				`procedure parameter "%s" is an output parameter but corresponding argument is not writable`, row.Fields[i].Name)
		case target.Variable.Constant:
			return pgerr.New(pgerr.ErrorInAssignment, `variable "%s" is declared CONSTANT`, target.Variable.Name)
		}
		if err := f.assign(target, typed{row.Values[i], row.Fields[i].Type}); err != nil {
			return err
		}
	}
	return nil
}
