package target

import (
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"
)

// Result is the answer to one statement.
type Result struct {
	Tag     string   `json:"tag,omitempty"`
	Columns []string `json:"columns,omitzero"`
	Types   []uint32 `json:"-"`
	Rows    []Row    `json:"rows,omitzero"` // nil unless the statement is one that returns rows
}

// IsBoolean reports whether the result has one column, of type boolean.
func (r Result) IsBoolean() bool { return slices.Equal(r.Types, []uint32{pgtype.BoolOID}) }

// Row holds nil for NULL.
type Row []*string

// Text returns a value, or the word NULL.
func Text(value *string) string {
	if value == nil {
		return "NULL"
	}
	return *value
}

// Texts returns the values as Text does.
func (r Row) Texts() []string {
	texts := make([]string, len(r))
	for i, value := range r {
		texts[i] = Text(value)
	}
	return texts
}

// Equal reports whether two rows have the same values.
func (r Row) Equal(other Row) bool {
	return slices.EqualFunc(r, other, func(a, b *string) bool { return a == b || a != nil && b != nil && *a == *b })
}

// Key returns a string that two rows share only if they are equal.
func (r Row) Key() string {
	var key strings.Builder
	for _, value := range r {
		if value != nil {
			key.WriteString("=" + *value)
		}
		key.WriteByte(0)
	}
	return key.String()
}

func (r Row) String() string {
	if len(r) == 1 {
		return Text(r[0])
	}
	return "(" + strings.Join(r.Texts(), ", ") + ")"
}
