package pgwire

import (
	"crypto/tls"
	"errors"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/txdb/txdb/pgwire/auth"
	"github.com/txdb/txdb/pgwire/protocol"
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

// admits reports whether a login came over a connection that is private enough.
func (s Security) admits(login *session.Login) bool {
	return login.TLS != nil || s.AllowPlaintext || login.Address.Addr().IsLoopback()
}

// authenticate finds the login's role and, unless the client is trusted, checks its password.
func (c *Conn) authenticate(login *session.Login) error {
	security := c.server.security
	if !security.admits(login) {
		return pgerr.New(pgerr.InvalidAuthorizationSpecification, "connections from other machines must use TLS").
			WithHint("Connect with sslmode=verify-full or sslmode=require.")
	}
	exposed := security.Exposed || !login.Address.Addr().IsLoopback()
	verifier, err := c.session.Identify(login, exposed)
	if err != nil || verifier == "" {
		return err
	}
	err = c.exchangeSCRAM(verifier)
	if errors.Is(err, auth.ErrWrongPassword) {
		// The user's name is left out of the log, because people type their password in its place.
		c.server.log.Warn("password authentication failed", "client", login.Address.String())
		return ErrWrongPassword(login.User)
	}
	return err
}

// ErrWrongPassword returns the refusal for a wrong or expired password, or an unknown user.
func ErrWrongPassword(user string) error {
	return pgerr.New(pgerr.InvalidPassword, `password authentication failed for user "%s"`, user)
}

// exchangeSCRAM has the client prove that it knows the password behind a verifier.
func (c *Conn) exchangeSCRAM(verifier string) error {
	exchange, err := auth.NewExchange(verifier, c.certificate)
	if err != nil {
		return err
	}
	initialResponse, err := c.askSASL(&pgproto3.AuthenticationSASL{AuthMechanisms: exchange.Mechanisms()})
	if err != nil {
		return err
	}
	f := protocol.NewFields(initialResponse)
	mechanism := string(f.CString())
	length := f.Int32()
	clientFirst := string(f.Bytes(int(length)))
	if err := f.Finish(); err != nil {
		return err
	}

	serverFirst, err := exchange.Challenge(mechanism, clientFirst)
	if err != nil {
		return err
	}
	clientFinal, err := c.askSASL(&pgproto3.AuthenticationSASLContinue{Data: []byte(serverFirst)})
	if err != nil {
		return err
	}
	serverFinal, err := exchange.Verify(string(clientFinal))
	if err != nil {
		return err
	}
	c.Out.Send(&pgproto3.AuthenticationSASLFinal{Data: []byte(serverFinal)})
	return nil
}

// askSASL sends a step of the exchange, and returns the body of the client's answer.
func (c *Conn) askSASL(request pgproto3.BackendMessage) ([]byte, error) {
	c.Out.Send(request)
	if err := c.Out.Flush(); err != nil {
		return nil, err
	}
	return c.In.SASLResponse()
}
