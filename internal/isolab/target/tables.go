package target

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/sqltext"
)

// MaxTableRows is the most rows that ReadTables takes from one table.
const MaxTableRows = 100_000

// Table is the contents of a table.
type Table struct {
	Name string `json:"name"`
	Result
}

// Equal reports whether two readings of a table have the same rows.
func (t Table) Equal(other Table) bool { return slices.EqualFunc(t.Rows, other.Rows, Row.Equal) }

// OversizedError names a table with more than MaxTableRows.
type OversizedError struct{ Table string }

func (e *OversizedError) Error() string {
	return fmt.Sprintf("table %s has more than %d rows, too many to compare after every run", e.Table, MaxTableRows)
}

// ReadTables returns the contents of the sandbox's tables, with the rows sorted.
func (b *Sandbox) ReadTables(ctx context.Context) ([]Table, error) {
	relations, err := b.Relations(ctx, Tables)
	if err != nil {
		return nil, err
	}
	return b.readTables(ctx, relations)
}

func (b *Sandbox) readTables(ctx context.Context, relations []Relation) (tables []Table, err error) {
	var query strings.Builder
	for _, r := range relations {
		fmt.Fprintf(&query, "SELECT * FROM %s LIMIT %d;", r.SQL(sqltext.Postgres), MaxTableRows+1)
	}
	results, err := b.control.Run(ctx, query.String())
	if err != nil {
		return nil, err
	}
	for i, r := range relations {
		rows := results[i]
		if len(rows.Rows) > MaxTableRows {
			return nil, &OversizedError{b.Label(r)}
		}
		rows.Tag = ""
		SortRows(rows.Rows)
		tables = append(tables, Table{b.Label(r), rows})
	}
	return tables, nil
}

// SortRows orders rows by their text, shorter values first so that whole numbers rise.
func SortRows(rows []Row) {
	slices.SortFunc(rows, func(a, b Row) int {
		return slices.CompareFunc(a, b, func(a, b *string) int {
			x, y := Text(a), Text(b)
			if len(x) != len(y) && isDigits(x) && isDigits(y) {
				return len(x) - len(y)
			}
			return strings.Compare(x, y)
		})
	})
}

func isDigits(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}
