package proxy

import (
	"context"
	"crypto/subtle"
	"errors"
	"maps"
	"net"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/txdb/txdb/internal/isolab/target"
)

// Server is a connection to the sandbox.
type Server struct {
	PID int
	// Close ends it.
	Close context.CancelFunc

	conn     net.Conn
	messages chan message
	settings map[string]string // that the server reported at the start
}

// connect opens a server connection with a client's parameters. It lasts no longer than ctx.
func (p *Proxy) connect(ctx context.Context, parameters map[string]string) (*Server, error) {
	hijacked, pid, err := p.box.Hijack(ctx, p.Level, p.box.QuickDeadlocks, func(config *pgconn.Config) {
		for name, value := range parameters {
			isOverridden := p.Level != "" && strings.HasSuffix(name, "transaction_isolation")
			if name != "user" && name != "database" && !isOverridden {
				config.RuntimeParams[name] = value
			}
		}
	})
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	s := &Server{PID: pid, Close: stop, conn: hijacked.Conn, messages: make(chan message), settings: hijacked.ParameterStatuses}
	context.AfterFunc(ctx, func() { _ = s.conn.Close() })
	p.goroutines.Go(func() { readMessages(ctx, s.conn, s.messages) })
	return s, nil
}

var errRefused = errors.New("the client was refused")

// start lets the client log in, and connects it to the server.
func (c *Conn) start() (err error) {
	p := c.Listener.proxy
	backend := pgproto3.NewBackend(c.client, c.client)
	refuse := func(code, text string) error {
		backend.Send(&pgproto3.ErrorResponse{Severity: "FATAL", SeverityUnlocalized: "FATAL", Code: code, Message: text})
		return errors.Join(errRefused, backend.Flush())
	}
	c.Parameters, err = c.readStartup(backend)
	if err != nil {
		return err
	}
	const longestPassword = 1024
	backend.SetMaxBodyLen(longestPassword)
	backend.Send(&pgproto3.AuthenticationCleartextPassword{})
	if err := errors.Join(backend.Flush(), backend.SetAuthType(pgproto3.AuthTypeCleartextPassword)); err != nil {
		return err
	}
	answer, err := backend.Receive()
	if err != nil {
		return err
	}
	given, ok := answer.(*pgproto3.PasswordMessage)
	if !ok || subtle.ConstantTimeCompare([]byte(given.Password), []byte(p.password)) == 0 {
		return refuse("28P01", "the lab's proxy needs the password that is in DATABASE_URL and PGPASSWORD")
	}
	if c.Parameters["replication"] != "" {
		return refuse("0A000", "the lab's proxy does not support replication connections")
	}
	c.server, err = p.connect(c.ctx, c.Parameters)
	if code := target.Code(err); code != "" {
		return refuse(code, err.Error())
	} else if err != nil {
		return refuse("08006", err.Error())
	}
	backend.Send(&pgproto3.AuthenticationOk{})
	for name, value := range c.server.settings {
		backend.Send(&pgproto3.ParameterStatus{Name: name, Value: value})
	}
	backend.Send(&pgproto3.BackendKeyData{ProcessID: uint32(c.server.PID), SecretKey: make([]byte, 4)})
	backend.Send(&pgproto3.ReadyForQuery{TxStatus: target.TxIdle})
	return backend.Flush()
}

// readStartup declines encryption, and returns the client's parameters.
// A request to cancel is dropped, as a server may drop it: a statement is slow here only because it is held.
func (c *Conn) readStartup(backend *pgproto3.Backend) (map[string]string, error) {
	for {
		request, err := backend.ReceiveStartupMessage()
		if err != nil {
			return nil, err
		}
		switch request := request.(type) {
		case *pgproto3.StartupMessage:
			return maps.Clone(request.Parameters), nil
		case *pgproto3.CancelRequest:
			return nil, errRefused
		}
		if _, err := c.client.Write([]byte("N")); err != nil {
			return nil, err
		}
	}
}
