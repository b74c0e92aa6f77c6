package sqlgen

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// plainSettings turn off the planner's strategies, as far as settings can.
const plainSettings = `SET enable_mergejoin = off; SET enable_bitmapscan = off; SET enable_incremental_sort = off;
	SET max_parallel_workers_per_gather = 0; SET plan_cache_mode = force_generic_plan`

// tunings hold, for some settings that must change no result, the default and then other values.
var tunings = [][]string{
	{"enable_seqscan", "on", "off"}, {"enable_hashjoin", "on", "off"}, {"enable_nestloop", "on", "off"}, {"enable_hashagg", "on", "off"},
	{"debug_parallel_query", "off", "on", "on"}, {"work_mem", "'4MB'", "'64kB'"}, {"plan_cache_mode", "auto", "force_generic_plan"},
	{"default_transaction_isolation", "'read committed'", "'repeatable read'", "serializable"}, {"txdb.repeatable_read", "ssi", "locking"},
}

func (g *Generator) tuning() string {
	var sets []string
	for _, t := range tunings {
		sets = append(sets, "SET "+t[0]+" = "+pick(g, t[1], pick(g, t[1:]...)))
	}
	return strings.Join(sets, "; ")
}

// everydayRole is subject to policies, unlike the superuser.
const everydayRole = "generated_user"

func exec(ctx context.Context, conn *pgconn.PgConn, sql string) error {
	_, err := conn.Exec(ctx, sql).ReadAll()
	return err
}

// openEveryday connects to the server at a position, and sets up its schema.
func openEveryday(ctx context.Context, position int, server Server, tables, indexes []string) (*pgconn.PgConn, error) {
	conn, err := pgconn.Connect(ctx, server.URL)
	if err != nil {
		return nil, err
	}
	setup := []string{
		"DO $$ BEGIN CREATE ROLE " + everydayRole + "; EXCEPTION WHEN duplicate_object THEN NULL; END $$",
		"DROP SCHEMA IF EXISTS " + schemaName + " CASCADE", "CREATE SCHEMA " + schemaName, resetSettings,
	}
	setup = append(setup, tables...)
	if server.Indexed {
		setup = append(setup, indexes...)
	}
	setup = append(setup, "GRANT USAGE ON SCHEMA "+schemaName+" TO "+everydayRole,
		"GRANT ALL ON ALL TABLES IN SCHEMA "+schemaName+" TO "+everydayRole)
	if err := exec(ctx, conn, textFor(position, strings.Join(setup, "; "))); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", server.Name, err), conn.Close(ctx))
	}
	return conn, nil
}

// CompareEveryday is Compare for queries of the kinds that the planner has a strategy for. The first server
// runs them as plainly as it can. The others must be txdb, and run them under settings that vary.
func CompareEveryday(ctx context.Context, seed uint64, queries int, servers ...Server) (withRows int, err error) {
	g := New(seed)
	tables, indexes := g.everydaySchema()
	conns := make([]*pgconn.PgConn, len(servers))
	for i, server := range servers {
		conns[i], err = openEveryday(ctx, i, server, tables, indexes)
		if err != nil {
			return 0, err
		}
		defer func() { err = errors.Join(err, conns[i].Close(ctx)) }()
		if err := exec(ctx, conns[i], "SET ROLE "+everydayRole); err != nil {
			return 0, err
		}
	}
	if err := exec(ctx, conns[0], plainSettings); err != nil {
		return 0, err
	}
	for range queries {
		step, table := g.everydayQuery()
		if g.oneIn(20) && table != "secured" {
			step = Step{SQL: g.everydayWrite(table)}
		}
		tuning := g.tuning()
		want := answer(ctx, conns[0], step.forServer(0))
		if strings.Contains(want, "\n") {
			withRows++
		}
		for i := 1; i < len(servers); i++ {
			if err := exec(ctx, conns[i], tuning); err != nil {
				return withRows, err
			}
			plan := func() string {
				return answer(ctx, conns[i], Step{SQL: "EXPLAIN " + step.SQL, Params: step.Params, Ordered: true})
			}
			if servers[i].Plans != nil {
				servers[i].Plans(plan())
			}
			if got := answer(ctx, conns[i], step.forServer(i)); got != want || strings.HasPrefix(got, "error") {
				return withRows, fmt.Errorf("seed %d: %s; %s with %q\n%s\n%s: %s\n%s: %s",
					seed, tuning, step.SQL, step.Params, plan(), servers[0].Name, want, servers[i].Name, got)
			}
		}
	}
	return withRows, nil
}

// CheckReadMarks runs everyday queries at SERIALIZABLE. After each, another transaction writes some rows, and the two form
// a cycle if that write changes the query's result. Then one of them must fail. It returns how often a result changed.
func CheckReadMarks(ctx context.Context, seed uint64, queries int, server Server) (changed int, err error) {
	const position = 1
	g := New(seed)
	tables, indexes := g.everydaySchema()
	reader, err := openEveryday(ctx, position, server, tables, indexes)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, reader.Close(ctx)) }()
	writer, err := pgconn.Connect(ctx, server.URL)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, writer.Close(ctx)) }()
	if err := errors.Join(exec(ctx, reader, "SET ROLE "+everydayRole), exec(ctx, writer, textFor(position, resetSettings))); err != nil {
		return 0, err
	}
	const begin = "BEGIN ISOLATION LEVEL SERIALIZABLE"
	for n := range queries {
		step, table := g.everydayQuery()
		if strings.Contains(step.SQL, " OF i") { // the writer would wait
			continue
		}
		tuning, write := g.tuning(), g.everydayWrite(pick(g, table, table, table, "owners"))
		if err := errors.Join(exec(ctx, reader, tuning), exec(ctx, reader, begin)); err != nil {
			return changed, err
		}
		before := answer(ctx, reader, step)
		if err := exec(ctx, writer, fmt.Sprintf("%s; SELECT FROM flag WHERE n = %d; %s; COMMIT", begin, n, write)); err != nil {
			return changed, err
		}
		failure := exec(ctx, reader, fmt.Sprintf("INSERT INTO flag VALUES (%d); COMMIT", n))
		if err := exec(ctx, reader, "ROLLBACK"); err != nil {
			return changed, err
		}
		if answer(ctx, reader, step) == before {
			continue
		}
		changed++
		if failure == nil || renderError(failure) != "error 40001" {
			return changed, fmt.Errorf("seed %d: %s; %s with %q ended with %v, although %s changed its result",
				seed, tuning, step.SQL, step.Params, failure, write)
		}
	}
	return changed, nil
}
