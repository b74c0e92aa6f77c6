package target

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/txdb/txdb/internal/isolab/sqltext"
)

// Relation names a table or a sequence.
type Relation struct{ Schema, Name string }

// SQL returns the qualified name.
func (r Relation) SQL(d sqltext.Dialect) string { return d.Quote(r.Schema) + "." + d.Quote(r.Name) }

// Literal returns the qualified name as a string literal, such as a cast to regclass takes.
func (r Relation) Literal() string {
	return "'" + strings.ReplaceAll(r.SQL(sqltext.Postgres), "'", "''") + "'"
}

// Label returns the name, with the schema if the spec chose one.
func (b *Sandbox) Label(r Relation) string {
	if r.Schema == "public" {
		return r.Name
	}
	return r.Schema + "." + r.Name
}

// The values of pg_class.relkind that the lab lists.
const (
	Tables    = 'r'
	Sequences = 'S'
)

// Relations lists the sandbox's relations of one kind.
func (b *Sandbox) Relations(ctx context.Context, kind rune) (relations []Relation, err error) {
	result, err := b.control.Query(ctx, fmt.Sprintf(`SELECT n.nspname, c.relname
		FROM pg_namespace n JOIN pg_class c ON c.relnamespace = n.oid
		WHERE c.relkind = '%c' AND %s ORDER BY 1, 2`, kind, IsUserSchema("n.nspname")))
	for _, row := range result.Rows {
		relations = append(relations, Relation{*row[0], *row[1]})
	}
	return relations, err
}

// IsUserSchema returns a condition that a column names no schema of the system.
func IsUserSchema(column string) string {
	return column + ` NOT LIKE 'pg\_%' AND ` + column + " <> 'information_schema'"
}

// Blockers returns, for each process, the processes that it waits for. A
// prepared transaction is 0.
func (b *Sandbox) Blockers(ctx context.Context, pids []int) ([][]int, error) {
	columns := make([]string, len(pids))
	for i, pid := range pids {
		columns[i] = strings.ReplaceAll(b.blockersOfPID, "(pid)", "("+strconv.Itoa(pid)+")")
	}
	result, err := b.control.Query(ctx, "SELECT "+strings.Join(columns, ", "))
	if err != nil {
		return nil, err
	}
	blockers := make([][]int, len(pids))
	for _, row := range result.Rows {
		for i, array := range row {
			for field := range strings.SplitSeq(strings.Trim(Text(array), "{}"), ",") {
				if pid, err := strconv.Atoi(field); err == nil {
					blockers[i] = append(blockers[i], pid)
				}
			}
			slices.Sort(blockers[i])
			blockers[i] = slices.Compact(blockers[i])
		}
	}
	return blockers, nil
}
