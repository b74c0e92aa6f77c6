package routine

import (
	"errors"

	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/types"
)

// sink takes the result of a statement.
type sink struct {
	// row gets each row, which is reused. It may return errEnough.
	row func(row []types.Value) error
	// runsCode says that row runs statements. A write then finishes before row sees its first.
	runsCode bool

	// These are set before the first row.
	fields      []types.Field
	returnsRows bool
	// outputArguments is set for a CALL.
	outputArguments []int
	// tag is set at the end.
	tag executor.Tag
}

// errEnough says that no more rows are wanted. A query stops, and a write goes on to its end.
var errEnough = errors.New("enough rows")

func (s *sink) describe(columns []executor.Column, returnsRows bool) {
	s.returnsRows = returnsRows
	s.fields = make([]types.Field, len(columns))
	for i, c := range columns {
		s.fields[i] = types.Field{Name: c.Name, Type: c.Type, Collation: c.Collation}.WithModifier(c.Typmod)
	}
}

// drain passes on a row of a statement that must run to its end.
func (s *sink) drain(row []types.Value) error {
	if err := s.row(row); !errors.Is(err, errEnough) {
		return err
	}
	return nil
}

// firstRow runs a statement until it has given limit rows, and returns the first, or one of NULLs.
func (f *frame) firstRow(run func(*sink) error, limit int64) (first *types.Record, rows int64, err error) {
	into := &sink{}
	into.row = func(row []types.Value) error {
		rows++
		if rows == 1 {
			first = keepRow(into.fields, row)
		}
		if rows >= limit {
			return errEnough
		}
		return nil
	}
	err = run(into)
	if first == nil {
		first = keepRow(into.fields, nil)
	}
	return first, rows, err
}
