package auth

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"slices"
	"strings"

	"github.com/xdg-go/scram"

	"github.com/txdb/txdb/sql/pgerr"
)

const (
	plainMechanism = "SCRAM-SHA-256"
	boundMechanism = "SCRAM-SHA-256-PLUS" // with channel binding
)

// ErrWrongPassword says that the client's proof was well-formed, and false.
var ErrWrongPassword = errors.New("wrong password")

// Exchange is the server's side of one SCRAM exchange. Offer its Mechanisms, and then call Challenge and Verify.
type Exchange struct {
	binding      scram.ChannelBinding
	conversation *scram.ServerConversation
}

// NewExchange starts checking a client against a verifier. certificate is the
// server's if the connection has TLS, and otherwise nil.
func NewExchange(verifier string, certificate *x509.Certificate) (*Exchange, error) {
	credentials, ok := parseVerifier(verifier)
	if !ok {
		return nil, pgerr.New(pgerr.DataCorrupted, "the stored password is damaged")
	}
	server, err := scram.SHA256.NewServer(func(string) (scram.StoredCredentials, error) { return credentials, nil })
	if err != nil {
		return nil, err
	}
	e := &Exchange{}
	if certificate != nil {
		// Binding is not offered if the certificate's signature has no hash, as with Ed25519.
		e.binding, _ = scram.NewTLSServerEndpointBinding(&tls.ConnectionState{PeerCertificates: []*x509.Certificate{certificate}})
	}
	e.conversation = server.NewConversationWithChannelBinding(e.binding)
	return e, nil
}

// Mechanisms lists those that the client may choose from.
func (e *Exchange) Mechanisms() []string {
	if e.binding.IsSupported() {
		return []string{boundMechanism, plainMechanism}
	}
	return []string{plainMechanism}
}

// Challenge answers the client's first message.
func (e *Exchange) Challenge(mechanism, message string) (string, error) {
	if !slices.Contains(e.Mechanisms(), mechanism) {
		return "", pgerr.New(pgerr.ProtocolViolation, "client selected an invalid SASL authentication mechanism")
	}
	reply, err := e.conversation.Step(message)
	asksForBinding := strings.HasPrefix(message, "p=")
	if err != nil || e.conversation.AuthzID() != "" || asksForBinding != (mechanism == boundMechanism) {
		return "", errMalformed()
	}
	return reply, nil
}

// Verify checks the client's proof, and returns the server's.
func (e *Exchange) Verify(message string) (string, error) {
	reply, err := e.conversation.Step(message)
	switch {
	case err == nil && e.conversation.Valid():
		return reply, nil
	case reply == scram.ErrInvalidProof:
		return "", ErrWrongPassword
	case reply == scram.ErrChannelBindingsDontMatch:
		return "", pgerr.New(pgerr.InvalidAuthorizationSpecification, "SCRAM channel binding check failed")
	}
	return "", errMalformed()
}

// errMalformed does not quote the message, which a confused client may have filled with its password.
func errMalformed() error { return pgerr.New(pgerr.ProtocolViolation, "malformed SCRAM message") }
