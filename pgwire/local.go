package pgwire

import (
	"context"
	"log/slog"
	"net"

	"github.com/txdb/txdb/sql/session"
)

// Serve starts serving a listener in the background, with sessions that run in this process.
func Serve(listener *net.TCPListener, sessions *session.Manager, security Security, log *slog.Logger) *Server {
	return NewServer(listener, localProvider{sessions}, sessions.Defaults(), security, log)
}

// localProvider is the SessionProvider of a single process.
type localProvider struct{ manager *session.Manager }

func (p localProvider) NewSession(c *Conn) Session {
	return &localSession{manager: p.manager, handler: NewHandler(c.In, c.Out, c, c.server.log)}
}

func (p localProvider) Cancel(pid int32, secret []byte) { p.manager.Cancel(pid, secret) }
func (p localProvider) DropDisconnected()               { p.manager.DropDisconnected() }
func (p localProvider) Drain()                          { p.manager.Drain() }
func (p localProvider) Connections() int                { return p.manager.Stats().Connections }

func (p localProvider) SetSuperuserPassword(_ context.Context, verifier string) error {
	return p.manager.SetSuperuserPassword(verifier)
}

// localSession is a SQL session whose Handler reads and writes the client's socket directly.
type localSession struct {
	manager *session.Manager
	handler *Handler
	session *session.Session // set by Connect
}

func (l *localSession) Identify(login *session.Login, exposed bool) (verifier string, err error) {
	return l.manager.Identify(login, exposed), nil
}

func (l *localSession) Connect(login session.Login) (pid int32, secret []byte, err error) {
	l.session, err = l.manager.Connect(l.handler, login)
	if err != nil {
		return 0, nil, err
	}
	pid, secret = l.session.Key()
	return pid, secret, nil
}

func (l *localSession) Serve() (violated bool) { return l.handler.Serve(l.session) }
func (l *localSession) Terminate()             { l.session.Terminate() }
func (l *localSession) TerminateUnread()       { l.session.TerminateUnread() }
