package routine

import (
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/plpgsql"
	"github.com/txdb/txdb/sql/types"
)

// outputValue returns the lone output parameter of a function, or else a record of them all.
func (f *frame) outputValue() types.Value {
	if f.outputRow == nil {
		return f.values[f.outputs[0]]
	}
	return types.NewRecord(&types.Record{Fields: f.outputRow, Values: f.outputValues()})
}

func (f *frame) outputValues() []types.Value {
	values := make([]types.Value, len(f.outputs))
	for i, slot := range f.outputs {
		values[i] = f.values[slot]
	}
	return values
}

func (f *frame) returnStatement(s *plpgsql.Return) (err error) {
	if s.Value != nil {
		f.returned, err = f.evaluateResult(s)
		if err != nil {
			return err
		}
	}
	switch {
	case !s.IsNext:
		return returning
	case s.Value == nil:
		return f.rows.Append(f.outputValues())
	}
	if t := f.current(f.result); f.returned.IsNull() && t.IsComposite() { // a set of rows holds no NULL
		f.returned = types.NewRecord(keepRow(t.Fields, nil))
	}
	return f.rows.Append([]types.Value{f.returned})
}

// evaluateResult computes the value of RETURN or RETURN NEXT. A row must have exactly the fields of the result.
func (f *frame) evaluateResult(s *plpgsql.Return) (types.Value, error) {
	value, err := f.evaluate(s.Value)
	if err != nil {
		return types.Null, err
	}
	if !value.IsNull() && f.result.IsRow() && !value.of.IsRow() {
		return types.Null, pgerr.New(pgerr.DatatypeMismatch, "cannot return non-composite value from function returning composite type")
	}
	if want := f.current(f.result).Underlying(); !value.IsNull() && want.IsComposite() && !sameType(value.of.Underlying(), want) {
		mismatch := "returned record type does not match expected record type"
		if s.IsNext {
			mismatch = "wrong record type supplied in RETURN NEXT"
		}
		if err := checkColumns(mismatch, value.Record().Fields, want.Fields); err != nil {
			return types.Null, err
		}
	}
	return f.convert(value, plainType(f.result))
}

func (f *frame) returnQuery(s *plpgsql.ReturnQuery) error {
	into, before := &sink{}, f.rows.Len()
	into.row = func(row []types.Value) error {
		if f.rows.Len() == before {
			if err := f.checkResult(into); err != nil {
				return err
			}
		}
		if !f.result.IsRow() || f.outputRow != nil {
			return f.rows.Append(row)
		}
		record := types.NewRecord(&types.Record{Fields: into.fields, Values: row})
		record, err := f.convert(typed{record, types.RecordType}, plainType(f.result))
		if err != nil {
			return err
		}
		return f.rows.Append([]types.Value{record})
	}
	if err := f.runSource(s.Source, into); err != nil {
		return err
	}
	f.rowCount = f.rows.Len() - before
	f.setFound(f.rowCount > 0)
	return f.checkResult(into)
}

// resultFields returns the fields of a result that is a row, or nil if any will do.
func (f *frame) resultFields() []types.Field {
	if f.result == types.RecordType {
		return f.outputRow
	}
	return f.current(f.result).Underlying().Fields
}

// checkResult refuses a query for RETURN QUERY whose columns are not exactly the function's.
func (f *frame) checkResult(result *sink) error {
	want := f.resultFields()
	if !f.result.IsRow() {
		want = []types.Field{{Type: f.result}}
	}
	if !result.returnsRows {
		return pgerr.New(pgerr.SyntaxError, "%s query does not return tuples", result.tag.Command)
	}
	if want == nil {
		return nil
	}
	return checkColumns("structure of query does not match function result type", result.fields, want)
}

// checkColumns fails with a message unless two rows have the same types.
func checkColumns(message string, have, want []types.Field) error {
	if len(have) != len(want) {
		return pgerr.New(pgerr.DatatypeMismatch, "%s", message).
			WithDetail("Number of returned columns (%d) does not match expected column count (%d).", len(have), len(want))
	}
	for i := range have {
		if !sameType(have[i].Type, want[i].Type) {
			return pgerr.New(pgerr.DatatypeMismatch, "%s", message).
				WithDetail("Returned type %s does not match expected type %s in column %d.", have[i].Type, want[i].Type, i+1)
		}
	}
	return nil
}
