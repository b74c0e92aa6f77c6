package pgwire

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/txdb/txdb/pgwire/protocol"
	"github.com/txdb/txdb/sql/pgerr"
)

// A start-up packet begins with a protocol version, as major<<16 | minor, or with one of these codes.
const (
	cancelRequest = 1234<<16 | 5678
	sslRequest    = 1234<<16 | 5679
	gssRequest    = 1234<<16 | 5680
)

const (
	majorVersion       = 3
	newestMinorVersion = 2
	// longSecretMinorVersion is the first whose cancel keys may be longer than four bytes.
	longSecretMinorVersion = 2
)

// startUp reads the client's first packets, and starts the session that they ask for.
// connected is false for a CancelRequest, which asks for none.
func (c *Conn) startUp() (connected bool, err error) {
	if err := c.socket.SetDeadline(time.Now().Add(c.server.defaults.AuthenticationTimeout)); err != nil {
		return false, err
	}
	if c.evicted.Load() { // the new deadline has undone the eviction's Wake
		return false, ErrTooManyClients()
	}
	if err := c.acceptDirectTLS(); err != nil {
		return false, err
	}
	answered := map[uint32]bool{} // a client may ask for each kind of encryption once
	for {
		body, err := c.In.StartupPacket()
		if err != nil {
			return false, err
		}
		f := protocol.NewFields(body)
		code := uint32(f.Int32())
		major, minor := uint16(code>>16), uint16(code)
		switch {
		case (code == sslRequest || code == gssRequest) && c.tls == nil && !answered[code]:
			answered[code] = true
			if err := c.answerEncryptionRequest(code); err != nil {
				return false, err
			}
		case code == cancelRequest:
			pid := f.Int32()
			c.server.sessions.Cancel(pid, f.Rest())
			return false, nil
		case major != majorVersion:
			return false, pgerr.New(pgerr.FeatureNotSupported,
				"unsupported frontend protocol %d.%d: server supports 3.0 to 3.%d", major, minor, newestMinorVersion)
		default:
			return true, c.logIn(minor, &f)
		}
	}
}

// logIn authenticates the client of a StartupMessage, and starts its session.
func (c *Conn) logIn(minorVersion uint16, f *protocol.Fields) error {
	login, unknownOptions, err := parseStartupMessage(f)
	if err != nil {
		return err
	}
	if minorVersion > newestMinorVersion || unknownOptions != nil {
		c.Out.Send(&pgproto3.NegotiateProtocolVersion{
			NewestMinorProtocol: majorVersion<<16 | uint32(min(minorVersion, newestMinorVersion)),
			UnrecognizedOptions: unknownOptions,
		})
	}
	login.Address = addressOf(c.socket.RemoteAddr())
	login.ServerAddress = addressOf(c.socket.LocalAddr())
	login.TLS = c.tls
	login.LongSecret = minorVersion >= longSecretMinorVersion

	if err := c.authenticate(&login); err != nil {
		return err
	}
	if err := c.socket.SetDeadline(time.Time{}); err != nil {
		return err
	}
	c.Out.Send(&pgproto3.AuthenticationOk{})
	pid, secret, err := c.session.Connect(login)
	if err != nil {
		return err
	}
	c.Out.Send(&pgproto3.BackendKeyData{ProcessID: uint32(pid), SecretKey: secret})
	return nil
}

// refuse tells the client why it gets no session.
func (c *Conn) refuse(err error) {
	if c.evicted.Load() {
		err = ErrTooManyClients()
	} else if errors.Is(err, os.ErrDeadlineExceeded) {
		err = pgerr.New(pgerr.QueryCanceled, "canceling authentication due to timeout")
	}
	code := pgerr.From(err).Code
	if code == pgerr.InternalError {
		return // an error of the socket: the client has gone, as a port probe does
	}
	_ = c.socket.SetWriteDeadline(time.Now().Add(ClosingGrace))
	c.Out.ReportFatal(err)
	if code == pgerr.ProtocolViolation {
		c.linger()
	}
}

func addressOf(end net.Addr) netip.AddrPort {
	address := end.(*net.TCPAddr).AddrPort()
	return netip.AddrPortFrom(address.Addr().Unmap(), address.Port())
}
