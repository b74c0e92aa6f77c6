package settings

import (
	"slices"
	"strings"
	"time"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// ServerVersion is the version of PostgreSQL whose grammar and catalogs txdb has.
const ServerVersion = "17.7"

// The isolation levels, as settings spell them.
const (
	ReadUncommitted = "read uncommitted"
	ReadCommitted   = "read committed"
	RepeatableRead  = "repeatable read"
	Snapshot        = "snapshot"
	Serializable    = "serializable"
)

var levels = oneOf(Serializable, Snapshot, RepeatableRead, ReadCommitted, ReadUncommitted)

// The modes of the current transaction. The session keeps their values.
var (
	TransactionIsolation = &Setting{
		Name: "transaction_isolation", Default: ReadCommitted, Kind: levels,
		Description: "Isolation level of the current transaction.",
	}
	TransactionReadOnly = &Setting{
		Name: "transaction_read_only", Default: "off", Kind: boolean,
		Description: "Whether the current transaction refuses writes.",
	}
	TransactionDeferrable = &Setting{
		Name: "transaction_deferrable", Default: "off", Kind: boolean,
		Description: "Whether the current transaction, if serializable and read-only, waits for a safe snapshot.",
	}
)

// The values of txdb.repeatable_read.
const (
	BySSI      = "ssi"
	BySnapshot = "snapshot"
	ByLocking  = "locking"
)

// All lists the built-in settings by name.
var All = sortedByName(slices.Concat(
	transactionSettings, timeoutSettings, languageSettings, plannerSettings, serverSettings, limitSettings,
	tcpSettings, connectionSettings, textSearchSettings, replicationSettings, inertSettings()))

func sortedByName(list []*Setting) []*Setting {
	slices.SortFunc(list, func(a, b *Setting) int { return strings.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)) })
	return list
}

var transactionSettings = []*Setting{
	TransactionIsolation, TransactionReadOnly, TransactionDeferrable,
	{
		Name: "txdb.repeatable_read", Default: BySSI, Kind: oneOf(BySSI, BySnapshot, ByLocking),
		Description: "How REPEATABLE READ works: one snapshot with SSI over the rows read, one snapshot alone, or shared row locks.",
		apply: func(v *Values, x *value) error {
			v.RepeatableRead = x.text
			return nil
		},
	},
	{
		Name: "default_transaction_isolation", Default: ReadCommitted, Kind: levels,
		Description: "Isolation level of new transactions.",
		apply: func(v *Values, x *value) error {
			v.Isolation = x.text
			return nil
		},
	},
	{
		Name: "default_transaction_read_only", Default: "off", Kind: boolean, Reported: true,
		Description: "Whether new transactions are read-only.",
		apply:       flag("on", func(v *Values) *bool { return &v.ReadOnly }),
	},
	{
		Name: "default_transaction_deferrable", Default: "off", Kind: boolean,
		Description: "Whether new transactions are deferrable.",
		apply:       flag("on", func(v *Values) *bool { return &v.Deferrable }),
	},
	{
		Name: "txdb.read_uncommitted", Default: "committed", Kind: oneOf("committed", "dirty"),
		Description: "Whether READ UNCOMMITTED sees uncommitted writes.",
		apply:       flag("dirty", func(v *Values) *bool { return &v.DirtyReads }),
	},
	{
		Name: "txdb.read_committed", Default: "snapshot", Kind: oneOf("snapshot", "cursor_stability"),
		Description: "Whether a cursor at READ COMMITTED locks its current row.",
		apply:       flag("cursor_stability", func(v *Values) *bool { return &v.CursorStability }),
	},
	bySuperuser(&Setting{
		Name: "txdb.fixed_time", Kind: text,
		Description: "What now() and statement_timestamp() return, in the form of RFC 3339. Empty means the real time.",
		apply:       applyFixedTime,
	}),
	bySuperuser(&Setting{
		Name: "txdb.random_seed", Kind: text,
		Description: "Makes random(), gen_random_uuid() and their like repeatable. Empty means that they are not.",
		apply: func(v *Values, x *value) error {
			v.RandomSeed = x.text
			return nil
		},
	}),
	{
		Name: "txdb.serializable", Default: "ssi", Kind: oneOf("ssi", "locking"), Scope: ServerStart,
		Description: "How SERIALIZABLE is enforced: by snapshots and read marks, or by two-phase locking.",
		apply:       flag("locking", func(v *Values) *bool { return &v.LockingSerializable }),
	},
}

func applyFixedTime(v *Values, x *value) (err error) {
	v.FixedTime = time.Time{}
	if x.text == "" {
		return nil
	}
	v.FixedTime, err = time.Parse(time.RFC3339, x.text)
	if err != nil {
		return invalidValue("txdb.fixed_time", x.text)
	}
	return nil
}

