package sqlgen

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// Server is a database to compare, reached by URL.
type Server struct {
	Name, URL string
	// Indexed gives its tables their keys and indexes.
	Indexed bool
}

// Compare runs a seed's statements on every server, in a schema of its own,
// and returns the first answer that differs from the first server's. It also
// returns how many statements gave rows. A statement that the first server
// refuses as unsupported is skipped.
func Compare(ctx context.Context, seed uint64, statements int, servers ...Server) (withRows int, err error) {
	g := New(seed)
	tables, indexes := g.Schema()
	conns := make([]*pgconn.PgConn, len(servers))
	for i, server := range servers {
		if conns[i], err = pgconn.Connect(ctx, server.URL); err != nil {
			return 0, err
		}
		defer func() { err = errors.Join(err, conns[i].Close(ctx)) }()
		schema := fmt.Sprint("generated_", i)
		setup := append([]string{"DROP SCHEMA IF EXISTS " + schema + " CASCADE; CREATE SCHEMA " + schema + "; SET search_path = " + schema}, tables...)
		if server.Indexed {
			setup = append(setup, indexes...)
		}
		if _, err := conns[i].Exec(ctx, strings.Join(setup, "; ")).ReadAll(); err != nil {
			return 0, fmt.Errorf("seed %d, %s: %w", seed, server.Name, err)
		}
	}
	for range statements {
		sql, ordered := g.Statement()
		want := answer(ctx, conns[0], sql, ordered)
		if want == "error 0A000" {
			continue
		} else if strings.Contains(want, "\n") {
			withRows++
		}
		for i := 1; i < len(servers); i++ {
			if got := answer(ctx, conns[i], sql, ordered); got != want || got == "error XX000" {
				return withRows, fmt.Errorf("seed %d: %s\n%s: %s\n%s: %s", seed, sql, servers[0].Name, want, servers[i].Name, got)
			}
		}
	}
	return withRows, nil
}

// answer renders the columns' names and types and then the rows, or else the error.
func answer(ctx context.Context, conn *pgconn.PgConn, sql string, ordered bool) string {
	result := conn.ExecParams(ctx, sql, nil, nil, nil, nil)
	lines := []string{""}
	for _, field := range result.FieldDescriptions() {
		lines[0] += fmt.Sprintf("%s:%d ", field.Name, field.DataTypeOID)
	}
	for result.NextRow() {
		var line string
		for _, value := range result.Values() {
			if value == nil {
				line += "NULL "
			} else {
				line += fmt.Sprintf("%q ", value)
			}
		}
		lines = append(lines, line)
	}
	tag, err := result.Close()
	if err != nil {
		if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
			return "error " + failure.Code
		}
		return err.Error()
	}
	if lines[0] += tag.String(); !ordered {
		slices.Sort(lines[1:])
	}
	return strings.Join(lines, "\n")
}
