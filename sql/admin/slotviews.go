package admin

import (
	"time"

	"github.com/txdb/txdb/sql/logical"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/datetime"
)

func registerSlotViews(reg registrar) {
	reg.view("pg_replication_slots", `slot_name:name plugin:name slot_type:text datoid:oid database:name temporary:bool active:bool
		active_pid:int4 xmin:xid catalog_xmin:xid restart_lsn:pg_lsn confirmed_flush_lsn:pg_lsn wal_status:text safe_wal_size:int8
		two_phase:bool inactive_since:timestamptz conflicting:bool invalidation_reason:text failover:bool synced:bool`, slotRows)
	reg.view("pg_stat_replication", `pid:int4 usesysid:oid usename:name application_name:text client_addr:inet client_hostname:text
		client_port:int4 backend_start:timestamptz backend_xmin:xid state:text sent_lsn:pg_lsn write_lsn:pg_lsn flush_lsn:pg_lsn
		replay_lsn:pg_lsn write_lag:interval flush_lag:interval replay_lag:interval sync_priority:int4 sync_state:text
		reply_time:timestamptz`, senderRows)
}

func slotRows(c caller, add func(row)) error {
	f, err := c.db().Feed()
	if err != nil {
		return err
	}
	for _, s := range f.Slots() {
		r := row{
			"slot_name": s.Name, "plugin": s.Plugin, "slot_type": "logical", "datoid": s.Database, "temporary": s.Temporary,
			"active": s.ActivePID != 0, "active_pid": nullIfZero(s.ActivePID), "inactive_since": when(s.ActivePID == 0, s.InactiveSince),
			"confirmed_flush_lsn": lsnValue(s.Confirmed), "two_phase": false, "conflicting": false, "failover": s.Failover, "synced": false,
		}
		if database := c.engine().Catalog().Object(s.Database); database != nil {
			r["database"] = database.Head().Name
		}
		if s.Lost {
			add(r.With(row{"wal_status": "lost", "invalidation_reason": "wal_removed"}))
			continue
		}
		isLimited := f.KeepBytes() > 0
		add(r.With(row{
			"wal_status": "reserved", "restart_lsn": lsnValue(s.Restart), "safe_wal_size": when(isLimited, f.KeepBytes()-s.RetainedBytes),
		}))
	}
	return nil
}

func senderRows(c caller, add func(row)) error {
	for _, backend := range c.Server().Backends() {
		a := backend.Activity()
		if a.BackendType != Walsender || a.State == Connecting {
			continue
		}
		r := row{"pid": a.PID, "usesysid": a.Role, "usename": c.roleName(a.Role), "application_name": a.ApplicationName}
		if !c.mayWatch(a) {
			add(r)
			continue
		}
		address, err := types.Inet.Parse(nil, a.Address.Addr().WithZone("").String())
		if err != nil {
			return err
		}
		add(r.With(row{
			"client_addr": address, "client_port": int(a.Address.Port()), "backend_start": a.BackendStart,
			"sync_priority": 0, "sync_state": "async",
		}).With(progressCells(a.Sender)))
	}
	return nil
}

// progressCells takes nil for a connection that is not streaming.
func progressCells(sender *logical.Sender) row {
	if sender == nil {
		return row{"state": "startup"}
	}
	p := sender.Progress()
	r := row{"state": "catchup", "sent_lsn": lsnValue(p.Sent), "reply_time": p.ReplyTime}
	if p.IsCaughtUp {
		r["state"] = "streaming"
	}
	for i, step := range []string{"write", "flush", "replay"} {
		r[step+"_lsn"] = lsnValue(p.Reported[i])
		r[step+"_lag"] = when(p.Lag[i] > 0, types.NewInterval(datetime.Interval{Micros: int64(p.Lag[i] / time.Microsecond)}))
	}
	return r
}
