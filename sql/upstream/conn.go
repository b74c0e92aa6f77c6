// Package upstream is a subscriber's connection to its publisher, which is PostgreSQL or another txdb. It manages
// slots, lists and copies the published tables, and receives the stream of changes. It knows nothing of the local tables.
package upstream

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// Conn is a replication connection.
type Conn struct {
	pg *pgconn.PgConn
	// ctx interrupts whatever the connection waits for. Its cause is then the error.
	ctx     context.Context
	sub     *catalog.Subscription
	version int // the publisher's major version
}

// IsRestricted reports whether a subscription's connection string must pass CheckRestricted.
func IsRestricted(sub *catalog.Subscription, owner *catalog.Role) bool {
	return sub.PasswordRequired && !owner.Super
}

// Connect logs in to a subscription's publisher.
func Connect(ctx context.Context, sub *catalog.Subscription, owner *catalog.Role) (*Conn, error) {
	config, err := configure(sub, owner)
	if err != nil {
		return nil, err
	}
	pg, err := pgconn.ConnectConfig(ctx, config)
	switch {
	case err == nil:
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case IsRestricted(sub, owner) && strings.Contains(err.Error(), "server did not complete authentication"):
		return nil, errPasswordRequired().WithDetail("Non-superuser cannot connect if the server does not request a password.").
			WithHint("Change the publisher's authentication method, or set password_required = false on the subscription.")
	default:
		return nil, errConnecting(sub, errors.Unwrap(err))
	}
	version := pg.ParameterStatus("server_version")
	major, _ := strconv.Atoi(strings.TrimSuffix(version, strings.TrimLeft(version, "0123456789")))
	return &Conn{pg: pg, ctx: ctx, sub: sub, version: major}, nil
}

func errConnecting(sub *catalog.Subscription, cause error) error {
	return pgerr.New(pgerr.ConnectionFailure, `subscription "%s" could not connect to the publisher: %v`, sub.Name, cause)
}

// configure gives the driver a value for every option, so that it takes none from the server's environment or home directory.
func configure(sub *catalog.Subscription, owner *catalog.Role) (*pgconn.Config, error) {
	info, err := ParseConnInfo(sub.Connection)
	if err != nil {
		return nil, err
	}
	methods, certificates := "", "allow"
	if IsRestricted(sub, owner) {
		if err := info.CheckRestricted(); err != nil {
			return nil, err
		}
		methods, certificates = strings.Join(passwordMethods, ","), "disable"
	}
	user, address := cmp.Or(info.get("user"), owner.Name), info.get("hostaddr")
	if strings.Contains(address, ",") {
		return nil, pgerr.Unsupported(`a list in the connection option "hostaddr"`)
	}
	options := []option{
		{"host", address}, {"port", "5432"}, {"user", user}, {"dbname", user}, {"password", ""}, {"passfile", ""},
		{"connect_timeout", "30"}, {"target_session_attrs", "any"}, {"require_auth", methods}, {"channel_binding", "prefer"},
		{"sslmode", "prefer"}, {"sslnegotiation", "postgres"}, {"sslsni", "1"}, {"sslrootcert", ""},
		{"sslcertmode", certificates}, {"sslcert", ""}, {"sslkey", ""}, {"sslpassword", ""},
		{"min_protocol_version", ""}, {"max_protocol_version", ""},
	}
	for i, o := range options {
		options[i].value = cmp.Or(info.get(o.key), o.value)
	}
	options[0].value = withDefaultHost(options[0].value)
	config, err := pgconn.ParseConfig(format(options))
	if invalid, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		invalid.ConnString = "..."
		return nil, errConnecting(sub, invalid)
	} else if err != nil {
		return nil, err
	}
	if address != "" {
		config.LookupFunc = func(context.Context, string) ([]string, error) { return []string{address}, nil }
	}
	config.MaxProtocolMessageBodyLen = parser.MaxQueryBytes
	// The formats make every value read back exactly, whatever the publisher's defaults are.
	config.RuntimeParams = map[string]string{
		"replication": "database", "client_encoding": "UTF8", "DateStyle": "ISO", "IntervalStyle": "postgres", "extra_float_digits": "3",
		"search_path": "", "standard_conforming_strings": "on", "statement_timeout": "0", "idle_in_transaction_session_timeout": "0",
		"application_name": cmp.Or(info.get("application_name"), info.get("fallback_application_name"), sub.Name),
	}
	if extra := info.get("options"); extra != "" {
		config.RuntimeParams["options"] = extra
	}
	return config, nil
}

