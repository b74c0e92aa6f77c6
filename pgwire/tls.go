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
	// tlsHandshakeRecord is the first byte from a client that starts TLS without asking.
	tlsHandshakeRecord = 0x16

	// The one-byte answers to a request for encryption.
	encryptionAccepted = 'S'
	encryptionDeclined = 'N'
)

// answerEncryptionRequest starts TLS if the client asks for it and the server has a
// certificate. It always declines GSSAPI.
func (c *Conn) answerEncryptionRequest(code uint32) error {
	if code != sslRequest || c.server.security.Certificate == nil {
		c.Out.AppendRaw(encryptionDeclined)
		return c.Out.Flush()
	}
	if !c.In.IsEmpty() {
		return pgerr.New(pgerr.ProtocolViolation, "received unencrypted data after SSL request")
	}
	c.Out.AppendRaw(encryptionAccepted)
	if err := c.Out.Flush(); err != nil {
		return err
	}
	return c.startTLS(c.stream)
}

// acceptDirectTLS does the handshake if the client opened with it, as with sslnegotiation=direct.
func (c *Conn) acceptDirectTLS() error {
	first, err := c.In.Peek(1)
	if err != nil {
		return err
	}
	if first[0] != tlsHandshakeRecord || c.server.security.Certificate == nil {
		return nil
	}
	fromStart := io.MultiReader(bytes.NewReader(c.In.Buffered()), c.stream)
	if err := c.startTLS(rewoundConn{Conn: c.stream, fromStart: fromStart}); err != nil {
		return err
	}
	if c.tls.NegotiatedProtocol != alpnProtocol {
		return pgerr.New(pgerr.ProtocolViolation, "received direct SSL connection request without ALPN protocol negotiation extension")
	}
	return nil
}

// rewoundConn is a connection that returns again the bytes that were already read from it.
type rewoundConn struct {
	net.Conn
	fromStart io.Reader
}

func (r rewoundConn) Read(p []byte) (int, error) { return r.fromStart.Read(p) }

// startTLS does the handshake, and makes In and Out use the encrypted stream.
func (c *Conn) startTLS(raw net.Conn) error {
	certificate := c.server.security.Certificate.Load()
	c.certificate = certificate.Leaf
	stream := tls.Server(raw, &tls.Config{
		Certificates:           []tls.Certificate{*certificate},
		MinVersion:             tls.VersionTLS12,
		NextProtos:             []string{alpnProtocol},
		SessionTicketsDisabled: true,
	})
	if err := stream.Handshake(); err != nil {
		c.server.log.Info("TLS handshake failed", "client", c.socket.RemoteAddr().String(), "error", err)
		c.Out.Fail()
		return c.Out.Err()
	}
	c.stream = stream
	c.tls = new(stream.ConnectionState())
	c.In.Reset(stream)
	return nil
}
