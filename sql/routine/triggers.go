package routine

import (
	"slices"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor"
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
	_, err = r.withFrame(c, inputs{table: firing.Table, trigger: firing.Trigger}, func(f *frame) (types.Value, error) {
		f.transition = firing.Transition
		defer func() { f.transition = nil }()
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

// transitionTable returns one of the trigger's transition tables as a relation, or nil if none has the name.
// Plans are shared by the calls of an instance, so a scan reads the rows of the call that is innermost then.
func (f *frame) transitionTable(name string) *catalog.Relation {
	r, inst := f.Runner, f.instance
	if inst.trigger == nil || name != inst.trigger.OldTable && name != inst.trigger.NewTable {
		return nil
	}
	rows := func(_ catalog.SystemScan, emit func(...types.Value) error) error {
		for _, call := range slices.Backward(r.frames) {
			if call.instance == inst {
				return call.scanTransitionTable(name, emit)
			}
		}
		return errTriggerEnded(name)
	}
	return &catalog.Relation{
		Header: catalog.Header{Name: name}, Kind: catalog.KindTable, Columns: inst.table.Columns,
		System: &catalog.SystemTable{Name: name, Rows: rows},
	}
}

func (f *frame) scanTransitionTable(name string, emit func(...types.Value) error) error {
	rows := executor.RowBuffer{Buffer: f.transition.New}
	if name == f.trigger.OldTable {
		rows.Buffer = f.transition.Old
	}
	for i := range rows.Len() {
		if f.transition == nil { // a cursor has outlived the call
			return errTriggerEnded(name)
		}
		row, err := rows.Row(i)
		if err != nil {
			return err
		}
		if err := emit(row...); err != nil {
			return err
		}
	}
	return nil
}

func errTriggerEnded(table string) error {
	return pgerr.New(pgerr.ObjectNotInPrerequisiteState, `transition table "%s" cannot be read after its trigger has returned`, table)
}
