package gateway

import (
	"context"

	"github.com/txdb/txdb/pgwire"
	pb "github.com/txdb/txdb/pgwire/gateway/gatewaypb"
	"github.com/txdb/txdb/sql/session"
)

// credentials is what a proxy shows each backend in place of its client's password.
type credentials struct {
	login    *pb.Login
	exposed  bool
	verifier string // what the client satisfied
	// unconfirmed says that only a standby has accepted the login. Its roles and passwords
	// may be old, so the first SQL leader that gets the session checks them again.
	unconfirmed bool
}

// Identify asks a backend, since only backends have the catalog.
func (p *proxySession) Identify(login *session.Login, exposed bool) (verifier string, err error) {
	request := &pb.Identify{Login: encodeLogin(login), Exposed: exposed}
	opening := &pb.GatewayMessage{Body: &pb.GatewayMessage_Identify{Identify: request}}
	answer, err := p.openAnywhere(p.provider.ctx, func(bool) *pb.GatewayMessage { return opening })
	if err != nil {
		return "", err
	}
	identity := answer.GetIdentity()
	login.Role = identity.GetRole()
	p.credentials.exposed = exposed
	p.credentials.verifier = identity.GetVerifier()
	return identity.GetVerifier(), nil
}

// Connect chooses the session's cancel key, and attaches it to its first backend.
func (p *proxySession) Connect(login session.Login) (pid int32, secret []byte, err error) {
	p.secret = login.NewSecret()
	p.credentials.login = encodeLogin(&login)
	p.ctx, p.stop = context.WithCancelCause(p.provider.ctx)
	if !p.provider.register(p) {
		p.stop(errSessionEnded)
		return 0, nil, pgwire.ErrTooManyClients()
	}
	opening := func(standby bool) *pb.GatewayMessage { return p.startMessage(standby, nil) }
	if p.credentials.unconfirmed { // Identify has just waited for a SQL leader in vain
		p.greeting = p.openOnStandby(p.ctx, anyMoment, opening)
	}
	if p.greeting == nil {
		p.greeting, err = p.openAnywhere(p.ctx, opening)
	}
	if err != nil {
		p.close()
		return 0, nil, err
	}
	return p.pid, p.secret, nil
}

// startMessage asks a backend for a new session or, given resume, to go on with this one.
func (p *proxySession) startMessage(standby bool, resume *pb.Resume) *pb.GatewayMessage {
	start := &pb.StartSession{
		Login:   p.credentials.login,
		Key:     &pb.CancelKey{Pid: p.pid, Secret: p.secret},
		Standby: standby,
		Resume:  resume,
	}
	if p.credentials.unconfirmed && !standby {
		start.Recheck = &pb.Recheck{Exposed: p.credentials.exposed, Verifier: p.credentials.verifier}
	}
	return &pb.GatewayMessage{Body: &pb.GatewayMessage_StartSession{StartSession: start}}
}

// noteAccepted records that a backend has accepted a link's opening message.
func (c *credentials) noteAccepted(opening *pb.GatewayMessage, standby bool) {
	isResume := opening.GetStartSession().GetResume() != nil
	if !standby {
		c.unconfirmed = false
	} else if !isResume { // a confirmed session stays so when it visits a standby
		c.unconfirmed = true
	}
}