// withDefaultHost fills the blanks of a list of hosts, where the driver would look for a Unix-domain socket.
func withDefaultHost(list string) string {
	hosts := strings.Split(list, ",")
	for i, host := range hosts {
		hosts[i] = cmp.Or(host, "localhost")
	}
	return strings.Join(hosts, ",")
}

// closeTimeout bounds the goodbye to a publisher that does not read.
const closeTimeout = time.Second

// Close ends the connection, and with it any temporary slot.
func (c *Conn) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	_ = c.pg.Close(ctx) // the socket is closed regardless
	select {
	case <-c.pg.CleanupDone(): // after an interrupt, the driver cancels the command in the background
	case <-ctx.Done():
	}
}

// failed words the error of an action, keeping the publisher's SQLSTATE. It returns nil for nil.
func (c *Conn) failed(err error, action string) error {
	if err == nil {
		return nil
	}
	if c.ctx.Err() != nil {
		return context.Cause(c.ctx)
	}
	if remote, ok := errors.AsType[*pgconn.PgError](err); ok {
		e := pgerr.New(pgerr.Code(remote.Code), "could not %s: %s", action, remote.Message)
		e.Detail = remote.Detail
		e.Hint = remote.Hint
		return e
	}
	return pgerr.New(pgerr.ConnectionFailure, "could not %s: %v", action, err)
}

// query runs one statement, and returns its rows as text. NULL is empty.
func (c *Conn) query(sql string, columns int) (rows [][]string, _ error) {
	results, err := c.pg.Exec(c.ctx, sql).ReadAll()
	if err != nil || len(results) == 0 {
		return nil, err
	}
	for _, values := range results[0].Rows {
		if len(values) != columns {
			return nil, errors.New("the publisher's answer has the wrong number of columns")
		}
		row := make([]string, columns)
		for i, value := range values {
			row[i] = string(value)
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// quote makes an identifier for the replication grammar, whose keywords are not SQL's.
func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// CreateSlot makes the subscription's slot. The older form of the command suits publishers of any version.
func (c *Conn) CreateSlot() error {
	options := pglogrepl.CreateReplicationSlotOptions{SnapshotAction: "NOEXPORT_SNAPSHOT"}
	if c.sub.Failover {
		options.SnapshotAction = "(SNAPSHOT 'nothing', FAILOVER)"
	}
	_, err := pglogrepl.CreateReplicationSlot(c.ctx, c.pg, quote(c.sub.Slot), "pgoutput", options)
	return c.failed(err, "create replication slot "+quote(c.sub.Slot))
}

// RequireSlot fails unless the subscription's slot exists and has begun to keep changes.
func (c *Conn) RequireSlot() error {
	rows, err := c.query("SELECT 1 FROM pg_catalog.pg_replication_slots WHERE confirmed_flush_lsn IS NOT NULL AND slot_name = "+
		types.QuoteLiteral(c.sub.Slot), 1)
	if err == nil && len(rows) == 0 {
		return pgerr.New(pgerr.UndefinedObject, `replication slot "%s" does not exist on the publisher`, c.sub.Slot)
	}
	return c.failed(err, "look for the replication slot on the publisher")
}

// SetFailover tells the slot the subscription's option of that name.
func (c *Conn) SetFailover() error {
	_, err := c.query("ALTER_REPLICATION_SLOT "+quote(c.sub.Slot)+" (FAILOVER "+strconv.FormatBool(c.sub.Failover)+")", 0)
	return c.failed(err, "alter replication slot "+quote(c.sub.Slot))
}

// DropSlot drops the subscription's slot, once nobody is using it.
func (c *Conn) DropSlot() error {
	err := pglogrepl.DropReplicationSlot(c.ctx, c.pg, quote(c.sub.Slot), pglogrepl.DropReplicationSlotOptions{Wait: true})
	return c.failed(err, "drop replication slot "+quote(c.sub.Slot)+" on publisher")
}

func literals(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = types.QuoteLiteral(text)
	}
	return strings.Join(quoted, ", ")
}