var timeoutSettings = []*Setting{
	timeout("statement_timeout", "Longest time for one statement.",
		func(v *Values) *time.Duration { return &v.StatementTimeout }),
	timeout("lock_timeout", "Longest wait for one lock.",
		func(v *Values) *time.Duration { return &v.LockTimeout }),
	bySuperuser(timeout("deadlock_timeout", "Wait before looking for a deadlock.",
		func(v *Values) *time.Duration { return &v.DeadlockTimeout })),
	timeout("transaction_timeout", "Longest time for one transaction.",
		func(v *Values) *time.Duration { return &v.TransactionTimeout }),
	timeout("idle_in_transaction_session_timeout", "Longest pause between queries inside a transaction.",
		func(v *Values) *time.Duration { return &v.IdleInTransactionTimeout }),
	timeout("idle_session_timeout", "Longest pause between queries outside a transaction.",
		func(v *Values) *time.Duration { return &v.IdleSessionTimeout }),
}

var languageSettings = []*Setting{
	{
		Name: "search_path", Default: `"$user", public`, Kind: text, List: true, QuoteItems: true, affectsPlans: true,
		Description: "Schemas in which names are looked up.",
		apply:       applySearchPath,
	},
	{
		Name: "DateStyle", Default: "ISO, MDY", Kind: text, List: true, Reported: true, affectsPlans: true,
		Description: "Output format of dates, and the order of their fields in input.",
		apply:       style((*types.Style).SetDateStyle),
	},
	{
		Name: "IntervalStyle", Default: "postgres",
		Kind: oneOf("postgres", "postgres_verbose", "sql_standard", "iso_8601"), Reported: true, affectsPlans: true,
		Description: "Output format of intervals.",
		apply:       style((*types.Style).SetIntervalStyle),
	},
	{
		Name: "TimeZone", Default: "UTC", Kind: text, Reported: true, affectsPlans: true,
		Description: "Zone in which timestamps are read and shown.",
		apply:       style((*types.Style).SetTimeZone),
	},
	{
		Name: "extra_float_digits", Default: "1", Kind: integer(-15, 3), affectsPlans: true,
		Description: "Digits shown of floating-point values; above zero, as many as are exact.",
		apply: func(v *Values, x *value) error {
			v.Style.ExtraFloatDigits = int(x.number)
			return nil
		},
	},
	{
		Name: "bytea_output", Default: "hex", Kind: oneOf("escape", "hex"), affectsPlans: true,
		Description: "Output format of bytea.",
		apply:       flag("escape", func(v *Values) *bool { return &v.Style.ByteaEscape }),
	},
	{
		Name: "client_encoding", Default: "UTF8", Kind: text, Reported: true,
		Description: "The client's character set.",
		apply:       applyEncoding,
	},
	{
		Name: "client_min_messages", Default: "notice",
		Kind:        oneOf("debug5", "debug4", "debug3", "debug2", "debug1", "debug", "log", "info", "notice", "warning", "error"),
		Description: "Least severe message that the client is sent.",
		apply: func(v *Values, x *value) error {
			v.HideNotices = x.text == "warning" || x.text == "error"
			v.HideWarnings = x.text == "error"
			v.ShowDebug = strings.HasPrefix(x.text, "debug")
			v.ShowLog = v.ShowDebug || x.text == "log"
			return nil
		},
	},
	{
		Name: "plpgsql.check_asserts", Default: "on", Kind: boolean,
		Description: "Whether ASSERT is checked.",
	},
	{
		Name: "plpgsql.variable_conflict", Default: "error", Kind: oneOf("error", "use_variable", "use_column"), Scope: BySuperuser,
		Description: "What a name means in PL/pgSQL if both a variable and a column have it.", affectsPlans: true,
	},
	{
		Name: "plpgsql.extra_errors", Default: "none", Kind: text, List: true, affectsPlans: true,
		Description: "The doubtful constructs of PL/pgSQL that are errors.",
		apply:       extraChecks(func(v *Values) *bool { return &v.Planner.ExtraErrors }),
	},
	{
		Name: "plpgsql.extra_warnings", Default: "none", Kind: text, List: true, affectsPlans: true,
		Description: "The doubtful constructs of PL/pgSQL that give warnings.",
		apply:       extraChecks(func(v *Values) *bool { return &v.Planner.ExtraWarnings }),
	},
	{
		Name: "plpgsql.print_strict_params", Default: "off", Kind: boolean,
		Description: "Whether the error of INTO STRICT shows the query's parameters.",
	},
	{
		Name: "icu_validation_level", Default: "warning", affectsPlans: true,
		Kind:        oneOf("disabled", "debug5", "debug4", "debug3", "debug2", "debug1", "log", "notice", "warning", "error"),
		Description: "How a doubtful name of an ICU locale is reported.",
		apply: func(v *Values, x *value) error {
			v.Planner.LocaleValidation = x.text
			return nil
		},
	},
	{
		Name: "check_function_bodies", Default: "on", Kind: boolean,
		Description: "Whether CREATE FUNCTION and CREATE PROCEDURE check the body.",
		apply: func(v *Values, x *value) error {
			v.CheckFunctionBodies = x.text == "on"
			return nil
		},
	},
	{
		Name: "application_name", Kind: text, Reported: true,
		Description: "Name shown in pg_stat_activity.",
		apply:       applyApplicationName,
	},
	SessionAuthorization, Role,
	defaultOnly("password_encryption", oneOf("md5", "scram-sha-256"), "scram-sha-256", false),
	defaultOnly("standard_conforming_strings", boolean, "on", true),
	defaultOnly("array_nulls", boolean, "on", false),
	defaultOnly("transform_null_equals", boolean, "off", false),
	defaultOnly("quote_all_identifiers", boolean, "off", false),
	defaultOnly("default_with_oids", boolean, "off", false),
	defaultOnly("default_tablespace", text, "", false),
	defaultOnly("default_table_access_method", text, "heap", false),
	{
		Name: "session_replication_role", Default: "origin", Kind: oneOf("origin", "replica", "local"),
		Scope: BySuperuser, affectsPlans: true,
		Description: "Which triggers fire. As a replica, foreign keys are not enforced.",
		apply:       flag("replica", func(v *Values) *bool { return &v.Planner.Replica }),
	},
	{
		Name: "txdb.dialect", Default: "postgres", Kind: oneOf("postgres", "mysql"),
		Description: "The syntax in which statements are read.",
		apply:       flag("mysql", func(v *Values) *bool { return &v.MySQL }),
	},
	{
		Name: "txdb.autocommit", Default: "on", Kind: boolean,
		Description: "When off, a statement in MySQL's dialect opens a transaction block.",
		apply:       flag("on", func(v *Values) *bool { return &v.Autocommit }),
	},
	defaultOnly("lc_monetary", text, "C", false),
	defaultOnly("lc_numeric", text, "C", false),
	defaultOnly("lc_time", text, "C", false),
}

