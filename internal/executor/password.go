package executor

import (
	"errors"

	"github.com/txdb/txdb/internal/sql/catalog"
	"github.com/txdb/txdb/internal/txn"
)

// Catalog returns the committed catalog.
func (e *Engine) Catalog() *catalog.Snapshot { return e.catalog.Load() }

// SetSuperuserPassword stores the verifier of the first role, and lets it log
// in. It is for the start of a server, before there are connections.
func (e *Engine) SetSuperuserPassword(verifier string) error {
	role := *e.Catalog().Role(catalog.Superuser)
	role.Verifier, role.ValidUntil, role.Login = verifier, nil, true
	value, err := catalog.Encode(&role)
	if err != nil {
		return err
	}
	client := e.db.NewClient(0)
	defer client.Close()
	t := client.Begin(txn.Options{})
	if err = t.LockTable(role.OID, txn.ShareUpdateExclusive, txn.NoWait); err == nil {
		view := t.Newest()
		err = view.Put(txn.Pinned(0), catalog.ObjectKey(role.OID), value)
		view.Close()
	} else if errors.Is(err, txn.ErrNotAvailable) {
		err = errors.New("a prepared transaction is changing the role")
	}
	if err != nil {
		t.Rollback()
		return err
	}
	return t.Commit()
}
