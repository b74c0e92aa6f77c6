package settings

import (
	"math"
)

// inertSettings are those that tune parts of PostgreSQL that txdb lacks. No value of theirs changes a result.
func inertSettings() []*Setting {
	var l inertList
	l.addPlanner()
	l.addResources()
	l.addVacuum()
	l.addReports()
	return l
}

type inertList []*Setting

func (l *inertList) add(kind Kind, initial string, names ...string) {
	l.addFor(Anytime, kind, initial, names...)
}

func (l *inertList) addFor(scope Scope, kind Kind, initial string, names ...string) {
	for _, name := range names {
		*l = append(*l, &Setting{
			Name: name, Default: initial, Kind: kind, Scope: scope, Description: "Accepted for compatibility; has no effect.",
		})
	}
}

func fraction(least, most float64) Kind { return Kind{Type: "real", Min: least, Max: most} }

func inUnit(unit string, kind Kind) Kind {
	kind.Unit = unit
	return kind
}

func (l *inertList) addPlanner() {
	l.add(boolean, "on", "synchronize_seqscans", "parallel_leader_participation", "jit_expressions", "jit_tuple_deforming",
		"enable_indexonlyscan", "enable_tidscan", "enable_sort",
		"enable_material", "enable_memoize", "enable_gathermerge", "enable_parallel_append", "enable_parallel_hash",
		"enable_partition_pruning", "enable_presorted_aggregate", "enable_async_append", "enable_distinct_reordering",
		"enable_group_by_reordering", "enable_self_join_elimination")
	l.add(boolean, "off", "jit", "enable_partitionwise_join", "enable_partitionwise_aggregate", "geqo")
	l.add(cost, "1", "seq_page_cost")
	l.add(cost, "4", "random_page_cost")
	l.add(cost, "2", "hash_mem_multiplier")
	l.add(cost, "0.01", "cpu_tuple_cost")
	l.add(cost, "0.005", "cpu_index_tuple_cost")
	l.add(cost, "0.0025", "cpu_operator_cost")
	l.add(cost, "0.1", "parallel_tuple_cost", "cursor_tuple_fraction")
	l.add(cost, "1000", "parallel_setup_cost")
	l.add(fraction(-1, math.MaxFloat64), "100000", "jit_above_cost")
	l.add(fraction(-1, math.MaxFloat64), "500000", "jit_inline_above_cost", "jit_optimize_above_cost")
	l.add(fraction(0.001, 1e6), "10", "recursive_worktable_factor")
	l.add(fraction(0, 1), "0", "geqo_seed")
	l.add(fraction(1.5, 2), "2", "geqo_selection_bias")
	l.add(integer(1, 10), "5", "geqo_effort")
	l.add(integer(2, math.MaxInt32), "12", "geqo_threshold")
	l.add(integer(0, math.MaxInt32), "0", "geqo_generations", "geqo_pool_size", "gin_fuzzy_search_limit")
	l.add(integer(0, 1024), "0", "max_parallel_workers", "max_parallel_maintenance_workers")
	l.add(integer(1, math.MaxInt32), "8", "from_collapse_limit", "join_collapse_limit")
	l.add(integer(1, 10000), "100", "default_statistics_target")
	l.add(memory("8kB", 0), "8MB", "min_parallel_table_scan_size")
	l.add(memory("8kB", 0), "512kB", "min_parallel_index_scan_size")
	l.add(memory("8kB", 1), "4GB", "effective_cache_size")
	l.add(oneOf("partition", "on", "off"), "partition", "constraint_exclusion")
}

func (l *inertList) addResources() {
	l.add(memory("8kB", 0), "8MB", "temp_buffers")
	l.add(memory("kB", 64), "64MB", "maintenance_work_mem", "logical_decoding_work_mem")
	l.add(memory("kB", 64), "4MB", "gin_pending_list_limit")
	l.add(memory("kB", 0), "2MB", "wal_skip_threshold")
	l.add(inUnit("8kB", integer(0, 256)), "0", "backend_flush_after")
	l.add(inUnit("8kB", integer(1, 128)), "128kB", "io_combine_limit")
	l.add(integer(0, 1000), "16", "effective_io_concurrency", "maintenance_io_concurrency")
	l.add(integer(0, 1000), "5", "commit_siblings")
	l.add(milliseconds, "1min", "wal_sender_timeout")
	l.add(oneOf("local", "remote_write", "remote_apply", "on", "off"), "on", "synchronous_commit")
	l.add(oneOf("buffered", "immediate"), "buffered", "debug_logical_replication_streaming")
	l.add(oneOf("copy", "clone"), "copy", "file_copy_method")
	l.add(oneOf("content", "document"), "content", "xmloption")
	l.add(oneOf("base64", "hex"), "base64", "xmlbinary")
	l.add(oneOf("pglz", "lz4"), "pglz", "default_toast_compression")
	l.addFor(BySuperuser, integer(0, 100000), "0", "commit_delay")
	l.addFor(BySuperuser, memory("kB", 100), "2MB", "max_stack_depth")
	l.addFor(BySuperuser, oneOf("pglz", "lz4", "zstd", "on", "off"), "off", "wal_compression")
	l.addFor(BySuperuser, boolean, "on", "wal_init_zero", "wal_recycle", "event_triggers")
	l.addFor(BySuperuser, boolean, "off", "allow_in_place_tablespaces", "lo_compat_privileges")
	l.addFor(BySuperuser, text, "$libdir", "dynamic_library_path")
	l.addFor(BySuperuser, text, "$system", "extension_control_path")
}

