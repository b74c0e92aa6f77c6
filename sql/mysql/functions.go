package mysql

import (
	"regexp"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
)

// placeholder matches a reference to an argument in a template.
var placeholder = regexp.MustCompile(`\$([a-z]?)([1-9*])`)

// placeholderCasts gives the cast that a letter in a placeholder stands for.
var placeholderCasts = map[string]string{
	"s": "::text",
	"i": "::int4",
	"b": "::int8",
	"n": "::numeric",
	"f": "::float8",
	"t": "::timestamp",
	"d": "::date",
	"j": "::jsonb",
}

// expand fills a template with lowered arguments. $1 to $9 stand for one argument, and $* for
// all of them, with commas. A letter after the $ converts the argument: c to a condition, and
// the others as in placeholderCasts. So "left($s1, $i2)" gives left(a::text, b::int4).
func (l *lowerer) expand(template string, args ...ast.ExprNode) string {
	return placeholder.ReplaceAllStringFunc(template, func(match string) string {
		letter := match[1 : len(match)-1]
		which := match[len(match)-1]
		chosen := args
		if which != '*' {
			chosen = args[which-'1':][:1]
		}
		return commas(mapped(chosen, func(arg ast.ExprNode) string {
			if letter == "c" {
				return l.condition(arg)
			}
			return l.value(arg) + placeholderCasts[letter]
		}))
	})
}

