package routine

import (
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// Fire calls a trigger's function. For a BEFORE ROW trigger it returns the row to write,
// with a value for each column of the table, or nil if the write is to be skipped.
func (r *Runner) Fire(firing table.Firing) ([]types.Value, error) {
	routine := r.conn.Catalog().Routine(firing.Trigger.Function)
	if routine == nil { // an earlier trigger has dropped it, and this trigger with it
		return nil, pgerr.New(pgerr.UndefinedFunction, `the function of trigger "%s" was dropped`, firing.Trigger.Name)
	}
	c, err := r.compile(routine)
	if err != nil {
		return nil, err
	}
	var row []types.Value
	_, err = r.withFrame(c, inputs{}, firing.Table, func(f *frame) (types.Value, error) {
		f.setTriggerVariables(firing)
		result, err := f.runPLpgSQL()
		if err == nil && !result.IsNull() && firing.Trigger.Before {
			row, err = f.rowToWrite(firing, result.Record())
		}
		return types.Null, err
	})
	return row, err
}

func (f *frame) setTriggerVariables(firing table.Firing) {
	t, r := firing.Trigger, firing.Table
	args := types.Null
	if len(t.Args) > 0 {
		values := make([]types.Value, len(t.Args))
		for i, arg := range t.Args {
			values[i] = types.NewString(arg)
		}
		args = types.Vector(values)
	}
	// In the order of plpgsql.Program.TriggerVariables.
	for i, v := range [...]types.Value{
		f.recordOf(firing.New), f.recordOf(firing.Old), types.NewString(t.Name), types.NewString(t.Timing()),
		types.NewString(t.Level()), types.NewString(firing.Event.Keyword()), types.NewInt(int64(r.OID)),
		types.NewString(r.Name), types.NewString(r.Name), types.NewString(f.conn.Catalog().Schema(r.Parent).Name),
		types.NewInt(int64(len(t.Args))), args,
	} {
		f.values[f.program.TriggerVariables[i].Slot] = v
	}
}

// recordOf returns a row of the trigger's table, which may be nil, without its dropped columns.
func (f *frame) recordOf(row []types.Value) types.Value {
	if row == nil {
		return types.Null
	}
	values := make([]types.Value, len(f.liveColumns))
	for i, position := range f.liveColumns {
		values[i] = row[position]
	}
	return types.NewRecord(&types.Record{Fields: f.tableRow.Fields, Values: values})
}

// rowToWrite checks the record that a BEFORE trigger has returned, and puts the dropped columns back in.
func (f *frame) rowToWrite(firing table.Firing, record *types.Record) ([]types.Value, error) {
	if !firing.Trigger.ForEachRow {
		return nil, pgerr.New(pgerr.TriggerProtocolViolated, "BEFORE STATEMENT trigger cannot return a value")
	}
	const mismatch = "returned row structure does not match the structure of the triggering table"
	if err := checkColumns(mismatch, record.Fields, f.tableRow.Fields); err != nil {
		return nil, err
	}
	fitted, err := f.convertFields(record, f.tableRow.Fields)
	if err != nil {
		return nil, err
	}
	row := make([]types.Value, len(firing.Table.Columns))
	for i, position := range f.liveColumns {
		row[position] = fitted.Record().Values[i]
	}
	return row, nil
}
