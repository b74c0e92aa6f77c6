package pgwire

import (
	"crypto/tls"
	"errors"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/txdb/txdb/pgwire/auth"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session"
)

// Security says what a server asks of its clients.
type Security struct {
	// Certificate, if not nil, offers TLS. Its Leaf must be set. It may be replaced at any time.
	Certificate *atomic.Pointer[tls.Certificate]
	// Exposed says that other machines can reach the server, so nobody is trusted.
	Exposed bool
	// AllowPlaintext admits other machines' clients without TLS.
	AllowPlaintext bool
}

// admits reports whether a login came by a channel that is private enough.
func (s Security) admits(login *session.Login) bool {
	return login.TLS != nil || s.AllowPlaintext || login.Address.Addr().IsLoopback()
}

func (c *conn) authenticate(login *session.Login) error {
	security := c.server.security
	if !security.admits(login) {
		return pgerr.New(pgerr.InvalidAuthorizationSpecification, "connections from other machines must use TLS").WithHint("Connect with sslmode=verify-full or sslmode=require.")
	}
	verifier, err := c.tenant.identify(login, security.Exposed || !login.Address.Addr().IsLoopback())
	if err != nil || verifier == "" {
		return err
	}
	exchange, err := auth.NewExchange(verifier, c.certificate)
	if err == nil {
		err = c.converse(exchange)
	}
	if errors.Is(err, auth.ErrWrongPassword) {
		// The name is left out: people type their password in its place.
		c.server.log.Warn("password authentication failed", "client", login.Address.String())
		return errWrongPassword(login.User)
	}
	return err
}

func errWrongPassword(user string) error {
	return pgerr.New(pgerr.InvalidPassword, `password authentication failed for user "%s"`, user)
}

func (c *conn) converse(exchange *auth.Exchange) error {
	f, err := c.ask(&pgproto3.AuthenticationSASL{AuthMechanisms: exchange.Mechanisms()})
	if err != nil {
		return err
	}
	mechanism := string(f.string())
	first := string(f.bytes(int(f.int32())))
	if err := f.finish(); err != nil {
		return err
	}
	challenge, err := exchange.Challenge(mechanism, first)
	if err != nil {
		return err
	}
	f, err = c.ask(&pgproto3.AuthenticationSASLContinue{Data: []byte(challenge)})
	if err != nil {
		return err
	}
	proof, err := exchange.Verify(string(f.rest))
	if err == nil {
		c.send(&pgproto3.AuthenticationSASLFinal{Data: []byte(proof)})
	}
	return err
}

// ask sends a step of the exchange, and returns the client's answer.
func (c *conn) ask(request pgproto3.BackendMessage) (f fields, err error) {
	c.send(request)
	if err := c.flush(); err != nil {
		return f, err
	}
	kind, err := c.in.peek(1)
	if err != nil {
		return f, err
	} else if kind[0] != 'p' {
		return f, pgerr.New(pgerr.ProtocolViolation, "expected SASL response, got message type %d", kind[0])
	}
	f.rest, err = c.in.frame(1, maxSmallBytes)
	return f, err
}
