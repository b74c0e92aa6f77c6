package admin

import (
	"crypto/tls"
	"strings"
	"time"

	"github.com/txdb/txdb/pgwire/auth"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/datetime"
)

func registerBackends(reg registrar) {
	reg.view("pg_stat_activity", `datid:oid datname:name pid:int4 leader_pid:int4 usesysid:oid usename:name application_name:text
		client_addr:text client_hostname:text client_port:int4 backend_start:timestamptz xact_start:timestamptz
		query_start:timestamptz state_change:timestamptz wait_event_type:text wait_event:text state:text
		backend_xid:xid backend_xmin:xid query_id:int8 query:text backend_type:text`, activityRows)
	reg.view("pg_stat_ssl", `pid:int4 ssl:bool version:text cipher:text bits:int4 client_dn:text client_serial:numeric
		issuer_dn:text`, tlsRows)
	reg.view("pg_stat_progress_create_index", `pid:int4 datid:oid datname:name relid:oid index_relid:oid command:text phase:text
		lockers_total:int8 lockers_done:int8 current_locker_pid:int8 blocks_total:int8 blocks_done:int8 tuples_total:int8
		tuples_done:int8 partitions_total:int8 partitions_done:int8`, indexBuildRows)
	reg.action("pg_cancel_backend(int4) bool", cancel.send)
	reg.action("pg_terminate_backend(int4) bool", terminate.send)
	reg.action("pg_terminate_backend(int4, int8) bool", terminateAndWait)
}

// mayWatch reports whether the user may see what another session does.
func (c caller) mayWatch(a Activity) bool {
	user := c.user()
	return user.Has(a.Role) || user.Has(catalog.ReadAllStats)
}

func activityRows(c caller, add func(row)) error {
	c.PollReaders()
	awaitedLocks := map[int32]string{}
	for _, w := range c.db().Waits() {
		awaitedLocks[w.Lock.PID] = string(w.Lock.Kind)
	}
	for _, backend := range c.Server().Backends() {
		a := backend.Activity()
		if a.State == Connecting {
			continue
		}
		identity := row{
			"datid": a.DatabaseOID, "datname": a.Database, "pid": a.PID,
			"usesysid": a.Role, "usename": c.roleName(a.Role), "application_name": a.ApplicationName,
		}
		if !c.mayWatch(a) {
			add(identity.With(row{"query": "<insufficient privilege>"}))
			continue
		}
		isClient := HasClient(a.BackendType)
		waitType, waitEvent := waitEventOf(a, awaitedLocks[a.PID])
		add(identity.With(row{
			"client_addr": when(isClient, a.Address.Addr().String()), "client_port": when(isClient, int(a.Address.Port())),
			"backend_start": a.BackendStart, "xact_start": a.TransactionStart, "query_start": a.QueryStart, "state_change": a.StateChange,
			"wait_event_type": nullIfZero(waitType), "wait_event": nullIfZero(waitEvent),
			"state": string(a.State), "query": shownQuery(a.Query), "backend_type": a.BackendType,
		}))
	}
	return nil
}

// waitEventOf takes the kind of lock that the session waits for, if any.
func waitEventOf(a Activity, awaitedLock string) (eventType, event string) {
	switch {
	case awaitedLock != "":
		return "Lock", awaitedLock
	case a.State != Active && !HasClient(a.BackendType):
		return "Activity", "BgWorkerMain"
	case a.State != Active:
		return "Client", "ClientRead"
	case a.Waiting:
		return "Timeout", "PgSleep"
	}
	return "", ""
}

func shownQuery(query string) string {
	return auth.Redact(strings.ToValidUTF8(query[:min(len(query), MaxShownQuery)], ""))
}

func tlsRows(c caller, add func(row)) error {
	for _, backend := range c.Server().Backends() {
		a := backend.Activity()
		if !c.mayWatch(a) || !HasClient(a.BackendType) {
			continue
		}
		r := row{"pid": a.PID, "ssl": a.TLS != nil}
		if a.TLS != nil {
			r["version"] = strings.Replace(tls.VersionName(a.TLS.Version), " ", "v", 1)
			r["cipher"] = tls.CipherSuiteName(a.TLS.CipherSuite)
		}
		add(r)
	}
	return nil
}

// signal is a cancel or a termination, with the words in which their refusals differ.
type signal struct {
	deliver                           func(Backend)
	action, ofSuperusers, whose, this string
}

var (
	cancel    = signal{Backend.Cancel, "cancel query", "cancel queries", "query is being canceled", "cancel this query"}
	terminate = signal{
		Backend.Terminate, "terminate process", "terminate processes", "process is being terminated", "terminate this process",
	}
)

func (s signal) send(c caller, args []types.Value) (types.Value, error) {
	target := c.Server().Backend(int32(args[0].Int()))
	if target == nil {
		c.Notice(pgerr.Warning(pgerr.GeneralWarning, "PID %d is not a PostgreSQL backend process", args[0].Int()))
		return types.NewBool(false), nil
	}
	if err := s.checkPermission(c, target.Activity().Role); err != nil {
		return types.Null, err
	}
	s.deliver(target)
	return types.NewBool(true), c.Interrupted() // the target may be the caller
}

func (s signal) checkPermission(c caller, targetRole catalog.OID) error {
	cat := c.Executor().Catalog()
	refusal := pgerr.New(pgerr.InsufficientPrivilege, "permission denied to %s", s.action)
	switch {
	case !cat.User.Super && cat.Authority(targetRole, 0).Super:
		return refusal.WithDetail("Only roles with the SUPERUSER attribute may %s of roles with the SUPERUSER attribute.", s.ofSuperusers)
	case !cat.User.Has(targetRole) && !cat.User.Has(catalog.SignalBackend):
		return refusal.WithDetail(
			`Only roles with privileges of the role whose %s or with privileges of the "pg_signal_backend" role may %s.`, s.whose, s.this)
	}
	return nil
}

func terminateAndWait(c caller, args []types.Value) (types.Value, error) {
	pid, milliseconds := int32(args[0].Int()), args[1].Int()
	if milliseconds < 0 {
		return types.Null, pgerr.New(pgerr.NumericValueOutOfRange, `"timeout" must not be negative`)
	}
	sent, err := terminate.send(c, args)
	if err != nil || milliseconds == 0 {
		return sent, err
	}
	deadline := time.Now().Add(datetime.Duration(float64(milliseconds) / 1e3))
	for c.Server().Backend(pid) != nil {
		if time.Now().After(deadline) {
			c.Notice(pgerr.Warning(pgerr.GeneralWarning, "backend with PID %d did not terminate within %d milliseconds", pid, milliseconds))
			return types.NewBool(false), nil
		}
		if err := c.Client().Sleep(time.Millisecond); err != nil {
			return types.Null, err
		}
	}
	return sent, nil
}

// Disconnect terminates the clients' connections to a database, unless the user may not terminate one of them.
func Disconnect(s Session, database catalog.OID) error {
	var targets []Backend
	for _, backend := range s.Server().Backends() {
		if a := backend.Activity(); a.DatabaseOID == database && HasClient(a.BackendType) {
			if err := terminate.checkPermission(caller{s}, a.Role); err != nil {
				return err
			}
			targets = append(targets, backend)
		}
	}
	for _, backend := range targets {
		backend.Terminate()
	}
	return nil
}
