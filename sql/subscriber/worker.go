package subscriber

import (
	"slices"
	"strings"
	"time"

	"github.com/txdb/txdb/sql/admin"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/origin"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// worker is one run of a subscription, which lasts until an error or a change of the subscription.
type worker struct {
	admin.Worker
	set *Set
	oid catalog.OID
	// role is the one that the session was opened as.
	role catalog.OID

	// load sets the rest.

	sub   *catalog.Subscription
	owner *catalog.Role
	// position is the end of the last transaction that is committed here.
	position uint64
	// starts gives, for each table that is ready, the position from which transactions apply to it.
	starts map[catalog.OID]uint64
	// uncopied lists the other tables.
	uncopied []catalog.SubscribedTable

	// failedAt is the finish LSN of the transaction that could not be applied, if any.
	failedAt uint64
}

// giveUp ends a run whose subscription is no longer the one that it loaded.
func (w *worker) giveUp() error {
	w.Terminate()
	return pgerr.New(pgerr.AdminShutdown, "the subscription or its owner has changed")
}

// run is the job of a subscription.
func (s *Set) run(session admin.Worker, oid, role catalog.OID) error {
	w := &worker{Worker: session, set: s, oid: oid, role: role}
	defer w.report(func(st *status) { *st = status{failure: st.failure, counts: st.counts} })
	err := w.replicate()
	if err == nil || s.status(oid).restarted || w.committed() == nil {
		return nil // the change has launched it again, if there is work left
	}
	e := pgerr.From(err)
	if w.Context().Err() != nil || w.sub == nil {
		return err
	}
	w.report(func(st *status) {
		st.failure = failure{e, time.Now(), w.failedAt}
		if len(w.uncopied) > 0 {
			st.counts.copyErrors++
		} else {
			st.counts.applyErrors++
		}
	})
	if w.sub.DisableOnError && !isTransient(e.Code) {
		w.disable()
	}
	return err
}

// isTransient reports whether an error may go away by itself: that of a connection, a lock, a shortage or a shutdown.
func isTransient(code pgerr.Code) bool {
	inClass := func(class string) bool { return strings.HasPrefix(string(code), class) }
	return slices.ContainsFunc([]string{"08", "40", "53", "57", "58"}, inClass) ||
		code == pgerr.ObjectInUse || code == pgerr.LockNotAvailable
}

func (w *worker) report(change func(*status)) { w.set.update(w.oid, change) }

// committed returns the subscription as it is now, or nil.
func (w *worker) committed() *catalog.Subscription {
	return w.Server().Engine().Catalog().Subscription(w.oid)
}

func (w *worker) replicate() error {
	for {
		if err := w.Transact("read the subscription's position", w.load); err != nil || w.sub == nil {
			return err
		}
		if len(w.uncopied) == 0 {
			return w.follow()
		}
		if err := w.copyTables(); err != nil {
			return err
		}
	}
}

// lockSubscription waits for a change of the subscription, and keeps out any until the transaction ends.
func (w *worker) lockSubscription() (*catalog.Subscription, error) {
	err := w.Txn().LockTable(w.oid, txn.AccessShare, txn.Wait)
	return w.committed(), err
}

// load leaves w.sub nil if there is nothing to do, or if it is for the worker of a new owner.
func (w *worker) load() error {
	w.sub = nil
	sub, err := w.lockSubscription()
	if err != nil || sub == nil || !sub.Enabled || sub.Owner != w.role {
		return err
	}
	w.set.register(w.oid, w.Worker)
	cat := w.Executor().Catalog()
	w.sub = sub
	w.owner = cat.Role(sub.Owner)
	w.starts = map[catalog.OID]uint64{}
	w.uncopied = nil
	for _, table := range sub.Tables {
		switch start, ready, err := origin.Start(w.Txn(), sub, table); {
		case err != nil:
			return err
		case ready:
			w.starts[table.OID] = start
		case cat.Relation(table.OID) != nil:
			w.uncopied = append(w.uncopied, table)
		}
	}
	w.report(func(st *status) {
		st.copying, st.table = nil, 0
		if len(w.uncopied) > 0 {
			st.copying = sub
		}
	})
	w.position, _, err = origin.Position(w.Txn(), sub)
	return err
}

// requireUnchanged precedes a commit.
func (w *worker) requireUnchanged() error {
	sub, err := w.lockSubscription()
	if err == nil && (sub != w.sub || w.Executor().Catalog().User.Super != w.owner.Super) {
		return w.giveUp()
	}
	return err
}

// alter runs ALTER SUBSCRIPTION, whatever the owner may do.
func (w *worker) alter(action string) error {
	return w.RunAs(catalog.Superuser, func() error {
		_, err := w.Query("ALTER SUBSCRIPTION "+types.QuoteIdent(w.sub.Name)+" "+action, nil)
		return err
	})
}

func (w *worker) disable() {
	err := w.Transact("disable the subscription", func() error {
		if err := w.requireUnchanged(); err != nil {
			return err
		}
		return w.alter("DISABLE")
	})
	if err == nil { // otherwise the next run meets the error again
		w.Log().Warn("the subscription has been disabled because of an error", "subscription", w.sub.Name)
	}
}

// writerOf returns the role that writes a table. Unless run_as_owner is set it is the table's owner,
// whose triggers and defaults then get no more privileges than that role has.
func (w *worker) writerOf(cat *catalog.Path, table *catalog.Relation) (catalog.OID, error) {
	role := table.Owner
	if w.sub.RunAsOwner {
		role = w.role
	}
	writer := cat.Authority(role, cat.Database)
	switch {
	case role != w.role && !cat.MayBecome(cat.User.Role, role):
		return 0, pgerr.New(pgerr.InsufficientPrivilege, `role "%s" cannot SET ROLE to "%s"`, cat.User.Name, writer.Name)
	case table.RowSecurity && writer.ObeysPolicies(table):
		return 0, pgerr.New(pgerr.FeatureNotSupported, `user "%s" cannot replicate into relation with row-level security enabled: "%s"`,
			writer.Name, table.Name)
	}
	return role, nil
}
