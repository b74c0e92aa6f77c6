package tests

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/txdb/txdb"
)

// as returns a connection string with another user and password.
func as(address, user, password string) string {
	u, _ := url.Parse(address)
	u.User = url.UserPassword(user, password)
	return u.String()
}

// logIn returns "ok", or the refusal's SQLSTATE and message.
func logIn(t *testing.T, address string) string {
	t.Helper()
	conn, err := pgconn.Connect(t.Context(), address)
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code + " " + e.Message
	}
	must(t, err)
	must(t, conn.Close(t.Context()))
	return "ok"
}

func wrongPassword(user string) string {
	return `28P01 password authentication failed for user "` + user + `"`
}

// startUp opens a socket and sends a start-up packet.
func startUp(t *testing.T, address, user string) (*pgproto3.Frontend, net.Conn) {
	t.Helper()
	u, err := url.Parse(address)
	must(t, err)
	socket, err := net.Dial("tcp", u.Host)
	must(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	must(t, socket.SetDeadline(time.Now().Add(patience)))
	front := pgproto3.NewFrontend(socket, socket)
	front.Send(&pgproto3.StartupMessage{
		ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{"user": user, "database": "postgres"},
	})
	must(t, front.Flush())
	return front, socket
}

// next skips to the next message of a type.
func next[M pgproto3.BackendMessage](t *testing.T, front *pgproto3.Frontend) M {
	t.Helper()
	must(t, front.Flush())
	for {
		message, err := front.Receive()
		must(t, err)
		if wanted, ok := message.(M); ok {
			return wanted
		}
	}
}

func TestPassword(t *testing.T) {
	const password = "päss word/@:"
	address := start(t, txdb.Config{Access: txdb.Access{Password: password}, Settings: map[string]string{"authentication_timeout": "1"}})
	silent, _ := startUp(t, address, "postgres")
	equal(t, logIn(t, address), "ok")
	for _, user := range []string{"postgres", "nobody", "pg_monitor"} {
		equal(t, logIn(t, as(address, user, "wrong")), wrongPassword(user))
	}
	equal(t, logIn(t, as(address, "postgres", "")), wrongPassword("postgres"))
	equal(t, logIn(t, as(address, "nobody", password)), wrongPassword("nobody"))

	salt := func(user string) string {
		front, _ := startUp(t, address, user)
		front.Send(&pgproto3.SASLInitialResponse{AuthMechanism: "SCRAM-SHA-256", Data: []byte("n,,n=,r=nonce")})
		_, salt, _ := strings.Cut(string(next[*pgproto3.AuthenticationSASLContinue](t, front).Data), ",")
		return salt
	}
	equal(t, salt("nobody"), salt("nobody"))
	equal(t, salt("nobody") == salt("somebody"), false)
	equal(t, len(salt("nobody")), len(salt("postgres")))

	for _, malformed := range []pgproto3.FrontendMessage{
		&pgproto3.PasswordMessage{Password: password},
		&pgproto3.Query{String: "SELECT 1"},
		&pgproto3.SASLInitialResponse{AuthMechanism: "PLAIN", Data: []byte("n,,n=,r=nonce")},
		&pgproto3.SASLInitialResponse{AuthMechanism: "SCRAM-SHA-256", Data: []byte(password)},
		&pgproto3.SASLInitialResponse{AuthMechanism: "SCRAM-SHA-256", Data: make([]byte, 20_000)},
	} {
		front, _ := startUp(t, address, "postgres")
		front.Send(malformed)
		equal(t, next[*pgproto3.ErrorResponse](t, front).Code, "08P01")
	}
	equal(t, next[*pgproto3.ErrorResponse](t, silent).Code, "57014")
}

func TestFirstPassword(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Chmod(dir, 0o755))
	for _, round := range []struct {
		access       txdb.Access
		right, wrong string
	}{
		{txdb.Access{Password: "first secret"}, "first secret", ""},
		{txdb.Access{}, "first secret", ""},
		{txdb.Access{Password: "second secret"}, "first secret", "second secret"},
		{txdb.Access{Password: "second secret", ResetPassword: true}, "second secret", "first secret"},
	} {
		server, err := txdb.Start(txdb.Config{Dir: dir, Access: round.access})
		must(t, err)
		equal(t, logIn(t, as(server.URL(), "postgres", round.right)), "ok")
		equal(t, logIn(t, as(server.URL(), "postgres", round.wrong)), wrongPassword("postgres"))
		must(t, server.Close())
	}
	info, err := os.Stat(dir)
	must(t, err)
	equal(t, info.Mode().Perm(), 0o700)
	must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(" secret")) {
			t.Errorf("%s holds a password", path)
		}
		return err
	}))
}

// withCertificate adds a self-signed certificate for 127.0.0.1.
func withCertificate(t *testing.T, access txdb.Access) txdb.Access {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	access.TLSCert, access.TLSKey = filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	must(t, os.WriteFile(access.TLSCert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600))
	must(t, os.WriteFile(access.TLSKey, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
	return access
}

func TestTLS(t *testing.T) {
	access := withCertificate(t, txdb.Access{Password: "secret"})
	base, _, _ := strings.Cut(start(t, txdb.Config{Access: access}), "?")
	verified := base + "?sslmode=verify-full&sslrootcert=" + access.TLSCert
	for _, address := range []string{verified, verified + "&channel_binding=require", verified + "&sslnegotiation=direct",
		base + "?sslmode=disable"} {
		equal(t, logIn(t, address), "ok")
		equal(t, logIn(t, as(address, "postgres", "wrong")), wrongPassword("postgres"))
	}
	// A notification and a cancel both wake the connection by failing its read.
	play(t, verified, `
		a: SHOW ssl => on
		a: LISTEN c; SELECT pg_advisory_lock(1)
		b: NOTIFY c
		b: SELECT pg_advisory_lock(1) => waits
		a: SELECT bool_and(pg_cancel_backend(pid)) FROM txdb_waits => t
		b: => 57014
		b: SELECT length(repeat('x', 100000)) => 100000`)
}

func TestExposure(t *testing.T) {
	secure := withCertificate(t, txdb.Access{Password: rand.Text()})
	for phrase, access := range map[string]txdb.Access{
		"without a password": {TLSCert: secure.TLSCert, TLSKey: secure.TLSKey, AllowPlaintext: true},
		"without TLS":        {Password: "secret"},
		"needs both":         {Password: "secret", TLSCert: secure.TLSCert},
		"cannot use TLS":     {Password: "secret", TLSCert: secure.TLSKey, TLSKey: secure.TLSCert},
	} {
		server, err := txdb.Start(txdb.Config{Memory: true, Listen: "0.0.0.0:0", Access: access})
		if err == nil {
			must(t, server.Close())
		}
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v, want a refusal that says %q", err, phrase)
		}
	}
	for _, access := range []txdb.Access{secure, {Password: rand.Text(), AllowPlaintext: true}} {
		equal(t, logIn(t, start(t, txdb.Config{Listen: "0.0.0.0:0", Access: access})), "ok")
	}
}
