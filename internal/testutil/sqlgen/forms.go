package sqlgen

import "regexp"

// forms holds immutable expressions that never fail, by their type. In one, {x}
// stands for another of type x. Each type is named by the column that has it in
// the table of definedColumns.
var forms = map[string][]string{
	"i": {
		"{i} + {i}", "{i} - {i}", "- {i}", "{i} * 2", "{i} % 3", "@ {i}", "{i} OPERATOR(pg_catalog.+) 1", "{i} & 6", "{a}[1]", "{a}[{i}]",
		"{i} # 1", "cardinality({a})", "length({t})", "position({t} IN {t})", "{b}::int", "CAST({n} AS int)",
		"EXTRACT(day FROM {d})::int", "{d} - {d}", "CASE {i} WHEN 1 THEN {i} WHEN {i} THEN 0 END", "array_position({a}, {i})",
		"EXTRACT(hour FROM {d}::timestamp AT TIME ZONE 'UTC' AT TIME ZONE INTERVAL '2' HOUR)::int", "num_nulls(VARIADIC {a})",
	},
	"n": {"{n} + {i}", "{n} * -1.5", "round({n}, 1)", "{n}::numeric(9, 1)", "{i} / 2.0", "abs({n})", "{n} - '0.25'"},
	"t": {
		"{t} || {t}", "{t} || {i}", "{n} || {t}", "{t} || {b}", "{i}::text", "{b}::text", `{t} COLLATE "C"`, "upper({t})",
		"{t}::varchar(2)::text", "{t}::char(2)::text", "{t}::pg_catalog.bpchar::text", "SUBSTRING({t} FROM {i} FOR 2)",
		"SUBSTRING({t} FOR 1)",
		"TRIM(LEADING 'a' FROM {t})", "TRIM({t})", "OVERLAY({t} PLACING {t} FROM 2)", `"left"({t}, {i})`, "quote_nullable({i})",
		"{j} ->> 'k'", "{j} #>> '{k}'", "(string_to_array({t}, 'b'))[1]",
		`(ARRAY[{t}, {t}] COLLATE "C")[2]`, "NORMALIZE({t}, NFD)", "jsonb_typeof({j})",
	},
	"b": {
		"{i} = {i}", "{i} < {n}", "{t} >= {t}", "{b} = {b}", "{d} > '2024-02-25'", "{i} > '1'", "NOT {b}", "{b} AND {b}",
		"{b} OR {b} OR {b}",
		"{i} IS NULL", "{b} IS NOT NULL", "{b} IS NOT TRUE", "{b} IS UNKNOWN", "{i} IS DISTINCT FROM {i}", "{b} IS NOT DISTINCT FROM {b}",
		"{i} IN (1, 2, {i})", "{t} NOT IN ('a', 'b')", "{i} BETWEEN {i} AND {i}", "{b} NOT BETWEEN SYMMETRIC {b} AND {b}",
		"{i} = ANY ({a})", "{i} <> ALL ({a})", "{t} LIKE 'a%'", "{t} NOT ILIKE 'A!_' ESCAPE '!'", "{t} SIMILAR TO '(a|b)%'", "{t} ~ 'b$'",
		"{t} LIKE ANY (ARRAY['a%', '_'])", "{t} IS JSON", "{t} IS NOT JSON SCALAR", "{t} IS NFC NORMALIZED", "{a} @> {a}", "{j} ? 'k'",
		"({i}, {t}) < ({i}, {t})", "({i}, {b}) = ({i}, {b})", "ROW({i}, {t}) IS NULL", "({i}, {i}) IS DISTINCT FROM ({i}, 1)",
		"({d}::timestamp, INTERVAL '2' DAY) OVERLAPS ({d}::timestamp, {d}::timestamp)",
	},
	"a": {"ARRAY[{i}, {i}]", "{a} || {i}", "{a} || {a}", "{a}[:2]", "{a}[{i}:]", "array_remove({a}, {i})", "{a}::bigint[]::int[]"},
	"j": {
		"{j}['k']", "{j}[{i}]", "{j} -> 'k'", "JSON_OBJECT('k' : {i}, 't' VALUE {t} ABSENT ON NULL RETURNING jsonb)",
		"JSON_ARRAY({b}, {n} NULL ON NULL RETURNING jsonb)", "jsonb_strip_nulls({j})",
	},
	"d": {"{d} + {i}", "{d} - 1", "({d} + INTERVAL '1' DAY)::date", "({d} + make_interval(days => {i}))::date"},
}

// anyTypeForms work on every type, which {_} stands for.
var anyTypeForms = []string{
	"COALESCE({_}, {_})", "GREATEST({_}, {_})", "LEAST({_}, {_})", "NULLIF({_}, {_})", "CASE WHEN {b} THEN {_} ELSE {_} END",
}

var formLiterals = map[string][]string{
	"i": {"0", "1", "2", "-1", "3", "NULL::int"},
	"n": {"1.5", "-0.25", "2.00", "NULL::numeric"},
	"t": {"'a'::text", "'ab'::text", "text 'B'", "'it''s'::text", "'[1]'::text", "'7'::text", "''::text", "NULL::text"},
	"b": {"true", "false", "'t'::boolean", "NULL::boolean"},
	"a": {"'{1,2}'::int[]", "ARRAY[3]", "ARRAY[]::int[]", "ARRAY[2, NULL, 1]", "NULL::int[]"},
	"j": {`'{"k": 1}'::jsonb`, `jsonb '{"k": {"k": "a"}}'`, "'[1, null]'::jsonb", "NULL::jsonb"},
	"d": {"DATE '2024-02-24'", "'2024-02-28'::date", "NULL::date"},
}

var formHole = regexp.MustCompile(`\{[intbajd_]\}`)

// leaves says what an expression is made from.
type leaves int

const (
	onlyLiterals leaves = iota
	mixedLeaves
	onlyColumns
)

// form returns a bracketed expression of a type, over the columns of definedColumns.
func (g *Generator) form(of string, depth int, from leaves) string {
	var template string
	switch {
	case depth == 0 && (from == onlyColumns || from == mixedLeaves && !g.oneIn(4)):
		return of
	case depth == 0:
		return "(" + pick(g, formLiterals[of]...) + ")"
	case g.oneIn(4):
		template = pick(g, anyTypeForms...)
	default:
		template = pick(g, forms[of]...)
	}
	return "(" + formHole.ReplaceAllStringFunc(template, func(hole string) string {
		inner := hole[1:2]
		if inner == "_" {
			inner = of
		}
		return g.form(inner, max(0, depth-1-g.IntN(2)), from)
	}) + ")"
}