var plannerSettings = []*Setting{
	{
		Name: "work_mem", Default: "16MB", Kind: memory("kB", 64), affectsPlans: true,
		Description: "Memory that one sort, hash table or row buffer uses before it spills to disk.",
		apply: func(v *Values, x *value) error {
			v.Planner.WorkMem = int64(x.number) << 10
			return nil
		},
	},
	plannerSwitch("enable_seqscan", "whole-table scans", func(v *Values) *bool { return &v.Planner.SeqScan }),
	plannerSwitch("enable_indexscan", "index scans", func(v *Values) *bool { return &v.Planner.IndexScan }),
	plannerSwitch("enable_hashjoin", "hash joins", func(v *Values) *bool { return &v.Planner.HashJoin }),
	plannerSwitch("enable_nestloop", "nested-loop joins", func(v *Values) *bool { return &v.Planner.NestLoop }),
	plannerSwitch("enable_mergejoin", "merge joins", func(v *Values) *bool { return &v.Planner.MergeJoin }),
	plannerSwitch("enable_bitmapscan", "reading an OR from several indexes", func(v *Values) *bool { return &v.Planner.BitmapScan }),
	plannerSwitch("enable_hashagg", "hashing groups that an index can order", func(v *Values) *bool { return &v.Planner.HashAgg }),
	plannerSwitch("enable_incremental_sort", "incremental sorts", func(v *Values) *bool { return &v.Planner.IncrementalSort }),
	{
		Name: "max_parallel_workers_per_gather", Default: "64", Kind: integer(0, 1024), affectsPlans: true,
		Description: "How many more cores one large scan may use, of those that are spare.",
		apply: func(v *Values, x *value) error {
			v.Planner.Parallelism.Helpers = int(x.number)
			return nil
		},
	},
	{
		Name: "debug_parallel_query", Default: "off", Kind: oneOf("off", "on", "regress"), affectsPlans: true,
		Description: "When on, scans of any size use several cores.",
		apply: func(v *Values, x *value) error {
			v.Planner.Parallelism.Forced = x.text != "off"
			return nil
		},
	},
	{
		Name: "plan_cache_mode", Default: "auto", Kind: oneOf("auto", "force_generic_plan", "force_custom_plan"), affectsPlans: true,
		Description: "Whether a prepared statement is planned for the values of its parameters.",
		apply: func(v *Values, x *value) error {
			v.Planner.ForceGeneric = x.text == "force_generic_plan"
			v.Planner.ForceCustom = x.text == "force_custom_plan"
			return nil
		},
	},
}

