package executor

import (
	"errors"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/txn"
)

// Catalog returns the committed catalog.
func (e *Engine) Catalog() *catalog.Snapshot { return e.catalog.Load() }

// SetSuperuserPassword stores the verifier of the first role, and lets it log in.
// It fails rather than wait for a transaction that is changing the role.
func (e *Engine) SetSuperuserPassword(verifier string) error {
	client := e.db.NewClient(0)
	defer client.Close()
	t := client.Begin(txn.Options{})
	if err := e.putSuperuserPassword(t, verifier); err != nil {
		t.Rollback()
		return err
	}
	return t.Commit()
}

func (e *Engine) putSuperuserPassword(t *txn.Txn, verifier string) error {
	err := t.LockTable(catalog.Superuser, txn.ShareUpdateExclusive, txn.NoWait)
	if errors.Is(err, txn.ErrNotAvailable) {
		return errors.New("an open or prepared transaction is changing the role")
	}
	if err != nil {
		return err
	}
	role := *e.Catalog().Role(catalog.Superuser)
	role.Verifier = verifier
	role.ValidUntil = nil
	role.Login = true
	value, err := catalog.Encode(&role)
	if err != nil {
		return err
	}
	view := t.Newest()
	defer view.Close()
	return view.Put(txn.Pinned(0), catalog.ObjectKey(role.OID), value)
}
