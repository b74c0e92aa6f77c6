package session

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/txdb/txdb/pgwire/auth"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/session/settings"
	"github.com/txdb/txdb/sql/types"
)

// addRow adds a row of Go values to a view. Columns left out at the end are NULL.
type addRow func(cells ...any)

// view registers a system view. Its columns are given as "name type, ...".
func view(name, columns string, rows func(*Session, addRow)) {
	registerView(catalog.SystemTable{Name: name, View: true}, columns, func(s *Session, add addRow) error {
		rows(s, add)
		return nil
	})
}

func registerView(table catalog.SystemTable, columns string, rows func(*Session, addRow) error) {
	for column := range strings.SplitSeq(columns, ",") {
		words := strings.Fields(column)
		table.Columns = append(table.Columns, types.Field{Name: words[0], Type: types.ByName(words[1])})
	}
	table.Rows = func(scan catalog.SystemScan, emit func(...types.Value) error) (err error) {
		failure := rows(scan.Env.(*Session), func(cells ...any) {
			if err != nil {
				return
			}
			row := make([]types.Value, len(table.Columns))
			for i, cell := range cells {
				row[i] = toValue(cell)
			}
			err = emit(row...)
		})
		return cmp.Or(failure, err)
	}
	catalog.RegisterSystemTable(table)
}

func toValue(cell any) types.Value {
	switch v := cell.(type) {
	case nil:
		return types.Null
	case types.Value:
		return v
	case string:
		return types.NewString(v)
	case bool:
		return types.NewBool(v)
	case int:
		return types.NewInt(int64(v))
	case int32:
		return types.NewInt(int64(v))
	case uint32:
		return types.NewInt(int64(v))
	case uint64:
		return types.NewInt(int64(v))
	case time.Time:
		if v.IsZero() {
			return types.Null
		}
		return types.NewTimestamp(v)
	}
	panic(fmt.Sprintf("a view has a cell of type %T", cell))
}

// when returns cell, or NULL if it does not apply.
func when(applies bool, cell any) any {
	if applies {
		return cell
	}
	return nil
}

func arrayOf[T any](items []T, cell func(T) any) types.Value {
	elems := make([]types.Value, len(items))
	for i, item := range items {
		elems[i] = toValue(cell(item))
	}
	return types.ArrayOf(elems)
}

func init() {
	view("pg_settings", `name text, setting text, unit text, category text, short_desc text, extra_desc text, context text,
		vartype text, source text, min_val text, max_val text, enumvals _text, boot_val text, reset_val text,
		sourcefile text, sourceline int4, pending_restart bool`, settingRows)
	view("pg_prepared_statements", "name text, statement text, prepare_time timestamptz, parameter_types _regtype, result_types _regtype, from_sql bool", statementRows)
	view("pg_cursors", "name text, statement text, is_holdable bool, is_binary bool, is_scrollable bool, creation_time timestamptz", cursorRows)
	view("pg_stat_activity", `datid oid, datname name, pid int4, leader_pid int4, usesysid oid, usename name, application_name text,
		client_addr text, client_hostname text, client_port int4, backend_start timestamptz, xact_start timestamptz,
		query_start timestamptz, state_change timestamptz, wait_event_type text, wait_event text, state text,
		backend_xid xid, backend_xmin xid, query_id int8, query text, backend_type text`, activityRows)
	view("pg_stat_ssl", "pid int4, ssl bool, version text, cipher text, bits int4, client_dn text, client_serial numeric, issuer_dn text", tlsRows)
}

func settingRows(s *Session, add addRow) {
	for _, setting := range settings.All {
		value, kind, source := s.values.Plain(setting), setting.Kind, "default"
		if isMode(setting) {
			value = s.tx.show(setting)
		}
		if s.values.Chosen(setting) {
			source = "session"
		}
		least, most, numeric := kind.Range()
		choices := arrayOf(kind.Choices, func(choice string) any { return choice })
		add(setting.Name, value, when(kind.Unit != "", kind.Unit), nil, setting.Description, nil, string(setting.Scope),
			kind.Type, source, when(numeric, least), when(numeric, most), when(kind.Choices != nil, choices),
			setting.Default, s.initial.Plain(setting), nil, nil, false)
	}
}

func statementRows(s *Session, add addRow) {
	typeOID := func(t *types.Type) any { return t.OID }
	for _, name := range slices.Sorted(maps.Keys(s.statements)) {
		if stmt := s.statements[name]; name != "" {
			layout := s.layout(stmt)
			var results []*types.Type
			for _, column := range layout.Columns {
				results = append(results, column.Type)
			}
			add(name, auth.Redact(stmt.text), stmt.prepared, arrayOf(stmt.params, typeOID), when(layout.ReturnsRows, arrayOf(results, typeOID)), stmt.fromSQL)
		}
	}
}

func cursorRows(s *Session, add addRow) {
	for _, name := range slices.Sorted(maps.Keys(s.portals)) {
		p := s.portals[name]
		add(name, auth.Redact(p.stmt.text), p.hold, p.layout.Formats.Binary(0), p.rows.scrollable, p.created)
	}
}

func activityRows(s *Session, add addRow) {
	waits := s.lockWaits()
	for _, other := range s.manager.list() {
		now := other.activity.snapshot()
		var waitType, waitEvent any
		switch lock, blocked := waits[other.pid]; {
		case now.state == "": // still connecting
			continue
		case blocked:
			waitType, waitEvent = "Lock", lock
		case now.state != stateActive:
			waitType, waitEvent = "Client", "ClientRead"
		case other.activity.waiting.Load():
			waitType, waitEvent = "Timeout", "PgSleep"
		}
		who, address := []any{now.databaseOID, other.login.Database, other.pid, nil, other.login.Role, s.roleName(other.login.Role), now.applicationName}, other.login.Address
		if !s.mayWatch(other) {
			add(slices.Concat(who, make([]any, 13), []any{"<insufficient privilege>"})...)
			continue
		}
		add(append(who,
			address.Addr().String(), nil, int(address.Port()), other.started, now.transactionStart,
			now.queryStart, now.stateChange, waitType, waitEvent, now.state, nil, nil, nil, shownQuery(now.query), "client backend")...)
	}
}

func tlsRows(s *Session, add addRow) {
	for _, other := range s.manager.list() {
		switch state := other.login.TLS; {
		case !s.mayWatch(other):
		case state == nil:
			add(other.pid, false)
		default:
			add(other.pid, true, strings.Replace(tls.VersionName(state.Version), " ", "v", 1), tls.CipherSuiteName(state.CipherSuite))
		}
	}
}
