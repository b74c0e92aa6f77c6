package admin

import (
	"time"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/querystats"
	"github.com/txdb/txdb/sql/systable"
	"github.com/txdb/txdb/sql/types"
)

// unmeasuredColumns are those of pg_stat_statements that are always zero. Tools select them, and compute with them.
const unmeasuredColumns = `shared_blks_hit:int8=0 shared_blks_read:int8=0 shared_blks_dirtied:int8=0 shared_blks_written:int8=0
	local_blks_hit:int8=0 local_blks_read:int8=0 local_blks_dirtied:int8=0 local_blks_written:int8=0
	temp_blks_read:int8=0 temp_blks_written:int8=0 shared_blk_read_time:float8=0 shared_blk_write_time:float8=0
	local_blk_read_time:float8=0 local_blk_write_time:float8=0 temp_blk_read_time:float8=0 temp_blk_write_time:float8=0
	wal_records:int8=0 wal_fpi:int8=0 wal_bytes:numeric=0 jit_functions:int8=0 jit_generation_time:float8=0
	jit_inlining_count:int8=0 jit_inlining_time:float8=0 jit_optimization_count:int8=0 jit_optimization_time:float8=0
	jit_emission_count:int8=0 jit_emission_time:float8=0 jit_deform_count:int8=0 jit_deform_time:float8=0 `

func registerStatements(reg registrar) {
	e := reg.AddExtension(querystats.Extension, "1.11", "track planning and execution statistics of all SQL statements executed")
	e.Views = []string{"pg_stat_statements(true)", "pg_stat_statements_info()"}
	member := registrar{&catalog.Registry{Registry: e.Registry}}
	columns := systable.ParseColumns(e.Registry, `userid:oid dbid:oid toplevel:bool=t queryid:int8=null query:text
		plans:int8=0 total_plan_time:float8=0 min_plan_time:float8=0 max_plan_time:float8=0 mean_plan_time:float8=0
		stddev_plan_time:float8=0 calls:int8 total_exec_time:float8 min_exec_time:float8 max_exec_time:float8 mean_exec_time:float8
		stddev_exec_time:float8 rows:int8 `+unmeasuredColumns+`stats_since:timestamptz minmax_stats_since:timestamptz`)
	member.set("pg_stat_statements(showtext bool) record", func(c caller, args []types.Value, emit function.Emit) error {
		c.PollReaders()
		for _, entry := range c.Server().Statements().Entries() {
			if err := emit(columns.Values(statementRow(c, &entry, args[0].Bool()))); err != nil {
				return err
			}
		}
		return nil
	}, columns.Fields...)
	info := reg.columns("dealloc:int8 stats_reset:timestamptz")
	member.set("pg_stat_statements_info() record", func(c caller, _ []types.Value, emit function.Emit) error {
		evictions, since := c.Server().Statements().Evictions()
		return emit(info.Values(row{"dealloc": evictions, "stats_reset": since}))
	}, info.Fields...)
	member.scalar(`pg_stat_statements_reset() timestamptz; pg_stat_statements_reset(userid oid) timestamptz;
		pg_stat_statements_reset(userid oid, dbid oid) timestamptz;
		pg_stat_statements_reset(userid oid, dbid oid, queryid int8) timestamptz`, resetStatements)
}

func statementRow(c caller, e *querystats.Entry, withText bool) row {
	r := row{
		"userid": e.Role, "dbid": e.Database, "queryid": e.QueryID, "query": when(withText, e.Text), "calls": e.Calls, "rows": e.Rows,
		"total_exec_time": e.Total, "min_exec_time": e.Min, "max_exec_time": e.Max, "mean_exec_time": e.Mean,
		"stddev_exec_time": e.Deviation(), "stats_since": e.Since, "minmax_stats_since": e.Since,
	}
	if user := c.user(); user.OID != e.Role && !user.Has(catalog.ReadAllStats) {
		r.With(row{"queryid": nil, "query": when(withText, "<insufficient privilege>")})
	}
	return r
}

func resetStatements(c caller, args []types.Value) (types.Value, error) {
	if err := c.requireSuperuser("pg_stat_statements_reset"); err != nil {
		return types.Null, err
	}
	var given [3]int64
	for i, arg := range args {
		given[i] = arg.Int()
	}
	c.PollReaders()
	c.Server().Statements().Reset(querystats.Key{Role: uint32(given[0]), Database: uint32(given[1]), QueryID: given[2]})
	return types.NewTimestamp(time.Now()), nil
}