var serverSettings = []*Setting{
	{
		Name: "log_min_duration_statement", Default: "-1",
		Kind: Kind{Type: "integer", Unit: "ms", Min: -1, Max: 1<<31 - 1}, Scope: ServerStart,
		Description: "Statements that take this long are logged; -1 logs none.",
		apply: func(v *Values, x *value) error {
			v.SlowQuery = time.Duration(x.number) * time.Millisecond
			return nil
		},
	},
	{
		Name: "server_version", Default: ServerVersion, Kind: text, Scope: Never, Reported: true,
		Description: "The PostgreSQL version that clients should assume.",
	},
	{
		Name: "server_version_num", Default: "170007", Kind: integer(170007, 170007), Scope: Never,
		Description: "server_version as a number.",
	},
	{
		Name: "server_encoding", Default: "UTF8", Kind: text, Scope: Never, Reported: true,
		Description: "The character set of stored text.",
	},
	{
		Name: "integer_datetimes", Default: "on", Kind: boolean, Scope: Never, Reported: true,
		Description: "Times are counted in whole microseconds.",
	},
	isSuperuser, ssl,
	{
		Name: "in_hot_standby", Default: "off", Kind: boolean, Scope: Never, Reported: true,
		Description: "Whether the server is a read-only standby.",
	},
	{Name: "fsync", Default: "on", Kind: boolean, Scope: Never, Description: "Commits are synced to disk."},
	{
		Name: "max_identifier_length", Default: "63", Kind: integer(63, 63), Scope: Never,
		Description: "Longest name, in bytes.",
	},
	{Name: "block_size", Default: "8192", Kind: integer(8192, 8192), Scope: Never, Description: "Bytes in a page, as a unit of size."},
	{Name: "max_index_keys", Default: "32", Kind: integer(32, 32), Scope: Never, Description: "Most columns in an index."},
}

func flag(when string, field func(*Values) *bool) func(*Values, *value) error {
	return func(v *Values, x *value) error {
		*field(v) = x.text == when
		return nil
	}
}

func timeout(name, description string, field func(*Values) *time.Duration) *Setting {
	return &Setting{
		Name: name, Default: "0", Kind: milliseconds,
		Description: description,
		apply: func(v *Values, x *value) error {
			*field(v) = time.Duration(x.number) * time.Millisecond
			return nil
		},
	}
}

func bySuperuser(s *Setting) *Setting {
	s.Scope = BySuperuser
	return s
}

func plannerSwitch(name, what string, field func(*Values) *bool) *Setting {
	return &Setting{
		Name: name, Default: "on", Kind: boolean, affectsPlans: true,
		Description: "When off, the planner avoids " + what + ".",
		apply:       flag("on", field),
	}
}

// defaultOnly is a setting whose other values would change meaning in a way txdb lacks.
func defaultOnly(name string, kind Kind, supported string, reported bool) *Setting {
	return &Setting{
		Name: name, Default: supported, Kind: kind, Reported: reported,
		Description: "Only the default is supported.",
		apply: func(_ *Values, x *value) error {
			if x.text != supported {
				return pgerr.Unsupported("%s = %s", name, x.text)
			}
			return nil
		},
	}
}

func style(set func(*types.Style, string) (string, error)) func(*Values, *value) error {
	return func(v *Values, x *value) (err error) {
		x.text, err = set(v.Style, x.text)
		return err
	}
}

func applySearchPath(v *Values, x *value) error {
	var ok bool
	v.Planner.SearchPath, ok = types.SplitIdentifiers(x.text)
	if !ok {
		return invalidValue("search_path", x.text).WithDetail("List syntax is invalid.")
	}
	return nil
}

func applyEncoding(_ *Values, x *value) error {
	switch strings.NewReplacer("-", "", "_", "", "'", "", `"`, "").Replace(strings.ToLower(x.text)) {
	case "utf8", "unicode":
		x.text = "UTF8"
	case "sqlascii": // asks for no conversion
		x.text = "SQL_ASCII"
	default:
		return pgerr.Unsupported(`client encoding "%s"`, x.text).
			WithHint("Use UTF8. COPY reads and writes other encodings with its ENCODING option.")
	}
	return nil
}

func applyApplicationName(v *Values, x *value) error {
	const longest = 63
	x.text = strings.ToValidUTF8(x.text[:min(len(x.text), longest)], "")
	v.ApplicationName = x.text
	return nil
}