func (l *inertList) addVacuum() {
	l.add(boolean, "on", "vacuum_truncate")
	l.add(inUnit("kB", integer(0, 16777216)), "2MB", "vacuum_buffer_usage_limit")
	l.add(inUnit("ms", fraction(0, 100)), "0", "vacuum_cost_delay")
	l.add(integer(1, 10000), "200", "vacuum_cost_limit")
	l.add(integer(0, 10000), "20", "vacuum_cost_page_dirty")
	l.add(integer(0, 10000), "1", "vacuum_cost_page_hit")
	l.add(integer(0, 10000), "2", "vacuum_cost_page_miss")
	l.add(integer(0, 21e8), "1600000000", "vacuum_failsafe_age", "vacuum_multixact_failsafe_age")
	l.add(integer(0, 2e9), "150000000", "vacuum_freeze_table_age", "vacuum_multixact_freeze_table_age")
	l.add(integer(0, 1e9), "50000000", "vacuum_freeze_min_age")
	l.add(integer(0, 1e9), "5000000", "vacuum_multixact_freeze_min_age")
	l.add(fraction(0, 1), "0.03", "vacuum_max_eager_freeze_failure_rate")

	// Job queues and monitors read these to judge a table's upkeep.
	l.addFor(Never, boolean, "off", "autovacuum")
	l.addFor(Never, inUnit("s", integer(1, 2147483)), "1min", "autovacuum_naptime")
	l.addFor(Never, integer(1, 262143), "3", "autovacuum_max_workers")
	l.addFor(Never, integer(0, 1<<31-1), "50", "autovacuum_vacuum_threshold", "autovacuum_analyze_threshold")
	l.addFor(Never, integer(-1, 1<<31-1), "1000", "autovacuum_vacuum_insert_threshold")
	l.addFor(Never, fraction(0, 100), "0.2", "autovacuum_vacuum_scale_factor", "autovacuum_vacuum_insert_scale_factor")
	l.addFor(Never, fraction(0, 100), "0.1", "autovacuum_analyze_scale_factor")
	l.addFor(Never, integer(1e5, 2e9), "200000000", "autovacuum_freeze_max_age")
	l.addFor(Never, integer(1e4, 2e9), "400000000", "autovacuum_multixact_freeze_max_age")
	l.addFor(Never, inUnit("ms", fraction(-1, 100)), "2ms", "autovacuum_vacuum_cost_delay")
	l.addFor(Never, integer(-1, 10000), "-1", "autovacuum_vacuum_cost_limit")
}

func (l *inertList) addReports() {
	severities := oneOf("debug5", "debug4", "debug3", "debug2", "debug1", "info", "notice", "warning", "error", "log", "fatal", "panic")
	length := inUnit("B", integer(-1, 1<<30-1))
	l.add(boolean, "on", "escape_string_warning", "md5_password_warnings", "debug_pretty_print")
	l.add(boolean, "off", "track_io_timing", "log_lock_waits", "trace_notify", "trace_sort",
		"debug_print_parse", "debug_print_plan", "debug_print_rewritten")
	l.add(oneOf("none", "ddl", "mod", "all"), "none", "log_statement")
	l.add(oneOf("none", "cache", "snapshot"), "none", "stats_fetch_consistency")
	l.add(length, "0", "log_parameter_max_length_on_error")
	l.add(text, "C", "lc_messages")
	l.addFor(BySuperuser, boolean, "on", "update_process_title")
	l.addFor(BySuperuser, boolean, "off", "log_duration", "log_executor_stats", "log_parser_stats", "log_planner_stats",
		"log_statement_stats", "log_lock_failures", "log_replication_commands", "track_cost_delay_timing", "track_wal_io_timing",
		"jit_dump_bitcode")
	l.addFor(BySuperuser, severities, "warning", "log_min_messages")
	l.addFor(BySuperuser, severities, "error", "log_min_error_statement")
	l.addFor(BySuperuser, oneOf("terse", "default", "verbose"), "default", "log_error_verbosity")
	l.addFor(BySuperuser, oneOf("auto", "regress", "on", "off"), "auto", "compute_query_id")
	l.addFor(BySuperuser, oneOf("none", "pl", "all"), "none", "track_functions")
	l.addFor(BySuperuser, length, "-1", "log_parameter_max_length")
	l.addFor(BySuperuser, memory("kB", -1), "-1", "log_temp_files")
	l.addFor(BySuperuser, inUnit("ms", integer(-1, math.MaxInt32)), "-1", "log_min_duration_sample")
	l.addFor(BySuperuser, fraction(0, 1), "1", "log_statement_sample_rate")
	l.addFor(BySuperuser, fraction(0, 1), "0", "log_transaction_sample_rate")
	l.addFor(BySuperuser, integer(0, 0), "0", "debug_discard_caches")
	l.addFor(BySuperuser, text, "", "backtrace_functions", "wal_consistency_checking")
}
