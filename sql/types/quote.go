package types

import (
	"regexp"
	"slices"
	"strings"
)

// QuoteIdent quotes an identifier unless SQL would read it back unchanged.
func QuoteIdent(name string) string {
	plain := name != "" && (name[0] < '0' || name[0] > '9') && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz_0123456789") == ""
	if _, reserved := slices.BinarySearch(reservedWords, name); plain && !reserved {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// QuoteLiteral returns a string literal that reads as s under either setting
// of standard_conforming_strings.
func QuoteLiteral(s string) string {
	quoted := "'" + strings.ReplaceAll(s, "'", "''") + "'"
	if strings.Contains(s, `\`) {
		return "E" + strings.ReplaceAll(quoted, `\`, `\\`)
	}
	return quoted
}

// reservedWords are the key words that some place in the grammar does not take
// as a name, in order.
var reservedWords = strings.Fields(`
	all analyse analyze and any array as asc asymmetric authorization between bigint binary bit boolean both case
	cast char character check coalesce collate collation column concurrently constraint create cross
	current_catalog current_date current_role current_schema current_time current_timestamp current_user dec
	decimal default deferrable desc distinct do else end except exists extract false fetch float for foreign
	freeze from full grant greatest group grouping having ilike in initially inner inout int integer intersect
	interval into is isnull join json json_array json_arrayagg json_exists json_object json_objectagg json_query
	json_scalar json_serialize json_table json_value lateral leading least left like limit localtime
	localtimestamp merge_action national natural nchar none normalize not notnull null nullif numeric offset on
	only or order out outer overlaps overlay placing position precision primary real references returning right
	row select session_user setof similar smallint some substring symmetric system_user table tablesample then
	time timestamp to trailing treat trim true union unique user using values varchar variadic verbose when where
	window with xmlattributes xmlconcat xmlelement xmlexists xmlforest xmlnamespaces xmlparse xmlpi xmlroot
	xmlserialize xmltable
`)

var leadingIdentifier = regexp.MustCompile(`^\s*(?:"((?:[^"]|"")*)"|([^\s,"][^\s,]*))\s*(,|$)`)

// SplitIdentifiers reads a list such as `"$user", public`.
func SplitIdentifiers(list string) (names []string, ok bool) {
	for more := strings.TrimSpace(list) != ""; more; {
		parts := leadingIdentifier.FindStringSubmatch(list)
		if parts == nil {
			return nil, false
		}
		if name := strings.ReplaceAll(parts[1], `""`, `"`) + strings.ToLower(parts[2]); name != "" {
			names = append(names, name)
		}
		list = list[len(parts[0]):]
		more = parts[3] != ""
	}
	return names, true
}
