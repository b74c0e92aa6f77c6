package mysql

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/txdb/txdb/sql/pgerr"
)

// DialectSetting names the setting that chooses the dialect.
const DialectSetting = "txdb.dialect"

// mapping ties one of MySQL's system variables to a setting.
type mapping struct {
	setting string
	read    string // SQL, with %s for the setting's text
	write   func(string) string
}

func unchanged(text string) string { return text }

var (
	isolation = mapping{"default_transaction_isolation", "upper(replace(%s, ' ', '-'))", func(text string) string {
		return strings.ReplaceAll(strings.ToLower(text), "-", " ")
	}}
	readOnly = mapping{"default_transaction_read_only", "%s::bool::int4", unchanged}
)

var mappings = map[string]mapping{
	"transaction_isolation":    isolation,
	"tx_isolation":             isolation,
	"transaction_read_only":    readOnly,
	"tx_read_only":             readOnly,
	"autocommit":               {"txdb.autocommit", "%s::bool::int4", unchanged},
	"innodb_lock_wait_timeout": {"lock_timeout", "extract(epoch FROM %s::interval)::int8", func(text string) string { return text + "s" }},
	"max_execution_time":       {"statement_timeout", "(extract(epoch FROM %s::interval) * 1000)::int8", unchanged},
	"time_zone":                {"TimeZone", `regexp_replace(%s, '^<(.*)>.*', '\1')`, timeZone},
	"version":                  {"server_version", "%s || '-txdb'", unchanged},
}

var utcOffset = regexp.MustCompile(`^[+-]\d\d?:\d\d$`)

// timeZone respells an offset, as PostgreSQL counts a bare one westwards.
func timeZone(text string) string {
	if !utcOffset.MatchString(text) {
		return text
	}
	return "<" + text + ">" + cmp.Or(when(text[0] == '+', "-"), "+") + text[1:]
}

// fixed has the variables that can be read, and set only to the value they have.
var fixed = map[string]any{
	"auto_increment_increment": 1, "auto_increment_offset": 1, "foreign_key_checks": 1, "unique_checks": 1, "sql_safe_updates": 0,
	"innodb_deadlock_detect": 1, "lower_case_table_names": 1, "tidb_txn_mode": "pessimistic", "version_comment": "txdb",
	"default_storage_engine": "InnoDB", "character_set_client": "utf8mb4", "character_set_connection": "utf8mb4",
	"character_set_results": "utf8mb4", "character_set_server": "utf8mb4", "collation_connection": "utf8mb4_bin",
	"collation_server": "utf8mb4_bin",
	"sql_mode":         "ONLY_FULL_GROUP_BY,STRICT_TRANS_TABLES,NO_ZERO_IN_DATE,NO_ZERO_DATE,ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION",
}

func systemVariable(variable string, global bool) string {
	if value, ok := fixed[variable]; ok {
		if text, ok := value.(string); ok {
			return literal(text) + "::text"
		}
		return fmt.Sprint(value)
	}
	m, ok := mappings[variable]
	if !ok {
		m = mapping{setting: variable, read: "%s"}
	}
	text := "current_setting(" + literal(m.setting) + ")"
	if global {
		text = "mysql_global_setting(" + literal(m.setting) + ")"
	}
	return "(" + fmt.Sprintf(m.read, text) + ")"
}

func (l *lowerer) set(n *ast.SetStmt) *Lowered {
	out := &Lowered{Action: Steps, Tag: "SET"}
	var assignments []string
	for _, v := range n.Variables {
		refuse(v.IsGlobal, "SET GLOBAL")
		switch variable := strings.ToLower(v.Name); {
		case v.Name == ast.SetNames || v.Name == ast.SetCharset:
			charset, _ := constant(v.Value).(string)
			refuse(charset != "" && !strings.HasPrefix(strings.ToLower(charset), "utf8"), "the client character set "+charset)
			if v.ExtendValue != nil {
				checkCollation(v.ExtendValue.GetString())
			}
		case !v.IsSystem:
			assignments = append(assignments, l.assign(variable, v.Value))
		default:
			out.Settings = append(out.Settings, l.setSystem(variable, v.Value)...)
		}
	}
	if len(assignments) > 0 {
		out.Steps = []string{"SELECT " + commas(assignments)}
	}
	return out
}

func (l *lowerer) setSystem(variable string, e ast.ExprNode) []Setting {
	_, reset := e.(*ast.DefaultExpr)
	var text string
	if !reset {
		text = l.settingText(e)
	}
	if value, ok := fixed[variable]; ok {
		same := oneOf(cmp.Or(map[string]string{"on": "1", "off": "0"}[strings.ToLower(text)], text), fmt.Sprint(value))
		refuse(!reset && !same && (variable != "sql_mode" || !isStrictMode(text)), fmt.Sprintf("%s = '%s'", variable, text))
		return nil
	}
	m, ok := mappings[variable]
	if !ok {
		refuse(strings.HasPrefix(variable, "tidb_") || strings.HasPrefix(variable, "innodb_") || strings.HasPrefix(variable, "sql_"), "the variable "+variable)
		m = mapping{setting: variable, write: unchanged}
	}
	return []Setting{{Name: m.setting, Value: m.write(text), Reset: reset || variable == "time_zone" && oneOf(text, "system")}}
}

// isStrictMode reports whether a sql_mode asks only for what txdb does anyway.
func isStrictMode(modes string) bool {
	strict := false
	for mode := range strings.SplitSeq(strings.ToUpper(modes), ",") {
		if oneOf(mode, "STRICT_TRANS_TABLES", "STRICT_ALL_TABLES", "TRADITIONAL") {
			strict = true
		} else if !strings.Contains(","+fixed["sql_mode"].(string)+",", ","+mode+",") {
			return false
		}
	}
	return strict
}

func (l *lowerer) settingText(e ast.ExprNode) string {
	switch n := e.(type) {
	case *ast.ColumnNameExpr: // a bare word
		return n.Name.Name.O
	case *ast.VariableExpr:
		if !n.IsSystem && n.Value == nil {
			return l.env.Variable(strings.ToLower(n.Name)).Text
		}
	}
	refuse(constant(e) == nil, "an expression as the value of a system variable")
	return fmt.Sprint(constant(e))
}

func (l *lowerer) use(database string) *Lowered {
	schema := l.schema(database)
	if l.env.Catalog().FindSchema(schema) == 0 {
		fail(pgerr.InvalidCatalogName, `database "%s" does not exist`, database)
	}
	return &Lowered{Action: Steps, Tag: "USE", Settings: []Setting{{Name: "search_path", Value: quoted(schema)}}}
}
