package subscriber

import (
	"io"
	"slices"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/origin"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/upstream"
	"github.com/txdb/txdb/txn"
)

// copyTables copies the tables that await it, at one snapshot and each in a transaction of its own. The subscription's
// slot is older than that snapshot and does not move meanwhile, so it has every change that the copies lack.
func (w *worker) copyTables() error {
	publisher, err := upstream.Connect(w.Context(), w.sub, w.owner)
	if err != nil {
		return err
	}
	defer publisher.Close()
	if err := publisher.RequireSlot(); err != nil {
		return err
	}
	position, err := publisher.BeginSnapshot()
	if err != nil {
		return err
	}
	tables, _, err := publisher.Tables()
	if err != nil {
		return err
	}
	published := map[[2]string]*upstream.Table{}
	for i, t := range tables {
		published[[2]string{t.Schema, t.Name}] = &tables[i]
	}
	for _, table := range w.uncopied {
		w.report(func(st *status) { st.table = table.OID })
		err := w.Transact("copy a table from the publisher", func() error {
			if err := w.copyTable(publisher, published, table.OID); err != nil {
				return err
			}
			sub, err := w.lockSubscription()
			if err != nil {
				return err
			}
			if !suitsCopy(w.sub, sub) || !slices.Contains(sub.Tables, table) {
				return w.giveUp()
			}
			return origin.Copied(w.Txn(), sub, table, position)
		})
		if err != nil {
			return err
		}
		w.report(func(st *status) { st.failure = failure{} })
	}
	return nil
}

func (w *worker) copyTable(publisher *upstream.Conn, published map[[2]string]*upstream.Table, oid catalog.OID) error {
	if err := w.Txn().LockTable(oid, txn.RowExclusive, txn.Wait); err != nil {
		return err
	}
	cat := w.Executor().Catalog()
	local := cat.Relation(oid)
	if local == nil {
		return nil
	}
	name := cat.Qualified(local.Parent, local.Name)
	remote := published[[2]string{cat.Schema(local.Parent).Name, local.Name}]
	if remote == nil {
		return pgerr.New(pgerr.UndefinedObject, "table %s is not in the publications on the publisher", name).
			WithHint("Use ALTER SUBSCRIPTION ... REFRESH PUBLICATION.")
	}
	if _, err := columnPositions(cat, local, remote.Columns); err != nil {
		return err
	}
	writer, err := w.writerOf(cat, local)
	if err != nil {
		return err
	}
	w.markOrigin()
	err = publisher.Copy(remote, func(data io.Reader) error {
		return w.RunAs(writer, func() error {
			return w.CopyFrom("COPY "+name+" ("+remote.ColumnList()+") FROM STDIN "+publisher.CopyFormat(), data)
		})
	})
	if err == nil {
		w.Log().Info("copied a table from the publisher", "subscription", w.sub.Name, "table", name)
	}
	return err
}

// markOrigin lets this server's own subscribers tell the transaction from those of its clients.
func (w *worker) markOrigin() { w.Txn().SetOrigin(w.sub.Origin()) }
