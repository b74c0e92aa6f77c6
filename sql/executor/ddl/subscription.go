package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/origin"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/upstream"
	"github.com/txdb/txdb/txn"
)

func subscriptionName(database catalog.OID, name string) catalog.Name {
	return catalog.Name{Parent: database, Class: catalog.SubscriptionNames, Name: name}
}

// subscription returns nil only if it may be missing.
func (d runner) subscription(name string, missingOK bool) *catalog.Subscription {
	sub := d.Catalog().Subscription(d.Catalog().Find(subscriptionName(d.Catalog().Database, name)))
	if sub == nil {
		d.raiseOrSkip(missingOK, pgerr.New(pgerr.UndefinedObject, `subscription "%s" does not exist`, name))
	}
	return sub
}

func (d runner) createSubscription(n *pg.CreateSubscriptionStmt) {
	sub := &catalog.Subscription{
		Header: d.header(d.Catalog().Database, n.Subname), Connection: n.Conninfo, Slot: n.Subname,
		PasswordRequired: true, Streaming: "p", SynchronousCommit: "off",
	}
	options := d.subscriptionOptions(n.Options, slices.Concat(storedOptions, []string{"connect", "enabled", "create_slot", "copy_data"})...)
	d.applyStored(sub, options)
	connect := options.flag("connect", true)
	options.excludeAll(!connect, "connect = false", "enabled", "create_slot", "copy_data")
	options.excludeAll(sub.Slot == "", "slot_name = NONE", "enabled", "create_slot")
	for _, name := range []string{"enabled", "create_slot"} {
		if sub.Slot == "" && options.flag(name, connect) {
			fail(pgerr.SyntaxError, "subscription with slot_name = NONE must also set %s = false", name)
		}
	}
	sub.Enabled = options.flag("enabled", connect)
	createSlot, copyData := options.flag("create_slot", connect), options.flag("copy_data", connect)
	if createSlot {
		d.requireNoBlock("CREATE SUBSCRIPTION ... WITH (create_slot = true)")
	}
	if !d.user().Has(catalog.CreateSubscription) {
		deny("create subscription", `Only roles with privileges of the "pg_create_subscription" role may create subscriptions.`)
	}
	d.require(acl.Create, sub.Parent)
	d.requireMayChange(sub)
	if name := subscriptionName(sub.Parent, sub.Name); d.Catalog().Find(name) != 0 {
		pgerr.Raise(alreadyExists(name))
	}
	d.checkConnection(sub)
	sub.Publications = addPublications(nil, n.Publication, sub.Name)
	if !connect {
		d.Notice(pgerr.Warning(pgerr.GeneralWarning, "subscription was created, but is not connected").WithHint(
			"To initiate replication, you must manually create the replication slot, enable the subscription, " +
				"and refresh the subscription."))
		d.put(sub)
		return
	}
	d.withPublisher(sub, func(publisher *upstream.Conn) {
		d.refreshTables(sub, publisher, copyData)
		if createSlot {
			d.putWithSlot(sub, publisher)
		} else {
			d.put(sub)
		}
	})
}

// putWithSlot makes the slot before it writes anything. A new slot waits for the publisher's
// open writes, and this transaction would be among them if the publisher is this server.
func (d runner) putWithSlot(sub *catalog.Subscription, publisher *upstream.Conn) {
	pgerr.Check(d.BeforeChange())
	pgerr.Check(publisher.CreateSlot())
	if err := run(d.Conn, func(d runner) { d.put(sub) }); err != nil {
		if dropErr := publisher.DropSlot(); dropErr != nil {
			d.Notice(pgerr.Warning(pgerr.GeneralWarning, "%v", dropErr))
		}
		pgerr.Raise(err)
	}
	d.notice(pgerr.SuccessfulCompletion, `created replication slot "%s" on publisher`, sub.Slot)
}

// requireMayChange keeps a subscription that can log in without a password to superusers.
func (d runner) requireMayChange(sub *catalog.Subscription) {
	if !sub.PasswordRequired && !d.user().Super {
		pgerr.Raise(pgerr.New(pgerr.InsufficientPrivilege, "password_required=false is superuser-only").
			WithHint("Subscriptions with the password_required option set to false may only be created or modified by the superuser."))
	}
}

