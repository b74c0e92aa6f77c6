package subscriber

import (
	"time"

	"github.com/txdb/txdb/sql/admin"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/origin"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/systable"
	"github.com/txdb/txdb/sql/types"
)

// Session is what the views ask of their reader.
type Session interface {
	admin.Session
	Subscribers() *Set
}

type row = systable.Row

// Register adds the catalogs and views that show how far subscriptions have come.
func Register(r *catalog.Registry) {
	add := func(table catalog.SystemTable, list string, rows func(Session, *catalog.Subscription) ([]row, error)) {
		columns := systable.ParseColumns(r.Registry, list)
		table.Columns = columns.Fields
		table.Rows = func(scan catalog.SystemScan, emit func(...types.Value) error) (err error) {
			defer pgerr.Catch(&err)
			s := pgerr.Must(sessionOf(scan.Env))
			for sub := range scan.Catalog.Subscriptions() {
				for _, cells := range pgerr.Must(rows(s, sub)) {
					pgerr.Check(emit(columns.Values(cells)...))
				}
			}
			return nil
		}
		r.AddTable(table)
	}
	add(catalog.SystemTable{Name: "pg_subscription_rel", OID: 6102}, `srsubid:oid srrelid:oid srsubstate:char srsublsn:pg_lsn`, tableRows)
	add(catalog.SystemTable{Name: "pg_stat_subscription", View: true}, `subid:oid subname:name worker_type:text pid:int4=null
		leader_pid:int4=null relid:oid=null received_lsn:pg_lsn last_msg_send_time:timestamptz last_msg_receipt_time:timestamptz
		latest_end_lsn:pg_lsn latest_end_time:timestamptz last_error:text last_error_code:text last_error_time:timestamptz
		last_error_lsn:pg_lsn`, workerRows)
	add(catalog.SystemTable{Name: "pg_stat_subscription_stats", View: true}, `subid:oid subname:name apply_error_count:int8
		sync_error_count:int8 confl_insert_exists:int8 confl_update_origin_differs:int8 confl_update_exists:int8
		confl_update_missing:int8 confl_delete_origin_differs:int8 confl_delete_missing:int8 confl_multiple_unique_conflicts:int8
		stats_reset:timestamptz`, countRows)
	add(catalog.SystemTable{Name: "pg_replication_origin", OID: 6000}, `roident:oid roname:text`,
		func(_ Session, sub *catalog.Subscription) ([]row, error) {
			return []row{{"roident": sub.OID, "roname": sub.Origin()}}, nil
		})
	add(catalog.SystemTable{Name: "pg_replication_origin_status", View: true, Private: true},
		`local_id:oid external_id:text remote_lsn:pg_lsn local_lsn:pg_lsn`, originRows)
	r.Declare("pg_stat_reset_subscription_stats(oid) void nullable", function.Func{Volatility: function.Volatile, Eval: resetCounts})
}

func sessionOf(env function.Env) (Session, error) {
	s, err := function.Require[Session](env)
	if err != nil {
		return nil, err
	}
	return s, s.Executor().RequireLeader()
}

func lsnOrNull(lsn uint64) any { return systable.When(lsn != 0, types.NewLSN(lsn)) }

func tableRows(s Session, sub *catalog.Subscription) (rows []row, _ error) {
	cat, copying := s.Executor().Catalog(), s.Subscribers().status(sub.OID).table
	for _, table := range sub.Tables {
		if sub.Parent != cat.Database || cat.Relation(table.OID) == nil {
			continue
		}
		start, ready, err := origin.Start(s.Txn(), sub, table)
		if err != nil {
			return nil, err
		}
		state := "i"
		if ready {
			state = "r"
		} else if table.OID == copying {
			state = "d"
		}
		rows = append(rows, row{"srsubid": sub.OID, "srrelid": table.OID, "srsubstate": state, "srsublsn": lsnOrNull(start)})
	}
	return rows, nil
}

func workerRows(s Session, sub *catalog.Subscription) ([]row, error) {
	st := s.Subscribers().status(sub.OID)
	cells := row{"subid": sub.OID, "subname": sub.Name}
	if st.copying != nil {
		cells.With(row{"worker_type": "table synchronization", "pid": st.worker.PID(), "relid": systable.When(st.table != 0, st.table)})
	} else if st.worker != nil {
		cells.With(row{"worker_type": "apply", "pid": st.worker.PID()})
	}
	if st.stream != nil {
		r := st.stream.Receipt()
		cells.With(row{
			"received_lsn": lsnOrNull(r.Received), "last_msg_send_time": r.Sent, "last_msg_receipt_time": r.Arrived,
			"latest_end_lsn": lsnOrNull(r.KeepaliveEnd), "latest_end_time": r.KeepaliveSent,
		})
	}
	if f := st.failure; f.err != nil {
		message := "<insufficient privilege>" // it may quote a row
		if s.Executor().Catalog().User.Owns(sub) {
			message = describe(f.err)
		} else if s.Executor().Catalog().User.Has(catalog.ReadAllStats) {
			message = f.err.Message
		}
		cells.With(row{
			"last_error": message, "last_error_code": string(f.err.Code), "last_error_time": f.time, "last_error_lsn": lsnOrNull(f.finish),
		})
	}
	return []row{cells}, nil
}

func countRows(s Session, sub *catalog.Subscription) ([]row, error) {
	c := s.Subscribers().status(sub.OID).counts
	cells := row{
		"subid": sub.OID, "subname": sub.Name, "apply_error_count": c.applyErrors, "sync_error_count": c.copyErrors, "stats_reset": c.reset,
	}
	for kind, name := range conflictNames {
		cells["confl_"+name] = c.conflicts[kind]
	}
	return []row{cells}, nil
}

func originRows(s Session, sub *catalog.Subscription) ([]row, error) {
	remote, local, err := origin.Position(s.Txn(), sub)
	return []row{{
		"local_id": sub.OID, "external_id": sub.Origin(), "remote_lsn": types.NewLSN(remote), "local_lsn": types.NewLSN(uint64(local)),
	}}, err
}

// resetCounts takes NULL for all subscriptions.
func resetCounts(call *function.Call, args []types.Value) (types.Value, error) {
	s, err := sessionOf(call.Env)
	if err != nil {
		return types.Null, err
	}
	cat, set := s.Executor().Catalog(), s.Subscribers()
	if !cat.User.Super {
		return types.Null, pgerr.New(pgerr.InsufficientPrivilege, "permission denied for function pg_stat_reset_subscription_stats")
	}
	set.mu.Lock()
	defer set.mu.Unlock()
	for sub := range cat.Subscriptions() {
		if args[0].IsNull() || args[0].Int() == int64(sub.OID) {
			set.ensureStatus(sub.OID).counts = counts{reset: time.Now()}
		}
	}
	return types.NewString(""), nil
}
