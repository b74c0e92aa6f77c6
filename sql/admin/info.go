package admin

import (
	"fmt"
	"net/netip"
	"runtime"

	"github.com/txdb/txdb/pgwire/auth"
	"github.com/txdb/txdb/sql/session/settings"
	"github.com/txdb/txdb/sql/systable"
	"github.com/txdb/txdb/sql/types"
)

func registerSessionInfo(reg registrar) {
	reg.anywhere("version() text stable", func(caller, []types.Value) (types.Value, error) {
		const format = "PostgreSQL %s (txdb) on %s-%s, compiled by %s"
		return types.NewString(fmt.Sprintf(format, settings.ServerVersion, runtime.GOARCH, runtime.GOOS, runtime.Version())), nil
	})
	reg.anywhere("pg_backend_pid() int4 stable", func(c caller, _ []types.Value) (types.Value, error) {
		return types.NewInt(int64(c.PID())), nil
	})
	registerAddress(reg, "client", func(a Activity) netip.AddrPort { return a.Address })
	registerAddress(reg, "server", func(a Activity) netip.AddrPort { return a.ServerAddress })
	reg.scalar("pg_postmaster_start_time() timestamptz stable", func(c caller, _ []types.Value) (types.Value, error) {
		return types.NewTimestamp(c.Server().Started()), nil
	})
	reg.scalar("pg_is_in_recovery() bool stable", func(caller, []types.Value) (types.Value, error) {
		return types.NewBool(false), nil
	})
	reg.view("pg_prepared_statements", `name:text statement:text prepare_time:timestamptz parameter_types:_regtype
		result_types:_regtype from_sql:bool`, statementRows)
	reg.view("pg_cursors", `name:text statement:text is_holdable:bool is_binary:bool is_scrollable:bool
		creation_time:timestamptz`, cursorRows)
}

// registerAddress adds the two functions that give one end of the connection.
func registerAddress(reg registrar, end string, of func(Activity) netip.AddrPort) {
	declare := func(signature string, value func(netip.AddrPort) types.Value) {
		reg.scalar("inet_"+end+signature, func(c caller, _ []types.Value) (types.Value, error) {
			if address := of(c.Server().Backend(c.PID()).Activity()); address.IsValid() {
				return value(address), nil
			}
			return types.Null, nil
		})
	}
	declare("_addr() inet stable", func(a netip.AddrPort) types.Value {
		return types.NewNetwork(netip.PrefixFrom(a.Addr(), a.Addr().BitLen()))
	})
	declare("_port() int4 stable", func(a netip.AddrPort) types.Value { return types.NewInt(int64(a.Port())) })
}

func statementRows(c caller, add func(row)) error {
	for stmt := range c.PreparedStatements() {
		var params, results []uint32
		for _, t := range stmt.Params {
			params = append(params, t.OID)
		}
		for _, column := range stmt.Columns {
			results = append(results, column.Type.OID)
		}
		add(row{
			"name": stmt.Name, "statement": auth.Redact(stmt.Text), "prepare_time": stmt.Prepared, "from_sql": stmt.FromSQL,
			"parameter_types": systable.Array(types.Regtype, params),
			"result_types":    when(stmt.ReturnsRows, systable.Array(types.Regtype, results)),
		})
	}
	return nil
}

func cursorRows(c caller, add func(row)) error {
	for cursor := range c.Cursors() {
		add(row{
			"name": cursor.Name, "statement": auth.Redact(cursor.Text), "creation_time": cursor.Created,
			"is_holdable": cursor.Holdable, "is_binary": cursor.Binary, "is_scrollable": cursor.Scrollable,
		})
	}
	return nil
}
