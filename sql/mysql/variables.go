package mysql

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// DialectSetting names the setting that chooses the dialect.
const DialectSetting = "txdb.dialect"

// settingMapping ties one of MySQL's system variables to one of txdb's settings.
type settingMapping struct {
	setting string
	read    string              // SQL for the variable's value, with %s for the setting's text
	write   func(string) string // converts a value of the variable to one of the setting
}

const readBoolean = "%s::bool::int4"

var (
	isolationMapping = settingMapping{"default_transaction_isolation", "upper(replace(%s, ' ', '-'))", isolationLevel}
	readOnlyMapping  = settingMapping{"default_transaction_read_only", readBoolean, unchanged}
)

// mappedVariables has the system variables that stand for a setting.
var mappedVariables = map[string]settingMapping{
	"transaction_isolation":    isolationMapping,
	"tx_isolation":             isolationMapping,
	"transaction_read_only":    readOnlyMapping,
	"tx_read_only":             readOnlyMapping,
	"autocommit":               {"txdb.autocommit", readBoolean, unchanged},
	"innodb_lock_wait_timeout": {"lock_timeout", "extract(epoch FROM %s::interval)::int8", inSeconds},
	"max_execution_time":       {"statement_timeout", "(extract(epoch FROM %s::interval) * 1000)::int8", unchanged},
	"time_zone":                {"TimeZone", `regexp_replace(%s, '^<(.*)>.*', '\1')`, timeZone},
	"version":                  {"server_version", "%s || '-txdb'", unchanged},
}

func unchanged(text string) string { return text }

func inSeconds(text string) string { return text + "s" }

// isolationLevel turns READ-COMMITTED into read committed.
func isolationLevel(text string) string { return strings.ReplaceAll(strings.ToLower(text), "-", " ") }

var utcOffset = regexp.MustCompile(`^[+-]\d\d?:\d\d$`)

// timeZone turns an offset such as +02:00 into <+02:00>-02:00. PostgreSQL reads a bare offset
// by the POSIX rule, in which positive is west of Greenwich.
func timeZone(text string) string {
	if !utcOffset.MatchString(text) {
		return text
	}
	return "<" + text + ">" + ifElse(text[0] == '+', "-", "+") + text[1:]
}

// sqlMode is the only sql_mode that txdb has, which is MySQL's default.
const sqlMode = "ONLY_FULL_GROUP_BY,STRICT_TRANS_TABLES,NO_ZERO_IN_DATE,NO_ZERO_DATE,ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION"

// fixedVariables has the system variables that can be read, and set only to the value that they have.
var fixedVariables = map[string]any{
	"auto_increment_increment": 1,
	"auto_increment_offset":    1,
	"character_set_client":     "utf8mb4",
	"character_set_connection": "utf8mb4",
	"character_set_results":    "utf8mb4",
	"character_set_server":     "utf8mb4",
	"collation_connection":     "utf8mb4_bin",
	"collation_server":         "utf8mb4_bin",
	"default_storage_engine":   "InnoDB",
	"foreign_key_checks":       1,
	"innodb_deadlock_detect":   1,
	"lower_case_table_names":   1,
	"sql_mode":                 sqlMode,
	"sql_safe_updates":         0,
	"tidb_txn_mode":            "pessimistic",
	"unique_checks":            1,
	"version_comment":          "txdb",
}

