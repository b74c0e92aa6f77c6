package main

import (
	"context"
	"log/slog"

	"github.com/txdb/txdb"
)

// reloader answers SIGHUP.
type reloader struct {
	server       *txdb.Server
	log          *slog.Logger
	passwordFile string
	// password is what the file last held. Only a change is applied, or renewing a certificate would undo an ALTER ROLE.
	password string
}

func (r *reloader) reload(ctx context.Context) {
	certificateErr := r.server.ReloadCertificates()
	if certificateErr != nil {
		r.log.Error("keeping the old certificate", "error", certificateErr)
	}
	passwordErr := r.reloadPassword(ctx)
	if passwordErr != nil {
		r.log.Error("keeping the old password", "error", passwordErr)
	}
	if certificateErr == nil && passwordErr == nil {
		r.log.Info("reloaded")
	}
}

func (r *reloader) reloadPassword(ctx context.Context) error {
	if r.passwordFile == "" {
		return nil
	}
	password, err := readPassword(r.passwordFile)
	if err != nil || password == r.password {
		return err
	}
	if err := r.server.SetPassword(ctx, password); err != nil {
		return err
	}
	r.password = password
	r.log.Info("the role postgres has the new password of its file")
	return nil
}
