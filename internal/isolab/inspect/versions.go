package inspect

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/play"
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

	query      string   // reads the rows
	hasXmin    bool     // the query has it as its last column, which shows a write that changes no value
	literal    string   // the name as an SQL literal
	keyColumns []string // empty if a whole row is its own key
}

// Row is the history of one key.
type Row struct {
	Key      string // such as (id)=(1)
	Shard    string // empty unless the server has said
	Versions []*Version

	xmin string // of the newest committed version, if the server has said
}

// Version is a state of a row, with the moments at which it was written, and
// then committed or undone.
type Version struct {
	Values                     target.Row        // nil for a deletion
	Writer                     *play.Transaction // nil for the setup
	Written, Committed, Undone int
}

// findTables starts a history for each table that the file's setup made.
func (in *Inspector) findTables(ctx context.Context) error {
	const primaryKeyQuery = `SELECT a.attname
		FROM pg_index i JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = ANY (i.indkey)
		WHERE i.indisprimary AND i.indrelid = %s::regclass ORDER BY a.attnum`
	box := in.box
	relations, err := box.Relations(ctx, target.Tables)
	for _, r := range relations {
		if in.options.Tables != nil && !slices.Contains(in.options.Tables, strings.ToUpper(r.Name)) {
			continue
		}
		table := &Table{
			Name:    box.Label(r),
			query:   fmt.Sprintf("SELECT * FROM %s LIMIT %d", r.SQL(box.Dialect), MaxRows+1),
			literal: r.Literal(),
		}
		withXmin := strings.Replace(table.query, "*", "*, xmin", 1)
		if _, err := in.conns[committed].Query(ctx, withXmin); err == nil { // not every server has it
			table.query, table.hasXmin = withXmin, true
		}
		key, _ := box.Control().Query(ctx, fmt.Sprintf(primaryKeyQuery, table.literal)) // without an answer, rows are their own keys
		for _, column := range key.Rows {
			table.keyColumns = append(table.keyColumns, *column[0])
		}
		in.Tables = append(in.Tables, table)
	}
	return err
}

// findShards asks txdb for the shards of the rows that have none yet.
func (in *Inspector) findShards(ctx context.Context) {
	if box := in.box; !box.IsTxdb || box.DSN == "" && box.Shards <= 1 {
		return
	}
	for _, table := range in.Tables {
		if table.TooLarge || table.keyColumns == nil || !slices.ContainsFunc(table.Rows, func(r *Row) bool { return r.Shard == "" }) {
			continue
		}
		query := "SET LOCAL lock_timeout = '5ms'; SELECT DISTINCT key, shard FROM txdb_versions(" + table.literal + ")"
		results, err := in.box.Control().Run(ctx, query)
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

// update records the table's rows as a view shows them at a moment.
func (t *Table) update(result target.Result, v view, author *play.Transaction, now int) {
	t.TooLarge = t.TooLarge || len(result.Rows) > MaxRows
	if t.TooLarge {
		return
	}
	width := len(result.Columns)
	if t.hasXmin {
		width--
	}
	t.Columns = result.Columns[:width]
	target.SortRows(result.Rows)
	present := map[string]target.Row{}
	for _, values := range result.Rows {
		key := t.keyOf(values)
		present[key] = values
		if t.row(key) == nil {
			t.Rows = append(t.Rows, &Row{Key: key})
		}
	}
	for _, row := range t.Rows {
		values, rewritten := present[row.Key], false
		if values != nil && t.hasXmin && t.keyColumns != nil && v == committed {
			rewritten = row.xmin != *values[width]
			row.xmin = *values[width]
		}
		row.update(values[:min(width, len(values))], rewritten && author != nil, v, author, now)
	}
}

// update records the row as a view shows it at a moment. values is nil if the view lacks the row.
// rewritten says that it is a new version even if its values are the same.
func (r *Row) update(values target.Row, rewritten bool, v view, author *play.Transaction, now int) {
	var current target.Row // the newest committed values
	var pending *Version   // written, and neither committed nor undone
	for _, version := range r.Versions {
		if version.Committed != Never {
			current = version.Values
		} else if version.Undone == Never {
			pending = version
		}
	}
	changed := rewritten || values.Key() != current.Key()
	isPending := pending != nil && values.Key() == pending.Values.Key()
	switch {
	case v == committed && changed && isPending:
		pending.Committed = now
	case v == committed && changed:
		r.Versions = append(r.Versions, &Version{Values: values, Writer: author, Written: now, Committed: now, Undone: Never})
	case v == dirty && !isPending:
		if pending != nil {
			pending.Undone = now
		}
		if changed {
			r.Versions = append(r.Versions, &Version{Values: values, Writer: author, Written: now, Committed: Never, Undone: Never})
		}
	}
}
