package inspect

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/sqltext"
	"github.com/txdb/txdb/internal/isolab/target"
)

// Never stands for a moment that did not come.
const Never = 1 << 30

// Table is the history of a table that the file's setup made.
type Table struct {
	Name    string
	Columns []string
	Rows    []*Row
	// TooLarge says that it passed MaxRows, and was not followed from then on.
	TooLarge bool

	query, literal string
	keyColumns     []string // empty if a whole row is its own key
}

// Row is the history of one key.
type Row struct {
	Key      string // such as (id)=(1)
	Shard    string // empty unless the server has said
	Versions []*Version
}

// Version is a state of a row, with the moments at which it was written, and
// then committed or undone.
type Version struct {
	Values                     target.Row        // nil for a deletion
	Writer                     *play.Transaction // nil for the setup
	Written, Committed, Undone int
}

func (in *inspector) findTables(ctx context.Context) error {
	box := in.player.Box
	relations, err := box.Relations(ctx, 'r')
	for _, r := range relations {
		table := &Table{
			Name:    box.Label(r),
			query:   fmt.Sprintf("SELECT * FROM %s LIMIT %d", r.SQL(in.player.Spec.Dialect), MaxRows+1),
			literal: "'" + strings.ReplaceAll(r.SQL(sqltext.Postgres), "'", "''") + "'",
		}
		key, _ := box.Control().Query(ctx, `SELECT a.attname FROM pg_index i JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = ANY (i.indkey)
			WHERE i.indisprimary AND i.indrelid = `+table.literal+"::regclass ORDER BY a.attnum") // without an answer, rows are their own keys
		for _, column := range key.Rows {
			table.keyColumns = append(table.keyColumns, *column[0])
		}
		in.Tables = append(in.Tables, table)
	}
	return err
}

// placeRows asks txdb for the shards of the rows that have none yet.
func (in *inspector) placeRows(ctx context.Context) {
	if box := in.player.Box; !box.IsTxdb || box.DSN == "" && box.Shards <= 1 {
		return
	}
	for _, table := range in.Tables {
		if table.TooLarge || table.keyColumns == nil || !slices.ContainsFunc(table.Rows, func(r *Row) bool { return r.Shard == "" }) {
			continue
		}
		results, err := in.player.Box.Control().Run(ctx, "SET LOCAL lock_timeout = '5ms'; SELECT DISTINCT key, shard FROM txdb_versions("+table.literal+")")
		if err != nil {
			continue
		}
		for _, stored := range results[1].Rows {
			if row := table.row(target.Text(stored[0])); row != nil {
				row.Shard = target.Text(stored[1])
			}
		}
	}
}

func (t *Table) row(key string) *Row {
	if i := slices.IndexFunc(t.Rows, func(r *Row) bool { return r.Key == key }); i >= 0 {
		return t.Rows[i]
	}
	return nil
}

func (t *Table) keyOf(values target.Row) string {
	var key []string
	for i, column := range t.Columns {
		if t.keyColumns == nil || slices.Contains(t.keyColumns, column) {
			key = append(key, target.Text(values[i]))
		}
	}
	if t.keyColumns == nil {
		return "(" + strings.Join(key, ", ") + ")"
	}
	return "(" + strings.Join(t.keyColumns, ", ") + ")=(" + strings.Join(key, ", ") + ")"
}

func (t *Table) update(result target.Result, v view, author *play.Transaction, now int) {
	t.TooLarge = t.TooLarge || len(result.Rows) > MaxRows
	if t.TooLarge {
		return
	}
	t.Columns = result.Columns
	play.SortRows(result.Rows)
	present := map[string]target.Row{}
	for _, values := range result.Rows {
		key := t.keyOf(values)
		present[key] = values
		if t.row(key) == nil {
			t.Rows = append(t.Rows, &Row{Key: key})
		}
	}
	for _, row := range t.Rows {
		row.update(present[row.Key], v, author, now)
	}
}

func (r *Row) update(values target.Row, v view, author *play.Transaction, now int) {
	var current target.Row
	var pending *Version
	for _, version := range r.Versions {
		if version.Committed != Never {
			current = version.Values
		} else if version.Undone == Never {
			pending = version
		}
	}
	changed, isPending := values.Key() != current.Key(), pending != nil && values.Key() == pending.Values.Key()
	switch {
	case v == committed && changed && isPending:
		pending.Committed = now
	case v == committed && changed:
		r.Versions = append(r.Versions, &Version{values, author, now, now, Never})
	case v == dirty && !isPending:
		if pending != nil {
			pending.Undone = now
		}
		if changed {
			r.Versions = append(r.Versions, &Version{values, author, now, Never, Never})
		}
	}
}
