package sqlgen

import (
	"fmt"
	"strings"
)

// In a step's text, schemaName stands for the name of the server's own schema.
const schemaName = "{schema}"

// settingTables returns what repeated statements read: a table and an enum in
// each of two schemas, so that the search path decides which is meant.
func settingTables() (tables []string) {
	other := schemaName + "_other"
	tables = append(tables, "DROP SCHEMA IF EXISTS "+other+" CASCADE", "CREATE SCHEMA "+other)
	for i, schema := range []string{schemaName, other} {
		tables = append(tables,
			fmt.Sprintf("CREATE TYPE %s.mood AS ENUM (%s)", schema, [...]string{"'low', 'high'", "'high', 'low'"}[i]),
			// An automatic ANALYZE would make PostgreSQL read a prepared statement's literals again.
			fmt.Sprintf("CREATE TABLE %s.event (id int PRIMARY KEY, at timestamptz, day date, span interval,"+
				" m %[1]s.mood, code varchar(2)%s) WITH (autovacuum_enabled = false)", schema, strings.Repeat(", extra int", i)),
			fmt.Sprintf("INSERT INTO %s.event SELECT n, timestamptz '2024-01-01 12:00Z' + n * interval '5 hours',"+
				" date '2024-01-01' + 9 * n, n * interval '-5 hours', (ARRAY['low', 'high'])[1 + n %% 2]::%[1]s.mood"+
				" FROM generate_series(1, %d) n", schema, 6+i))
	}
	return tables
}

var settingChanges = []string{
	"TimeZone = 'UTC'", "TimeZone = 'Asia/Tokyo'", "TimeZone = 'America/Los_Angeles'",
	"DateStyle = 'ISO, MDY'", "DateStyle = 'ISO, DMY'", "DateStyle = 'German'",
	"IntervalStyle = postgres", "IntervalStyle = sql_standard",
	"search_path = " + schemaName, "search_path = " + schemaName + "_other, " + schemaName,
	"extra_float_digits = 1", "extra_float_digits = -3", "enable_hashjoin = off", "work_mem = '64kB'",
}

const resetSettings = "SET TimeZone = 'UTC'; RESET DateStyle; RESET IntervalStyle; RESET extra_float_digits; RESET enable_hashjoin; " +
	"RESET work_mem; SET search_path = " + schemaName

// shape returns a function that gives statements which differ at most in their literals.
func (g *Generator) shape() func() string {
	moment := func() string { return pick(g, "'2024-01-02 00:00'", "'01/02/2024 12:00'", "'2024-01-02 03:00+02'") }
	day := func() string { return pick(g, "'01/02/2024'", "'02/01/2024'", "'2024-01-19'") }
	span := func() string { return pick(g, "'-1 2:00:00'", "'-15 hours'") }
	mood := func() string { return pick(g, "'low'", "'high'") }
	id := func() string { return fmt.Sprint(g.IntN(10) - 1) }
	fill := func(format string, literals ...func() string) func() string {
		return func() string {
			values := make([]any, len(literals))
			for i, literal := range literals {
				values[i] = literal()
			}
			return fmt.Sprintf(format, values...)
		}
	}
	query := g.query(nil, []kind{g.anyKind()}, 1)
	return pick(g,
		fill("SELECT id, at FROM event WHERE at < %s", moment),
		fill("SELECT id, day FROM event WHERE day <= %s AND id <> %s", day, id),
		fill("SELECT id, span FROM event WHERE span > %s", span),
		fill("SELECT id FROM event WHERE m < %s OR id IN (%s, %s)", mood, id, id),
		fill("SELECT timestamptz %s, ARRAY[date %s], interval %s, 1 / 3::float8", moment, day, span),
		fill("SELECT id, at::date, at::text, date_trunc('day', at) FROM event WHERE at::date <= date %s", day),
		fill("SELECT %s::mood < 'high', relnatts FROM pg_class WHERE oid = 'event'::regclass", mood),
		fill("SELECT timestamptz 'now' = now(), ('{now}'::timestamptz[])[1] = now(), time 'now' = localtime"),
		fill("SELECT id, timestamp 'now' = localtimestamp, date 'tomorrow' - current_date FROM event WHERE id > %s AND at < 'now'", id),
		fill("UPDATE event SET at = %s, day = %s WHERE id = %s RETURNING id, at, day", moment, day, id),
		fill("UPDATE event SET code = %s WHERE id = %s RETURNING code", func() string { return pick(g, "'a'", "'ab'", "'abc'") }, id),
		func() string { return query })
}

// repeated sends one statement or shape often enough for any cache to take it, and changes settings in between.
func (g *Generator) repeated() (steps []Step) {
	shape := g.shape()
	sql, varies := shape(), g.oneIn(2)
	run := Step{SQL: sql, Protocol: pick(g, Simple, Simple, Unnamed)}
	switch g.IntN(6) {
	case 0:
		steps = []Step{{SQL: sql, Protocol: ParseNamed}}
		run = Step{SQL: sql, Protocol: ExecuteNamed}
		varies = false
	case 1:
		steps = []Step{{SQL: "PREPARE " + preparedName + " AS " + sql}}
		run.SQL = "EXECUTE " + preparedName
		varies = false
	}
	for i := range 6 + g.IntN(4) {
		if i > 3 && g.oneIn(2) {
			steps = append(steps, Step{SQL: "SET " + pick(g, settingChanges...), Protocol: pick(g, Simple, Unnamed)})
		}
		if varies {
			run.SQL = shape()
		}
		steps = append(steps, run)
	}
	return append(steps, Step{SQL: "DEALLOCATE ALL; " + resetSettings, Protocol: Simple})
}