// functions maps "name/number of arguments" to a template for expand. The number * stands for one
// or more. Several keys with the same template share an entry, separated by spaces.
var functions, functionNames = indexTemplates(map[string]string{
	// Conditions and NULL.
	"if/3":       "CASE WHEN $c1 THEN $2 ELSE $3 END",
	"ifnull/2":   "coalesce($1, $2)",
	"coalesce/*": "coalesce($*)",
	"nullif/2":   "nullif($1, $2)",
	"isnull/1":   "($1 IS NULL)::int4",
	"greatest/*": "CASE WHEN num_nulls($*) = 0 THEN greatest($*) END",
	"least/*":    "CASE WHEN num_nulls($*) = 0 THEN least($*) END",
	"grouping/*": "grouping($*)",

	// Numbers.
	"ceil/1 ceiling/1": "ceil($1 + 0::numeric)::numeric",
	"floor/1":          "floor($1 + 0::numeric)::numeric",
	"round/1":          "round($1 + 0::numeric)::numeric",
	"sign/1":           "sign($1)::int4",
	"pow/2 power/2":    "power($f1, $f2)",
	"exp/1":            "exp($f1)",
	"sqrt/1":           "sqrt(mysql_nonnegative($f1))",
	"ln/1 log/1":       "ln(nullif(mysql_nonnegative($f1), 0))",
	"log/2":            "(ln(nullif(mysql_nonnegative($f2), 0)) / nullif(ln(nullif(mysql_nonnegative($f1), 0)), 0))",
	"log2/1":           "(ln(nullif(mysql_nonnegative($f1), 0)) / ln(2::float8))",
	"log10/1":          "log(nullif(mysql_nonnegative($f1), 0))",
	"atan/1":           "atan($f1)",
	"atan/2":           "atan2($f1, $f2)",
	"rand/0":           "random()",
	"bit_count/1":      "bit_count(int8send($b1))",
	"crc32/1":          "crc32(convert_to($s1, 'UTF8'))",

	// Strings. The TiDB parser calls INSERT() insert_func.
	"concat_ws/*":       "CASE WHEN $s1 IS NOT NULL THEN concat_ws($s*) END",
	"length/1":          "octet_length(mysql_bytes($1))",
	"octet_length/1":    "octet_length(mysql_bytes($1))",
	"char_length/1":     "length($s1)",
	"lower/1 lcase/1":   "mysql_case($s1, false)",
	"upper/1 ucase/1":   "mysql_case($s1, true)",
	"left/2":            "mysql_substring($s1, 1, $b2)",
	"right/2":           "right($s1, $i2 * ($i2 > 0)::int4)",
	"substring_index/3": "mysql_substring_index($s1, $s2, $b3)",
	"instr/2":           "strpos($s1, $s2)",
	"locate/3":          "mysql_locate($s1, $s2, $b3)",
	"lpad/3":            "lpad($s1, $i2, $s3)",
	"rpad/3":            "rpad($s1, $i2, $s3)",
	"ltrim/1":           "ltrim($s1)",
	"rtrim/1":           "rtrim($s1)",
	"trim/1":            "btrim($s1)",
	"trim/2":            "mysql_trim($s1, $s2, true, true)",
	"repeat/2":          "repeat($s1, $i2)",
	"space/1":           "repeat(' ', $i1)",
	"replace/3":         "replace($s1, $s2, $s3)",
	"reverse/1":         "reverse($s1)",
	"ascii/1":           "get_byte(mysql_bytes($1) || '\\x00'::bytea, 0)",
	"strcmp/2":          "(($s1 > $s2)::int4 - ($s1 < $s2)::int4)",
	"elt/*":             "(ARRAY[$s*])[nullif($i1, 0) + 1]",
	"field/*":           "coalesce(array_position((ARRAY[$*])[2:], $1) * ($1 IS NOT NULL)::int4, 0)",
	"find_in_set/2":     "(coalesce(array_position(string_to_array($s2, ','), $s1), 0) + 0 * length($s1 || $s2))",
	"hex/1":             "mysql_hex($1)",
	"unhex/1":           "decode($s1, 'hex')",
	"md5/1":             "md5(mysql_bytes($1))",
	"regexp_like/2":     "($s1 ~ mysql_pattern($s2))::int4",
	"regexp_substr/2":   "regexp_substr($s1, mysql_pattern($s2))",
	"bin/1":             "to_bin($b1)",
	"oct/1":             "to_oct($b1)",
	"insert_func/4": "CASE WHEN $i2 NOT BETWEEN 1 AND length($s1) THEN $s1 " +
		"ELSE overlay($s1 PLACING $s4 FROM $i2 FOR CASE WHEN $i3 < 0 THEN length($s1) ELSE $i3 END) END",
	"character_length/1":         "length($s1)",
	"locate/2 position/2":        "strpos($s2, $s1)",
	"substring/2 substr/2 mid/2": "mysql_substring($s1, $b2, 2147483647)",
	"substring/3 substr/3 mid/3": "mysql_substring($s1, $b2, $b3)",

	// Dates and times. The TiDB parser turns a literal such as DATE '2024-01-31' into a call of 'tidb`.(dateliteral.
	"curdate/0 current_date/0":     "statement_timestamp()::date",
	"now/0 current_timestamp/0":    "date_trunc('second', statement_timestamp()::timestamp)",
	"localtime/0 localtimestamp/0": "date_trunc('second', statement_timestamp()::timestamp)",
	"now/1 current_timestamp/1":    "date_bin(interval '1 second' / 10 ^ $i1, statement_timestamp()::timestamp, '2000-01-01')",
	"localtime/1 localtimestamp/1": "date_bin(interval '1 second' / 10 ^ $i1, statement_timestamp()::timestamp, '2000-01-01')",
	"curtime/0 current_time/0":     "date_trunc('second', statement_timestamp())::time",
	"utc_timestamp/0":              "date_trunc('second', statement_timestamp() AT TIME ZONE 'UTC')",
	"utc_date/0":                   "(statement_timestamp() AT TIME ZONE 'UTC')::date",
	"sysdate/0":                    "date_trunc('second', clock_timestamp()::timestamp)",
	"date/1 'tidb`.(dateliteral/1": "$d1",
	"time/1 'tidb`.(timeliteral/1": "$1::time",
	"timestamp/1":                  "$t1",
	"'tidb`.(timestampliteral/1":   "$t1",
	"year/1":                       "extract(year FROM $t1)::int4",
	"quarter/1":                    "extract(quarter FROM $t1)::int4",
	"month/1":                      "extract(month FROM $t1)::int4",
	"day/1 dayofmonth/1":           "extract(day FROM $t1)::int4",
	"dayofyear/1":                  "extract(doy FROM $t1)::int4",
	"dayofweek/1":                  "(extract(dow FROM $t1)::int4 + 1)",
	"weekday/1":                    "(extract(isodow FROM $t1)::int4 - 1)",
	"weekofyear/1":                 "extract(week FROM $t1)::int4",
	"hour/1":                       "extract(hour FROM $1::time)::int4",
	"minute/1":                     "extract(minute FROM $1::time)::int4",
	"second/1":                     "floor(extract(second FROM $1::time))::int4",
	"microsecond/1":                "(extract(microsecond FROM $1::time)::int4 % 1000000)",
	"dayname/1":                    "to_char($t1, 'FMDay')",
	"monthname/1":                  "to_char($t1, 'FMMonth')",
	"last_day/1":                   "(date_trunc('month', $t1) + interval '1 month -1 day')::date",
	"datediff/2":                   "($d1 - $d2)",
	"to_days/1":                    "($d1 - date '2000-01-01' + 730485)",
	"time_to_sec/1":                "trim_scale(extract(epoch FROM $1::time))",
	"unix_timestamp/0":             "floor(extract(epoch FROM statement_timestamp()))::int8",
	"unix_timestamp/1":             "trim_scale(extract(epoch FROM $1::timestamptz))",
	"from_unixtime/1":              "to_timestamp($f1)::timestamp",
	"from_unixtime/2":              "mysql_date_format(to_timestamp($f1)::timestamp, $s2)",
	"date_format/2":                "mysql_date_format($t1, $s2)",
	"str_to_date/2":                "to_timestamp($s1, mysql_date_template($s2))::timestamp",

	// JSON.
	"json_extract/2":  "($j1 #> mysql_json_path($s2))",
	"json_unquote/1":  "mysql_json_unquote($j1)",
	"json_object/0":   "'{}'::jsonb",
	"json_object/*":   "jsonb_build_object($*)",
	"json_array/0":    "'[]'::jsonb",
	"json_array/*":    "jsonb_build_array($*)",
	"json_contains/2": "($j1 @> $j2)::int4",

	// The session, and the rest.
	"database/0 schema/0":          "CASE current_schema() WHEN 'public' THEN current_database() ELSE current_schema() END::text",
	"uuid/0":                       "gen_random_uuid()::text",
	"connection_id/0":              "pg_backend_pid()",
	"last_insert_id/0":             "mysql_last_insert_id()",
	"last_insert_id/1":             "mysql_last_insert_id($b1)",
	"row_count/0":                  "mysql_row_count()",
	"sleep/1":                      "length(pg_sleep($f1)::text)",
	"user/0 current_user/0":        "current_user::text",
	"session_user/0 system_user/0": "session_user::text",
})

// indexTemplates gives each key its own entry, and collects the functions' names.
func indexTemplates(grouped map[string]string) (templates map[string]string, names map[string]bool) {
	templates = map[string]string{}
	names = map[string]bool{}
	for keys, template := range grouped {
		for key := range strings.FieldsSeq(keys) {
			name, _, _ := strings.Cut(key, "/")
			templates[key] = template
			names[name] = true
		}
	}
	return templates, names
}

// unsupportedFunction matches the MySQL functions that have no template. They are refused here, because
// PostgreSQL's function of the same name may mean something else. Any other unknown name goes to the
// binder, which knows txdb's own functions.
var unsupportedFunction = regexp.MustCompile(`^(` +
	`(json|regexp|st|aes|inet6?|is|uuid|utc|tidb|period|from|to|release|bin)_.*|` +
	`format|quote|encode|decode|conv|ord|char_func|sha[12]?|soundex|get_lock|get_format|found_rows|benchmark|charset|collation|` +
	`convert_tz|addtime|subtime|timediff|time_format|sec_to_time|makedate|maketime|make_set|export_set|week|yearweek|interval|` +
	`load_file|compress|uncompress|weight_string|nextval|lastval|setval|password|random_bytes|name_const)$`)
