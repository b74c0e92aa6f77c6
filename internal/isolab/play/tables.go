package play

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/sqltext"
	"github.com/txdb/txdb/internal/isolab/target"
)

// MaxTableRows is the most rows that a table of the final state may have.
const MaxTableRows = 100_000

// readTables stores the final contents of the sandbox's tables in the trace.
func (p *Player) readTables(ctx context.Context, trace *Trace) error {
	tables, err := p.Sandbox.Relations(ctx, target.Tables)
	if err != nil {
		return err
	}
	for _, table := range tables {
		query := fmt.Sprintf("SELECT * FROM %s LIMIT %d", table.SQL(sqltext.Postgres), MaxTableRows+1)
		rows, err := p.Sandbox.Control().Query(ctx, query)
		if err != nil {
			return err
		}
		if len(rows.Rows) > MaxTableRows {
			trace.Tables = nil
			trace.Oversized = p.Sandbox.Label(table)
			return nil
		}
		rows.Tag = ""
		SortRows(rows.Rows)
		trace.Tables = append(trace.Tables, Table{p.Sandbox.Label(table), rows})
	}
	return nil
}

// SortRows orders rows by their text, shorter values first so that whole numbers rise.
func SortRows(rows []target.Row) {
	slices.SortFunc(rows, func(a, b target.Row) int {
		return slices.CompareFunc(a, b, func(a, b *string) int {
			x, y := target.Text(a), target.Text(b)
			if strings.Trim(x+y, "0123456789") == "" && len(x) != len(y) {
				return len(x) - len(y)
			}
			return strings.Compare(x, y)
		})
	})
}
