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
	// Plans, if set, gets the EXPLAIN of each query that CompareEveryday sends.
	Plans func(plan string)
}

// Protocol is the way in which a statement is sent.
type Protocol int

// The protocols. The last two are the halves of the extended one, for a named statement.
const (
	Unnamed Protocol = iota
	Simple
	ParseNamed
	ExecuteNamed
)

const preparedName = "repeated"

// Step is a statement to send.
type Step struct {
	SQL      string
	Protocol Protocol
	// Ordered says that the order of its rows is fixed.
	Ordered bool
	// Params holds the text of each parameter of an unnamed statement.
	Params [][]byte
}

// Steps returns one statement, or a few that belong together.
func (g *Generator) Steps() []Step {
	switch {
	case g.oneIn(40):
		return g.repeated()
	case g.oneIn(40):
		return pick(g, g.definitions, g.alterations)("s" + g.alias())
	case g.oneIn(5):
		return []Step{{SQL: g.guardedStatement()}}
	}
	sql, ordered := g.Statement()
	return []Step{{SQL: sql, Ordered: ordered}}
}

func (s Step) forServer(server int) Step {
	s.SQL = textFor(server, s.SQL)
	return s
}

// textFor returns a statement as the server at a position gets it.
func textFor(server int, sql string) string {
	if server == 0 {
		sql = protector.Replace(sql)
	}
	return strings.ReplaceAll(sql, schemaName, fmt.Sprint("generated_", server))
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
		conns[i], err = pgconn.Connect(ctx, server.URL)
		if err != nil {
			return 0, err
		}
		defer func() { err = errors.Join(err, conns[i].Close(ctx)) }()
		setup := []string{"DROP SCHEMA IF EXISTS " + schemaName + " CASCADE", "CREATE SCHEMA " + schemaName, resetSettings}
		setup = append(setup, tables...)
		if server.Indexed {
			setup = append(setup, indexes...)
		}
		if _, err := conns[i].Exec(ctx, textFor(i, strings.Join(setup, "; "))).ReadAll(); err != nil {
			return 0, fmt.Errorf("seed %d, %s: %w", seed, server.Name, err)
		}
	}
	var steps []Step
	for range statements {
		if len(steps) == 0 {
			steps = g.Steps()
		}
		step := steps[0]
		steps = steps[1:]
		want := answer(ctx, conns[0], step.forServer(0))
		if want == "error 0A000" {
			continue
		}
		if strings.Contains(want, "\n") {
			withRows++
		}
		for i := 1; i < len(servers); i++ {
			if got := answer(ctx, conns[i], step.forServer(i)); got != want || got == "error XX000" {
				return withRows, fmt.Errorf("seed %d: %s\n%s: %s\n%s: %s", seed, step.SQL, servers[0].Name, want, servers[i].Name, got)
			}
		}
	}
	return withRows, nil
}

// answer sends a step, and renders the result of its last statement.
func answer(ctx context.Context, conn *pgconn.PgConn, step Step) string {
	sql := step.SQL
	switch step.Protocol {
	case Unnamed:
		return render(conn.ExecParams(ctx, sql, step.Params, nil, nil, nil), step.Ordered)
	case ExecuteNamed:
		return render(conn.ExecPrepared(ctx, preparedName, nil, nil, nil), step.Ordered)
	case ParseNamed:
		if _, err := conn.Prepare(ctx, preparedName, sql, nil); err != nil {
			return renderError(err)
		}
		return "prepared"
	}
	var last string
	results := conn.Exec(ctx, sql)
	for results.NextResult() {
		last = render(results.ResultReader(), step.Ordered)
	}
	if err := results.Close(); err != nil {
		return renderError(err)
	}
	return last
}

func renderError(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return "error " + failure.Code
	}
	return err.Error()
}

// render gives the columns' names and types and then the rows, or else the error.
func render(result *pgconn.ResultReader, ordered bool) string {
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
		return renderError(err)
	}
	lines[0] += tag.String()
	if !ordered {
		slices.Sort(lines[1:])
	}
	return strings.Join(lines, "\n")
}
