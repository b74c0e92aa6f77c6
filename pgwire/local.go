package pgwire

import (
	"context"

	"github.com/txdb/txdb/sql/session"
)

// local is the backend of a server that runs its sessions itself.
type local struct{ sessions *session.Manager }

func (l local) newTenant(c *conn) tenant        { return localTenant{l.sessions, c} }
func (l local) cancel(pid int32, secret []byte) { l.sessions.Cancel(pid, secret) }
func (l local) dropDisconnected()               { l.sessions.DropDisconnected() }
func (l local) drain()                          { l.sessions.Drain() }
func (l local) connections() int                { return l.sessions.Stats().Connections }

func (l local) setSuperuserPassword(_ context.Context, verifier string) error {
	return l.sessions.SetSuperuserPassword(verifier)
}

type localTenant struct {
	sessions *session.Manager
	conn     *conn
}

func (t localTenant) identify(login *session.Login, exposed bool) (string, error) {
	return t.sessions.Identify(login, exposed), nil
}

func (t localTenant) connect(login session.Login) (pid int32, secret []byte, err error) {
	t.conn.session, err = t.sessions.Connect(t.conn, login)
	if err == nil {
		pid, secret = t.conn.session.Key()
	}
	return pid, secret, err
}

func (t localTenant) serve() bool      { return t.conn.serve(t.conn.ready) }
func (t localTenant) terminate()       { t.conn.session.Terminate() }
func (t localTenant) terminateUnread() { t.conn.session.TerminateUnread() }
