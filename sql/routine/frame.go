package routine

import (
	"slices"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/plpgsql"
	"github.com/txdb/txdb/sql/types"
)

// frame is one call.
type frame struct {
	*Runner
	*instance
	// values holds each variable's by its slot. unshared marks the arrays that may be changed in place.
	values   []types.Value
	unshared map[int]bool
	// claims holds the memory of the variables that are large, and held is their sum.
	claims map[int]int64
	held   quota.Claim

	// transition is set while a trigger with transition tables runs.
	transition *table.Transition

	// returned is the value of RETURN, and rows collects those of a set.
	returned types.Value
	rows     *executor.RowBuffer
	rowCount int64
	// handling is the error that an exception handler is running for.
	handling *pgerr.Error

	// ownsTransaction says that the call may end the transaction. While calling is set, so may a CALL or a DO that it runs.
	ownsTransaction, calling bool
	iterations               uint // of all its loops
	// writingLoops counts the open loops over the rows of an INSERT, an UPDATE or a DELETE.
	writingLoops int
	// lastUsing holds the values of the last EXECUTE ... USING.
	lastUsing []typed

	// These say where the call is, for an error's context. running is the text of the SQL statement that is in the executor.
	at      *plpgsql.Position
	running string
}

// typed is a value with its type.
type typed struct {
	types.Value
	of *types.Type
}

func text(s string) typed { return typed{types.NewString(s), types.Text} }

func (f *frame) setArguments(args []types.Value) {
	for slot, p := range f.routine.Params {
		if !f.routine.TakesArgument(p.Mode) {
			continue
		}
		if p.Mode.IsInput() {
			f.values[slot] = args[0]
		}
		args = args[1:]
	}
}

// fieldsOf returns the fields of a variable, or nil if it is no row, or a record that has no value.
func (f *frame) fieldsOf(slot int) []types.Field {
	t := f.variables[slot].Type
	if t != types.RecordType {
		return f.current(t).Underlying().Fields
	}
	if f.values[slot].IsNull() {
		return nil
	}
	return f.values[slot].Record().Fields
}

// rowIn returns the value of a variable that has fields, with those that fieldsOf gives. For NULL, each of them is NULL.
func (f *frame) rowIn(slot int) (*types.Record, error) {
	t, v := f.current(f.variables[slot].Type).Underlying(), f.values[slot]
	switch {
	case v.IsNull():
		return keepRow(t.Fields, nil), nil
	case t.IsComposite():
		return t.Conform(v.Record())
	}
	return v.Record(), nil
}

func (f *frame) isRecord(v *plpgsql.Variable) bool {
	return f.variables[v.Slot].IsRow()
}

func (f *frame) setFound(found bool) { f.values[f.program.Found.Slot] = types.NewBool(found) }

// store gives a variable a value that has its type.
func (f *frame) store(v *plpgsql.Variable, value types.Value) error {
	if v.NotNull && value.IsNull() {
		return pgerr.New(pgerr.NullValueNotAllowed, `null value cannot be assigned to variable "%s" declared NOT NULL`, v.Name)
	}
	if size := int64(value.Size()); size > function.Uncounted || f.claims != nil {
		if err := f.claim(v.Slot, size); err != nil {
			return err
		}
		delete(f.unshared, v.Slot)
	}
	f.values[v.Slot] = value
	return nil
}

// claim sets the memory that a variable is charged with.
func (f *frame) claim(slot int, bytes int64) error {
	if err := f.held.Resize(f.session.Memory(), f.held.Bytes()+bytes-f.claims[slot]); err != nil {
		return err
	}
	if f.claims == nil {
		f.claims = map[int]int64{}
		f.unshared = map[int]bool{}
	}
	f.claims[slot] = bytes
	return nil
}

// assign converts a value and stores it in a variable or in one of its fields.
func (f *frame) assign(target plpgsql.Target, value typed) error {
	_, to, err := f.read(target)
	if err != nil {
		return err
	}
	converted, err := f.convert(value, to)
	if err != nil {
		return err
	}
	if target.Field != "" {
		converted, err = f.withField(target, converted)
		if err != nil {
			return err
		}
	}
	return f.store(target.Variable, converted)
}

// read returns the value and the type of a variable or of one of its fields.
func (f *frame) read(target plpgsql.Target) (types.Value, declared, error) {
	slot, name := target.Variable.Slot, target.Variable.Name
	if target.Field == "" {
		return f.values[slot], f.variables[slot], nil
	}
	fields := f.fieldsOf(slot)
	i := fieldIndex(fields, target.Field)
	switch {
	case !f.isRecord(target.Variable):
		return types.Null, declared{}, pgerr.New(pgerr.SyntaxError, `"%s.%s" is not a known variable`, name, target.Field)
	case fields == nil:
		return types.Null, declared{}, bind.ErrUnassignedRecord(name)
	case i < 0:
		return types.Null, declared{}, pgerr.New(pgerr.UndefinedColumn, `record "%s" has no field "%s"`, name, target.Field)
	}
	row, err := f.rowIn(slot)
	if err != nil {
		return types.Null, declared{}, err
	}
	return row.Values[i], fieldType(fields[i]), nil
}

// withField returns a copy of a row variable's value with one field replaced.
func (f *frame) withField(target plpgsql.Target, value types.Value) (types.Value, error) {
	slot := target.Variable.Slot
	old, err := f.rowIn(slot)
	if err != nil {
		return types.Null, err
	}
	values := slices.Clone(old.Values)
	values[fieldIndex(old.Fields, target.Field)] = value
	row := types.NewRecord(&types.Record{Fields: old.Fields, Values: values})
	return row, f.variables[slot].Check(f.session.Style(), row)
}

// assignRow stores a row in one variable that has fields, or in several variables by position. Any that are left over get NULL.
func (f *frame) assignRow(targets []plpgsql.Target, row *types.Record) error {
	whole, wanted := f.takesWholeRow(targets), len(targets)
	if whole {
		wanted = len(f.variables[targets[0].Variable.Slot].Underlying().Fields)
	}
	if wanted > 0 {
		if err := f.checkAssignedCount(len(row.Values), wanted); err != nil {
			return err
		}
	}
	if whole {
		return f.assign(targets[0], typed{types.NewRecord(row), types.RecordType})
	}
	for i, target := range targets {
		value := typed{types.Null, types.Unknown}
		if i < len(row.Values) {
			value = typed{row.Values[i], row.Fields[i].Type}
		}
		if err := f.assign(target, value); err != nil {
			return err
		}
	}
	return nil
}

func (f *frame) takesWholeRow(targets []plpgsql.Target) bool {
	return len(targets) == 1 && targets[0].Field == "" && f.isRecord(targets[0].Variable)
}

// keepRow copies a row that its statement will reuse. A nil row gives one of NULLs.
func keepRow(fields []types.Field, row []types.Value) *types.Record {
	kept := &types.Record{Fields: fields, Values: make([]types.Value, len(fields))}
	for i, v := range row {
		kept.Values[i] = v.Clone()
	}
	return kept
}