// systemVariable lowers @@variable. A name that is not MySQL's is taken for one of txdb's settings.
func systemVariable(variable string, global bool) string {
	if value, ok := fixedVariables[variable]; ok {
		if text, ok := value.(string); ok {
			return literal(text) + "::text"
		}
		return fmt.Sprint(value)
	}
	m, ok := mappedVariables[variable]
	if !ok {
		m = settingMapping{setting: variable, read: "%s"}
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
		refuseIf(v.IsGlobal, "SET GLOBAL")
		switch variable := strings.ToLower(v.Name); {
		case v.Name == ast.SetNames || v.Name == ast.SetCharset:
			charset, _ := constant(v.Value).(string)
			refuseIf(charset != "" && !strings.HasPrefix(strings.ToLower(charset), "utf8"), "the client character set "+charset)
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

// setSystem lowers the assignment of a system variable. The result is empty for a fixed variable.
func (l *lowerer) setSystem(variable string, e ast.ExprNode) []Setting {
	_, reset := e.(*ast.DefaultExpr)
	var text string
	if !reset {
		text = l.settingText(e)
	}
	if _, ok := fixedVariables[variable]; ok {
		refuseIf(!reset && !keepsFixedValue(variable, text), fmt.Sprintf("%s = '%s'", variable, text))
		return nil
	}
	m, ok := mappedVariables[variable]
	if !ok {
		prefix, _, hasPrefix := strings.Cut(variable, "_")
		refuseIf(hasPrefix && oneOf(prefix, "tidb", "innodb", "sql"), "the variable "+variable)
		m = settingMapping{setting: variable, write: unchanged}
	}
	if variable == "time_zone" && oneOf(text, "system") {
		reset = true
	}
	return []Setting{{Name: m.setting, Value: m.write(text), Reset: reset}}
}

// keepsFixedValue reports whether setting a fixed variable to text would change nothing.
func keepsFixedValue(variable, text string) bool {
	switch {
	case variable == "sql_mode":
		return isStrictMode(text)
	case oneOf(text, "on"):
		text = "1"
	case oneOf(text, "off"):
		text = "0"
	}
	return oneOf(text, fmt.Sprint(fixedVariables[variable]))
}

// isStrictMode reports whether a sql_mode asks only for what txdb does anyway.
func isStrictMode(modes string) bool {
	strict := false
	for mode := range strings.SplitSeq(strings.ToUpper(modes), ",") {
		if oneOf(mode, "STRICT_TRANS_TABLES", "STRICT_ALL_TABLES", "TRADITIONAL") {
			strict = true
		} else if !strings.Contains(","+sqlMode+",", ","+mode+",") {
			return false
		}
	}
	return strict
}

// settingText returns the value for a system variable: a word, a literal or a user variable.
func (l *lowerer) settingText(e ast.ExprNode) string {
	switch n := e.(type) {
	case *ast.ColumnNameExpr: // a bare word
		return n.Name.Name.O
	case *ast.VariableExpr:
		if !n.IsSystem && n.Value == nil {
			return l.env.Variable(strings.ToLower(n.Name)).Text
		}
	}
	refuseIf(constant(e) == nil, "an expression as the value of a system variable")
	return fmt.Sprint(constant(e))
}

// use lowers USE, which makes one schema the search path.
func (l *lowerer) use(database string) *Lowered {
	schema := l.schema(database)
	if l.env.Catalog().FindSchema(schema) == 0 {
		fail(pgerr.InvalidCatalogName, `database "%s" does not exist`, database)
	}
	return &Lowered{Action: Steps, Tag: "USE", Settings: []Setting{{Name: "search_path", Value: exactIdent(schema)}}}
}

// variable lowers @@name, @name := value or @name. A user variable is read now, and becomes a literal.
func (l *lowerer) variable(n *ast.VariableExpr) string {
	variable := strings.ToLower(n.Name)
	switch {
	case n.IsSystem:
		return systemVariable(variable, n.IsGlobal)
	case n.Value != nil:
		l.assignedVariables[variable] = true
		l.volatile = true
		return l.assign(variable, n.Value)
	}
	l.readVariables[variable] = true
	switch v := l.env.Variable(variable); {
	case v.Type == nil:
		return "NULL"
	case v.Type.Category == types.Text.Category:
		return literal(v.Text)
	default:
		return literal(v.Text) + "::" + l.env.Catalog().TypeName(v.Type, -1)
	}
}

// assign lowers the assignment of a user variable to a call that makes it when it runs.
func (l *lowerer) assign(variable string, e ast.ExprNode) string {
	sql := l.value(e)
	if sql == "NULL" || strings.HasSuffix(sql, "'") || parameterName.MatchString(sql) { // untyped
		sql += "::text"
	}
	return "mysql_assign(" + literal(variable) + ", " + sql + ")"
}
