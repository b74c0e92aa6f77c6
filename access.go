package txdb

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"sync/atomic"

	"github.com/txdb/txdb/pgwire"
	"github.com/txdb/txdb/pgwire/auth"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor"
)

// Access says who may connect to a server, and how. The zero value trusts
// everyone on this machine, and nobody else.
type Access struct {
	// Password becomes that of the role postgres, unless the role has one
	// already. From then on every connection needs a password.
	Password string
	// ResetPassword makes Password replace the one that the role has.
	ResetPassword bool
	// TLSCert and TLSKey name the PEM files of a certificate chain and its key.
	TLSCert, TLSKey string
	// AllowPlaintext lets other machines connect without TLS.
	AllowPlaintext bool
}

// security checks all that can be checked before the data is open.
func (a Access) security(addr *net.TCPAddr) (pgwire.Security, error) {
	s := pgwire.Security{Exposed: !addr.IP.IsLoopback(), AllowPlaintext: a.AllowPlaintext}
	switch {
	case a.ResetPassword && a.Password == "":
		return s, errors.New("cannot reset the password: give the new one in TXDB_PASSWORD or by --password-file")
	case (a.TLSCert == "") != (a.TLSKey == ""):
		return s, errors.New("TLS needs both a certificate (--tls-cert) and its key (--tls-key)")
	case a.TLSCert != "":
		certificate, err := a.loadCertificate()
		if err != nil {
			return s, err
		}
		s.Certificate = &atomic.Pointer[tls.Certificate]{}
		s.Certificate.Store(certificate)
	}
	return s, nil
}

func (a Access) loadCertificate() (*tls.Certificate, error) {
	certificate, err := tls.LoadX509KeyPair(a.TLSCert, a.TLSKey)
	if err != nil {
		return nil, fmt.Errorf("cannot use TLS certificate %q with key %q: %w", a.TLSCert, a.TLSKey, err)
	}
	return &certificate, nil
}

// checkExposure refuses to expose a server that is not fit for it.
func (a Access) checkExposure(s pgwire.Security, hasPassword bool) error {
	const needsTLS = "TLS (--tls-cert and --tls-key, or else --allow-plaintext)"
	switch {
	case s.Exposed && !hasPassword && a.Password == "":
		return errors.New("cannot listen beyond loopback without a password (TXDB_PASSWORD or --password-file) and " + needsTLS)
	case s.Exposed && s.Certificate == nil && !s.AllowPlaintext:
		return errors.New("cannot listen beyond loopback without " + needsTLS)
	}
	return nil
}

func storedVerifier(engine *executor.Engine) string {
	return engine.Catalog().Role(catalog.Superuser).Verifier
}

// storePassword stores the first password, or the one that replaces it.
func (a Access) storePassword(engine *executor.Engine, log *slog.Logger) error {
	switch stored := storedVerifier(engine); {
	case a.Password == "" || !a.ResetPassword && auth.Matches(stored, a.Password):
		return nil
	case stored != "" && !a.ResetPassword:
		log.Warn("the role postgres keeps the password that it has; use ALTER ROLE or --reset-password to change it")
		return nil
	}
	verifier, err := auth.NewVerifier(a.Password)
	if err == nil {
		err = engine.SetSuperuserPassword(verifier)
	}
	if err != nil {
		return fmt.Errorf("cannot set the password of postgres: %w", err)
	}
	return nil
}

// makePrivate closes the data directory to other users.
func makePrivate(dir string) error {
	if dir == "" {
		return nil
	}
	info, err := os.Stat(dir)
	if err == nil && info.Mode().Perm()&0o077 != 0 {
		err = os.Chmod(dir, 0o700)
	}
	if err != nil {
		return fmt.Errorf("cannot make the data directory private to its owner: %w", err)
	}
	return nil
}

// url returns a connection string for the role and the database postgres.
func (a Access) url(addr *net.TCPAddr) string {
	if addr.IP.IsUnspecified() {
		addr = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: addr.Port}
	}
	u := url.URL{
		Scheme: "postgres", User: url.User(catalog.SuperuserName), Host: addr.String(), Path: "/postgres", RawQuery: "sslmode=disable",
	}
	if a.Password != "" {
		u.User = url.UserPassword(catalog.SuperuserName, a.Password)
	}
	if a.TLSCert != "" {
		u.RawQuery = "sslmode=require"
	}
	return u.String()
}
