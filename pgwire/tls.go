package pgwire

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"

	"github.com/txdb/txdb/sql/pgerr"
)

const (
	alpnProtocol = "postgresql"
	// tlsHandshake is the first byte from a client that starts TLS without asking.
	tlsHandshake = 0x16
)

// answerEncryption answers a request for TLS or GSSAPI.
func (c *conn) answerEncryption(code uint32) error {
	if code != sslRequest || c.server.security.Certificate == nil {
		c.out = append(c.out, 'N')
		return c.flush()
	}
	if c.in.start != c.in.end {
		return pgerr.New(pgerr.ProtocolViolation, "received unencrypted data after SSL request")
	}
	c.out = append(c.out, 'S')
	if err := c.flush(); err != nil {
		return err
	}
	return c.startTLS(c.socket)
}

// replayed is a connection whose first bytes were read already.
type replayed struct {
	net.Conn
	whole io.Reader
}

func (r replayed) Read(p []byte) (int, error) { return r.whole.Read(p) }

// acceptDirectTLS does the handshake if the client opened with it.
func (c *conn) acceptDirectTLS() error {
	first, err := c.in.peek(1)
	if err != nil || first[0] != tlsHandshake || c.server.security.Certificate == nil {
		return err
	}
	if err := c.startTLS(replayed{c.socket, io.MultiReader(bytes.NewReader(c.in.buf[c.in.start:c.in.end]), c.socket)}); err != nil {
		return err
	}
	if c.tls.NegotiatedProtocol != alpnProtocol {
		return pgerr.New(pgerr.ProtocolViolation, "received direct SSL connection request without ALPN protocol negotiation extension")
	}
	return nil
}

func (c *conn) startTLS(raw net.Conn) error {
	certificate := c.server.security.Certificate.Load()
	c.certificate = certificate.Leaf
	stream := tls.Server(raw, &tls.Config{
		Certificates: []tls.Certificate{*certificate},
		MinVersion:   tls.VersionTLS12, NextProtos: []string{alpnProtocol}, SessionTicketsDisabled: true,
	})
	if err := stream.Handshake(); err != nil {
		c.server.log.Info("TLS handshake failed", "client", c.socket.RemoteAddr().String(), "error", err)
		c.outErr = errClientLost
		return c.outErr
	}
	c.stream, c.in, c.tls = stream, input{source: stream, limit: c.in.limit}, new(stream.ConnectionState())
	return nil
}