// requireMayTransfer is the check of RENAME and OWNER.
func (d runner) requireMayTransfer(sub *catalog.Subscription) {
	d.requireMayChange(sub)
	d.require(acl.Create, sub.Parent)
}

func (d runner) checkConnection(sub *catalog.Subscription) {
	info := pgerr.Must(upstream.ParseConnInfo(sub.Connection))
	if upstream.IsRestricted(sub, d.existingRole(sub.Owner)) {
		pgerr.Check(info.CheckRestricted())
	}
}

func addPublications(publications []string, added []*pg.Node, subscription string) []string {
	for _, name := range distinctPublications(added) {
		if slices.Contains(publications, name) {
			fail(pgerr.DuplicateObject, `publication "%s" is already in subscription "%s"`, name, subscription)
		}
	}
	return slices.Concat(publications, bind.Strings(added))
}

func dropPublications(publications []string, dropped []*pg.Node, subscription string) []string {
	for _, name := range distinctPublications(dropped) {
		i := slices.Index(publications, name)
		if i < 0 {
			fail(pgerr.InvalidObjectDefinition, `publication "%s" is not in subscription "%s"`, name, subscription)
		}
		publications = slices.Concat(publications[:i], publications[i+1:])
	}
	if len(publications) == 0 {
		fail(pgerr.InvalidObjectDefinition, "cannot drop all the publications from a subscription")
	}
	return publications
}

func distinctPublications(nodes []*pg.Node) []string {
	names, seen := bind.Strings(nodes), map[string]bool{}
	for _, name := range names {
		if seen[name] {
			fail(pgerr.DuplicateObject, `publication name "%s" used more than once`, name)
		}
		seen[name] = true
	}
	return names
}

func (d runner) alterSubscription(n *pg.AlterSubscriptionStmt) {
	sub := d.ownedCopy(d.subscription(n.Subname, false)).(*catalog.Subscription)
	d.requireMayChange(sub)
	switch n.Kind {
	case pg.AlterSubscriptionType_ALTER_SUBSCRIPTION_OPTIONS:
		d.setSubscriptionOptions(sub, d.subscriptionOptions(n.Options, storedOptions...))
	case pg.AlterSubscriptionType_ALTER_SUBSCRIPTION_ENABLED:
		sub.Enabled = d.subscriptionOptions(n.Options, "enabled").flag("enabled", false)
		if sub.Enabled && sub.Slot == "" {
			fail(pgerr.ObjectNotInPrerequisiteState, "cannot enable subscription that does not have a slot name")
		}
	case pg.AlterSubscriptionType_ALTER_SUBSCRIPTION_CONNECTION:
		sub.Connection = n.Conninfo
		d.checkConnection(sub)
	case pg.AlterSubscriptionType_ALTER_SUBSCRIPTION_SKIP:
		sub.Skip = d.skippedLSN(sub, d.subscriptionOptions(n.Options, "lsn").text("lsn"))
	case pg.AlterSubscriptionType_ALTER_SUBSCRIPTION_REFRESH:
		d.refreshSubscription(sub, d.subscriptionOptions(n.Options, "copy_data"), "ALTER SUBSCRIPTION ... REFRESH")
	default:
		d.changePublications(sub, n)
	}
	d.put(sub)
}

func (d runner) changePublications(sub *catalog.Subscription, n *pg.AlterSubscriptionStmt) {
	options := d.subscriptionOptions(n.Options, "refresh", "copy_data")
	switch n.Kind {
	case pg.AlterSubscriptionType_ALTER_SUBSCRIPTION_ADD_PUBLICATION:
		sub.Publications = addPublications(sub.Publications, n.Publication, sub.Name)
	case pg.AlterSubscriptionType_ALTER_SUBSCRIPTION_DROP_PUBLICATION:
		sub.Publications = dropPublications(sub.Publications, n.Publication, sub.Name)
	default:
		sub.Publications = distinctPublications(n.Publication)
	}
	if options.flag("refresh", true) {
		d.refreshSubscription(sub, options, "ALTER SUBSCRIPTION with refresh")
	}
}

func (d runner) refreshSubscription(sub *catalog.Subscription, options subscriptionOptions, command string) {
	copyData := options.flag("copy_data", true)
	if !sub.Enabled {
		fail(pgerr.ObjectNotInPrerequisiteState, "%s is not allowed for disabled subscriptions", command)
	}
	d.requireNoBlock(command)
	d.withPublisher(sub, func(publisher *upstream.Conn) { d.refreshTables(sub, publisher, copyData) })
}

