package parser

import (
	"cmp"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// FeatureName names a statement, an expression or an entry of FROM by the keywords that a user writes for it.
func FeatureName(node *pg.Node) string {
	switch n := node.Node.(type) {
	case *pg.Node_DefineStmt:
		return "CREATE " + ObjectKind(n.DefineStmt.Kind)
	case *pg.Node_CreateFunctionStmt:
		if n.CreateFunctionStmt.IsProcedure {
			return "CREATE PROCEDURE"
		}
	case *pg.Node_CreateTrigStmt:
		if n.CreateTrigStmt.Isconstraint {
			return "CREATE CONSTRAINT TRIGGER"
		}
	case *pg.Node_AlterFunctionStmt:
		return "ALTER " + ObjectKind(n.AlterFunctionStmt.Objtype)
	case *pg.Node_AlterObjectDependsStmt:
		return "ALTER " + ObjectKind(n.AlterObjectDependsStmt.ObjectType) + " ... DEPENDS ON EXTENSION"
	case *pg.Node_AlterTableMoveAllStmt:
		return "ALTER " + ObjectKind(n.AlterTableMoveAllStmt.Objtype) + " ALL IN TABLESPACE"
	case *pg.Node_XmlExpr:
		if n.XmlExpr.Op == pg.XmlExprOp_IS_DOCUMENT {
			return "IS DOCUMENT"
		}
		return enumWords(n.XmlExpr.Op.String(), "IS_")
	}
	message := node.ProtoReflect()
	field := message.WhichOneof(message.Descriptor().Oneofs().Get(0))
	name := strings.TrimSuffix(string(field.Name()), "_stmt")
	return cmp.Or(featureNames[name], strings.ToUpper(strings.ReplaceAll(name, "_", " ")))
}

// featureNames holds the kinds of node whose own names are not their keywords.
var featureNames = map[string]string{
	"alter_database":            "ALTER DATABASE with options",
	"alter_event_trig":          "ALTER EVENT TRIGGER",
	"alter_extension_contents":  "ALTER EXTENSION",
	"alter_fdw":                 "ALTER FOREIGN DATA WRAPPER",
	"alter_foreign_server":      "ALTER SERVER",
	"alter_op_family":           "ALTER OPERATOR FAMILY",
	"alter_stats":               "ALTER STATISTICS",
	"alter_table_space_options": "ALTER TABLESPACE",
	"alter_tsconfiguration":     "ALTER TEXT SEARCH CONFIGURATION",
	"alter_tsdictionary":        "ALTER TEXT SEARCH DICTIONARY",
	"alter_type":                "ALTER TYPE ... SET",
	"composite_type":            "CREATE TYPE ... AS (...)",
	"create_am":                 "CREATE ACCESS METHOD",
	"create_event_trig":         "CREATE EVENT TRIGGER",
	"create_fdw":                "CREATE FOREIGN DATA WRAPPER",
	"create_foreign_server":     "CREATE SERVER",
	"create_op_class":           "CREATE OPERATOR CLASS",
	"create_op_family":          "CREATE OPERATOR FAMILY",
	"create_plang":              "CREATE LANGUAGE",
	"create_stats":              "CREATE STATISTICS",
	"create_table_space":        "CREATE TABLESPACE",
	"create_trig":               "CREATE TRIGGER",
	"current_of_expr":           "WHERE CURRENT OF",
	"drop_table_space":          "DROP TABLESPACE",
	"multi_assign_ref":          "SET (...) = ...",
	"named_arg_expr":            "an argument written name => value",
	"range_table_func":          "XMLTABLE",
	"range_table_sample":        "TABLESAMPLE",
	"refresh_mat_view":          "REFRESH MATERIALIZED VIEW",
	"rule":                      "CREATE RULE",
	"sec_label":                 "SECURITY LABEL",
	"xml_serialize":             "XMLSERIALIZE",
}

// ObjectKind returns the keywords for a kind of object, as they follow DROP or COMMENT ON.
func ObjectKind(kind pg.ObjectType) string {
	return cmp.Or(objectKinds[kind], enumWords(kind.String(), "OBJECT_"))
}

var objectKinds = map[pg.ObjectType]string{
	pg.ObjectType_OBJECT_DOMCONSTRAINT:   "CONSTRAINT ... ON DOMAIN",
	pg.ObjectType_OBJECT_FDW:             "FOREIGN DATA WRAPPER",
	pg.ObjectType_OBJECT_FOREIGN_SERVER:  "SERVER",
	pg.ObjectType_OBJECT_LARGEOBJECT:     "LARGE OBJECT",
	pg.ObjectType_OBJECT_MATVIEW:         "MATERIALIZED VIEW",
	pg.ObjectType_OBJECT_OPCLASS:         "OPERATOR CLASS",
	pg.ObjectType_OBJECT_OPFAMILY:        "OPERATOR FAMILY",
	pg.ObjectType_OBJECT_PARAMETER_ACL:   "PARAMETER",
	pg.ObjectType_OBJECT_STATISTIC_EXT:   "STATISTICS",
	pg.ObjectType_OBJECT_TABCONSTRAINT:   "CONSTRAINT",
	pg.ObjectType_OBJECT_TSCONFIGURATION: "TEXT SEARCH CONFIGURATION",
	pg.ObjectType_OBJECT_TSDICTIONARY:    "TEXT SEARCH DICTIONARY",
	pg.ObjectType_OBJECT_TSPARSER:        "TEXT SEARCH PARSER",
	pg.ObjectType_OBJECT_TSTEMPLATE:      "TEXT SEARCH TEMPLATE",
}

// ActionName returns the keywords of a subcommand of ALTER TABLE.
func ActionName(n *pg.AlterTableCmd) string {
	if n.Subtype == pg.AlterTableType_AT_ColumnDefault && n.Def == nil {
		return "ALTER COLUMN ... DROP DEFAULT"
	}
	return actionNames[n.Subtype]
}

// actionNames has every subcommand that the grammar makes.
var actionNames = map[pg.AlterTableType]string{
	pg.AlterTableType_AT_AddColumn:                 "ADD COLUMN",
	pg.AlterTableType_AT_AddConstraint:             "ADD CONSTRAINT",
	pg.AlterTableType_AT_AddIdentity:               "ALTER COLUMN ... ADD GENERATED",
	pg.AlterTableType_AT_AddInherit:                "INHERIT",
	pg.AlterTableType_AT_AddOf:                     "OF",
	pg.AlterTableType_AT_AlterColumnGenericOptions: "ALTER COLUMN ... OPTIONS",
	pg.AlterTableType_AT_AlterColumnType:           "ALTER COLUMN ... TYPE",
	pg.AlterTableType_AT_AlterConstraint:           "ALTER CONSTRAINT",
	pg.AlterTableType_AT_AttachPartition:           "ATTACH PARTITION",
	pg.AlterTableType_AT_ChangeOwner:               "OWNER TO",
	pg.AlterTableType_AT_ClusterOn:                 "CLUSTER ON",
	pg.AlterTableType_AT_ColumnDefault:             "ALTER COLUMN ... SET DEFAULT",
	pg.AlterTableType_AT_DetachPartition:           "DETACH PARTITION",
	pg.AlterTableType_AT_DetachPartitionFinalize:   "DETACH PARTITION ... FINALIZE",
	pg.AlterTableType_AT_DisableRowSecurity:        "DISABLE ROW LEVEL SECURITY",
	pg.AlterTableType_AT_DisableRule:               "DISABLE RULE",
	pg.AlterTableType_AT_DisableTrig:               "DISABLE TRIGGER",
	pg.AlterTableType_AT_DisableTrigAll:            "DISABLE TRIGGER ALL",
	pg.AlterTableType_AT_DisableTrigUser:           "DISABLE TRIGGER USER",
	pg.AlterTableType_AT_DropCluster:               "SET WITHOUT CLUSTER",
	pg.AlterTableType_AT_DropColumn:                "DROP COLUMN",
	pg.AlterTableType_AT_DropConstraint:            "DROP CONSTRAINT",
	pg.AlterTableType_AT_DropExpression:            "ALTER COLUMN ... DROP EXPRESSION",
	pg.AlterTableType_AT_DropIdentity:              "ALTER COLUMN ... DROP IDENTITY",
	pg.AlterTableType_AT_DropInherit:               "NO INHERIT",
	pg.AlterTableType_AT_DropNotNull:               "ALTER COLUMN ... DROP NOT NULL",
	pg.AlterTableType_AT_DropOf:                    "NOT OF",
	pg.AlterTableType_AT_DropOids:                  "SET WITHOUT OIDS",
	pg.AlterTableType_AT_EnableAlwaysRule:          "ENABLE ALWAYS RULE",
	pg.AlterTableType_AT_EnableAlwaysTrig:          "ENABLE ALWAYS TRIGGER",
	pg.AlterTableType_AT_EnableReplicaRule:         "ENABLE REPLICA RULE",
	pg.AlterTableType_AT_EnableReplicaTrig:         "ENABLE REPLICA TRIGGER",
	pg.AlterTableType_AT_EnableRowSecurity:         "ENABLE ROW LEVEL SECURITY",
	pg.AlterTableType_AT_EnableRule:                "ENABLE RULE",
	pg.AlterTableType_AT_EnableTrig:                "ENABLE TRIGGER",
	pg.AlterTableType_AT_EnableTrigAll:             "ENABLE TRIGGER ALL",
	pg.AlterTableType_AT_EnableTrigUser:            "ENABLE TRIGGER USER",
	pg.AlterTableType_AT_ForceRowSecurity:          "FORCE ROW LEVEL SECURITY",
	pg.AlterTableType_AT_GenericOptions:            "OPTIONS",
	pg.AlterTableType_AT_NoForceRowSecurity:        "NO FORCE ROW LEVEL SECURITY",
	pg.AlterTableType_AT_ReplicaIdentity:           "REPLICA IDENTITY",
	pg.AlterTableType_AT_ResetOptions:              "ALTER COLUMN ... RESET (...)",
	pg.AlterTableType_AT_ResetRelOptions:           "RESET (...)",
	pg.AlterTableType_AT_SetAccessMethod:           "SET ACCESS METHOD",
	pg.AlterTableType_AT_SetCompression:            "ALTER COLUMN ... SET COMPRESSION",
	pg.AlterTableType_AT_SetExpression:             "ALTER COLUMN ... SET EXPRESSION",
	pg.AlterTableType_AT_SetIdentity:               "ALTER COLUMN ... SET GENERATED",
	pg.AlterTableType_AT_SetLogged:                 "SET LOGGED",
	pg.AlterTableType_AT_SetNotNull:                "ALTER COLUMN ... SET NOT NULL",
	pg.AlterTableType_AT_SetOptions:                "ALTER COLUMN ... SET (...)",
	pg.AlterTableType_AT_SetRelOptions:             "SET (...)",
	pg.AlterTableType_AT_SetStatistics:             "ALTER COLUMN ... SET STATISTICS",
	pg.AlterTableType_AT_SetStorage:                "ALTER COLUMN ... SET STORAGE",
	pg.AlterTableType_AT_SetTableSpace:             "SET TABLESPACE",
	pg.AlterTableType_AT_SetUnLogged:               "SET UNLOGGED",
	pg.AlterTableType_AT_ValidateConstraint:        "VALIDATE CONSTRAINT",
}
