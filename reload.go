package txdb

import (
	"context"
	"errors"
	"fmt"

	"github.com/txdb/txdb/internal/cluster/peer"
	"github.com/txdb/txdb/pgwire/auth"
)

// ReloadCertificates reads the TLS files again, those for clients and those for
// other nodes. New connections use them. If either set is bad, its old one stays.
func (s *Server) ReloadCertificates() error {
	return errors.Join(s.reloadClientCertificate(), s.reloadPeerCertificate())
}

func (s *Server) reloadClientCertificate() error {
	if s.security.Certificate == nil {
		return nil
	}
	certificate, err := s.config.loadCertificate()
	if err == nil {
		s.security.Certificate.Store(certificate)
	}
	return err
}

func (s *Server) reloadPeerCertificate() error {
	c := s.config.Cluster
	if c.PeerCert == "" {
		return nil
	}
	security, err := peer.MutualTLS(c.PeerCert, c.PeerKey, c.PeerCA)
	if err == nil {
		s.peers.Renew(security)
	}
	return err
}

// SetPassword replaces the password of the role postgres, in a cluster for all
// nodes. Open connections stay, and URL holds the new password from then on.
func (s *Server) SetPassword(ctx context.Context, password string) error {
	if password == "" {
		return errors.New("the password must not be empty")
	}
	verifier, err := auth.NewVerifier(password)
	if err == nil {
		err = s.wire.SetSuperuserPassword(ctx, verifier)
	}
	if err != nil {
		return fmt.Errorf("cannot set the password of postgres: %w", err)
	}
	access := s.config.Access
	access.Password = password
	access.ResetPassword = false
	s.access.Store(&access)
	return nil
}