func (d runner) setSubscriptionOptions(sub *catalog.Subscription, options subscriptionOptions) {
	d.applyStored(sub, options)
	d.requireMayChange(sub)
	if sub.Enabled && sub.Slot == "" {
		fail(pgerr.ObjectNotInPrerequisiteState, "cannot set slot_name = NONE for enabled subscription")
	}
	switch {
	case options["failover"] == nil:
		return
	case sub.Enabled:
		fail(pgerr.ObjectNotInPrerequisiteState, `cannot set option "failover" for enabled subscription`)
	case sub.Slot == "":
		fail(pgerr.ObjectNotInPrerequisiteState, `cannot set option "failover" for a subscription that does not have a slot name`)
	}
	d.requireNoBlock("ALTER SUBSCRIPTION ... SET (failover)")
	d.withPublisher(sub, func(publisher *upstream.Conn) { pgerr.Check(publisher.SetFailover()) })
}

func (d runner) skippedLSN(sub *catalog.Subscription, text string) uint64 {
	if text == "none" {
		return 0
	}
	lsn := pgerr.Must(types.LSN.Parse(types.DefaultStyle(), text)).LSN()
	applied, _, err := origin.Position(d.Txn(), sub)
	pgerr.Check(err)
	switch {
	case lsn == 0:
		fail(pgerr.InvalidParameterValue, "invalid WAL location (LSN): %s", text)
	case lsn < applied:
		fail(pgerr.InvalidParameterValue, "skip WAL location (LSN %s) must be greater than origin LSN %s",
			types.FormatLSN(lsn), types.FormatLSN(applied))
	}
	return lsn
}

func (d runner) dropSubscription(n *pg.DropSubscriptionStmt) {
	found := d.subscription(n.Subname, n.MissingOk)
	if found == nil {
		return
	}
	sub := d.ownedCopy(found).(*catalog.Subscription)
	if sub.Slot == "" {
		d.remove(sub)
		return
	}
	d.requireNoBlock("DROP SUBSCRIPTION")
	detached := *sub
	detached.Slot = ""
	d.put(&detached)
	d.remove(sub)
	d.RestartSubscriber(sub) // it lets go of the slot, and then waits for this transaction
	err := run(d.Conn, func(d runner) {
		d.withPublisher(sub, func(publisher *upstream.Conn) {
			pgerr.Check(d.BeforeChange())
			pgerr.Check(publisher.DropSlot())
		})
	})
	switch {
	case err == nil:
		d.notice(pgerr.SuccessfulCompletion, `dropped replication slot "%s" on publisher`, sub.Slot)
	case pgerr.Is(err, pgerr.UndefinedObject): // as after an earlier try that did not commit
		d.notice(pgerr.SuccessfulCompletion, "%v", err)
	default:
		pgerr.Raise(pgerr.From(err).WithHint("To drop the subscription but not its slot, use ALTER SUBSCRIPTION ... DISABLE, " +
			"and then ALTER SUBSCRIPTION ... SET (slot_name = NONE)."))
	}
}

// replaceSubscription precedes each write of a subscription's descriptor. Its worker takes the
// lock too, just before each commit, so nothing is applied under an outdated descriptor.
func (d runner) replaceSubscription(old *catalog.Subscription, dropped bool) {
	d.lock(old.OID, txn.AccessExclusive)
	if !dropped {
		return
	}
	if old.Slot != "" {
		pgerr.Raise(pgerr.New(pgerr.DependentObjectsStillExist, `cannot drop subscription "%s" without its replication slot`, old.Name).
			WithHint("Use DROP SUBSCRIPTION."))
	}
	d.Txn().DropRelation(origin.Prefix(old))
}

func (d runner) requireNoSubscriptions(database catalog.OID) {
	if subs := d.Catalog().SubscriptionsOf(database); len(subs) > 0 {
		pgerr.Raise(pgerr.New(pgerr.ObjectInUse, `database "%s" is being used by logical replication subscription`,
			d.Catalog().Object(database).Head().Name).WithDetail(`Subscription "%s" is in it.`, subs[0].Name))
	}
}
