package pgwire

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session"
	"github.com/txdb/txdb/sql/types"
)

const (
	cancelRequest = 1234<<16 | 5678
	sslRequest    = 1234<<16 | 5679
	gssRequest    = 1234<<16 | 5680

	newestMinorVersion = 2
)

// startUp reads the client's first packets. They may ask for no session.
func (c *conn) startUp() (connected bool, err error) {
	if err := c.socket.SetDeadline(time.Now().Add(c.server.defaults.AuthenticationTimeout)); err != nil {
		return false, err
	}
	if c.evicted.Load() { // before the deadline was set
		return false, errTooManyClients()
	}
	if err := c.acceptDirectTLS(); err != nil {
		return false, err
	}
	for asked := map[uint32]bool{}; ; {
		body, err := c.in.frame(0, maxSmallBytes)
		if pgerr.Is(err, pgerr.ProtocolViolation) {
			return false, pgerr.New(pgerr.ProtocolViolation, "invalid length of startup packet")
		} else if err != nil {
			return false, err
		}
		f := fields{rest: body}
		switch code := uint32(f.int32()); {
		case (code == sslRequest || code == gssRequest) && c.tls == nil && !asked[code]:
			asked[code] = true
			if err := c.answerEncryption(code); err != nil {
				return false, err
			}
		case code == cancelRequest:
			pid := f.int32()
			c.server.backend.cancel(pid, f.rest)
			return false, nil
		case code>>16 != 3:
			return false, pgerr.New(pgerr.FeatureNotSupported, "unsupported frontend protocol %d.%d: server supports 3.0 to 3.%d", code>>16, uint16(code), newestMinorVersion)
		default:
			return true, c.logIn(uint16(code), &f)
		}
	}
}

// refuse tells the client why it gets no session, unless it has gone, as a port probe does.
func (c *conn) refuse(err error) {
	if c.evicted.Load() {
		err = errTooManyClients()
	} else if errors.Is(err, os.ErrDeadlineExceeded) {
		err = pgerr.New(pgerr.QueryCanceled, "canceling authentication due to timeout")
	}
	if e := pgerr.From(err); e.Code != pgerr.InternalError {
		e.Severity = "FATAL"
		_ = c.socket.SetWriteDeadline(time.Now().Add(closingGrace)) // if the socket is closed, the write fails too
		c.Report(e, 0)
		if e.Code == pgerr.ProtocolViolation {
			c.linger()
		}
	}
}

func (c *conn) logIn(minorVersion uint16, f *fields) error {
	login, unknownOptions, err := readLogin(f)
	if err != nil {
		return err
	}
	if minorVersion > newestMinorVersion || unknownOptions != nil {
		c.send(&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: 3<<16 | uint32(min(minorVersion, newestMinorVersion)), UnrecognizedOptions: unknownOptions})
	}
	login.LongSecret = minorVersion >= 2
	remote := c.socket.RemoteAddr().(*net.TCPAddr).AddrPort()
	login.Address, login.TLS = netip.AddrPortFrom(remote.Addr().Unmap(), remote.Port()), c.tls
	if err := c.authenticate(&login); err != nil {
		return err
	}
	if err := c.socket.SetDeadline(time.Time{}); err != nil {
		return err
	}
	c.send(&pgproto3.AuthenticationOk{})
	pid, secret, err := c.tenant.connect(login)
	if err != nil {
		return err
	}
	c.send(&pgproto3.BackendKeyData{ProcessID: uint32(pid), SecretKey: secret})
	return nil
}

func readLogin(f *fields) (login session.Login, unknownOptions []string, err error) {
	for {
		name := string(f.string())
		if name == "" || f.short {
			break
		}
		value := string(f.string())
		err = parser.CheckText(name + value)
		switch {
		case name == "user":
			login.User = clipName(value)
		case name == "database":
			login.Database = clipName(value)
		case name == "options" && err == nil:
			var settings [][2]string
			settings, err = parseOptions(value)
			login.Settings = append(settings, login.Settings...)
		case name == "replication" && err == nil:
			err = refuseReplication(value)
		case strings.HasPrefix(name, "_pq_."):
			unknownOptions = append(unknownOptions, name)
		default:
			login.Settings = append(login.Settings, [2]string{name, value})
		}
		if err != nil && !f.short {
			return login, nil, err
		}
	}
	if f.finish() != nil {
		return login, nil, pgerr.New(pgerr.ProtocolViolation, "invalid startup packet layout: expected terminator as last byte")
	}
	if login.User == "" {
		return login, nil, pgerr.New(pgerr.InvalidAuthorizationSpecification, "no PostgreSQL user name specified in startup packet")
	}
	login.Database = cmp.Or(login.Database, login.User)
	return login, unknownOptions, nil
}

// clipName cuts a name to the length of an identifier. As in PostgreSQL, one that is cut inside a character names nothing.
func clipName(name string) string {
	const longest = 63
	return strings.ToValidUTF8(name[:min(len(name), longest)], "\uFFFD")
}

func refuseReplication(value string) error {
	wanted, err := types.Bool.Parse(nil, value)
	switch {
	case value == "database" || err == nil && wanted.Bool():
		return pgerr.Unsupported("replication")
	case err != nil:
		return pgerr.New(pgerr.InvalidParameterValue, `invalid value for parameter "replication": "%s"`, value)
	}
	return nil
}

var (
	// An option is "-c name=value" or "--name=value". A backslash escapes a space.
	optionPattern = regexp.MustCompile(`^(?:-c\s*|--)([^\s=]+)=((?:\\.|\S)*)\s*`)
	escapePattern = regexp.MustCompile(`\\(.)`)
)

func parseOptions(options string) (settings [][2]string, err error) {
	for options = strings.TrimSpace(options); options != ""; {
		parts := optionPattern.FindStringSubmatch(options)
		if parts == nil {
			return nil, pgerr.New(pgerr.SyntaxError, "invalid command-line argument for server process: %s", options).
				WithHint(`Write each option as "-c name=value", with a backslash before any space in the value.`)
		}
		settings = append(settings, [2]string{strings.ReplaceAll(parts[1], "-", "_"), escapePattern.ReplaceAllString(parts[2], "$1")})
		options = options[len(parts[0]):]
	}
	return settings, nil
}
