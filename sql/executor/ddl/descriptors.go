package ddl

import (
	"cmp"
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

// present is the value of a record that needs only its key.
var present = []byte{1}

func catalogPlace() txn.Place { return txn.Pinned(0) }

// Bootstrap writes the catalog of a new server.
func Bootstrap(view *txn.View) error {
	return run(nil, func(runner) {
		for _, object := range []catalog.Object{
			&catalog.Database{
				Header: catalog.Header{OID: catalog.PostgresDatabase, Name: "postgres", Owner: catalog.Superuser},
				Locale: catalog.DatabaseLocale{Builtin: locale.UnicodeLocale},
			},
			publicSchema(catalog.PublicSchema, catalog.PostgresDatabase),
		} {
			pgerr.Check(view.Put(catalogPlace(), catalog.ObjectKey(object.Head().OID), pgerr.Must(catalog.Encode(object))))
			for name := range catalog.Names(object) {
				pgerr.Check(view.Put(catalogPlace(), name.Key(), present))
			}
		}
	})
}

func publicSchema(oid, database catalog.OID) *catalog.Schema {
	return &catalog.Schema{Header: catalog.Header{
		OID: oid, Parent: database, Name: "public", Comment: "standard public schema", Owner: catalog.DatabaseOwner,
		ACL: catalog.PublicSchemaACL(),
	}}
}

func (d runner) newOID() catalog.OID { return pgerr.Must(d.NewOID()) }

func (d runner) header(parent catalog.OID, name string) catalog.Header {
	return catalog.Header{OID: d.newOID(), Parent: parent, Name: name, Owner: d.user().OID}
}

func (d runner) lock(oid catalog.OID, mode txn.TableMode) {
	d.noteIfTemporary(oid)
	pgerr.Check(d.Txn().LockTable(oid, mode, txn.Wait))
}

// noteIfTemporary keeps a transaction that locks a temporary relation from being prepared.
// The lock would outlive the connection, which needs it in order to drop the relation.
func (d runner) noteIfTemporary(oid catalog.OID) {
	if r := d.Catalog().Relation(oid); r != nil && r.Temporary {
		d.Temporary()
	}
}

// lockDescriptor waits for others that are changing an object's descriptor, and keeps
// them out. Table locks alone would not, as some modes admit each other.
func (d runner) lockDescriptor(oid catalog.OID) catalog.Object {
	view := d.Txn().Newest()
	defer view.Close()
	entry, found, err := view.Get(catalogPlace(), catalog.ObjectKey(oid), true)
	pgerr.Check(err)
	if found {
		_, _, err = view.LockRow(entry.Ref, txn.ForUpdate, txn.Wait)
		pgerr.Check(err)
	}
	object := d.Catalog().Object(oid)
	if object == nil {
		fail(pgerr.UndefinedObject, "object %d was concurrently dropped", oid)
	}
	if oid < catalog.FirstUserOID && !found {
		fail(pgerr.InsufficientPrivilege, `permission denied: "%s" is a system catalog`, object.Head().Name)
	}
	return object
}

// edit returns a copy of a relation's descriptor, to change and put.
func (d runner) edit(oid catalog.OID) *catalog.Relation {
	return d.lockDescriptor(oid).(*catalog.Relation).Clone()
}

// put stores a new or changed object. The caller must not change it afterwards without another put.
func (d runner) put(object catalog.Object) {
	oid := object.Head().OID
	old := d.Catalog().Object(oid)
	if old == nil {
		d.applyDefaults(object)
	}
	known := catalog.References(old)
	for _, referenced := range catalog.References(object) {
		if referenced != oid && referenced != 0 && !slices.Contains(known, referenced) {
			referenced = d.describedBy(referenced)
			d.lock(referenced, txn.AccessShare)
			if element := d.Catalog().TypeObject(referenced); element != nil { // an array type is locked by its element's OID
				d.lock(element.Head().OID, txn.AccessShare)
			}
			if !d.Catalog().Exists(referenced) {
				fail(pgerr.UndefinedObject, "object %d was concurrently dropped", referenced)
			}
			d.requireTypeUsage(referenced)
		}
	}
	d.requireNoMemberClash(object)
	if r, ok := object.(*catalog.Relation); ok {
		d.checkShardKey(r)
	}
	if before, ok := old.(*catalog.Relation); ok {
		d.checkRowTypeChange(before, object.(*catalog.Relation))
		requireIdentityNotNull(before, object.(*catalog.Relation))
	}
	d.replace(oid, old, object)
}

func (d runner) remove(object catalog.Object) {
	oid := object.Head().OID
	d.replace(oid, d.lockDescriptor(oid), nil)
}

// replace writes the change from one state of an object to another, either of which may be nil.
func (d runner) replace(oid catalog.OID, old, object catalog.Object) {
	d.followReservable(old, object)
	view := d.Txn().Newest()
	defer view.Close()
	write := func(key, value []byte) {
		if value == nil {
			pgerr.Check(view.Remove(catalogPlace(), key))
		} else {
			pgerr.Check(view.Put(catalogPlace(), key, value))
		}
		pgerr.Check(d.Apply(catalog.Record{Key: key, Value: value}))
	}
	if sub, ok := old.(*catalog.Subscription); ok {
		d.replaceSubscription(sub, object == nil)
	}
	before, _ := old.(*catalog.Relation)
	after, _ := object.(*catalog.Relation)
	if before != nil && !suitsRunningPlans(before, after) && pgerr.Must(d.InUse(oid)) {
		fail(pgerr.ObjectInUse, `cannot change "%s" because it is being used by active queries or pending triggers`, before.Name)
	}
	oldNames, names := catalog.Names(old), catalog.Names(object)
	for name := range oldNames {
		if names[name] == 0 {
			pgerr.Check(view.Remove(catalogPlace(), name.Key()))
		}
	}
	for name, named := range names {
		if oldNames[name] != 0 {
			continue
		}
		if named == oid {
			d.requireTypeNameFree(name)
		}
		if pgerr.Must(view.Insert(catalogPlace(), name.Key(), present)) {
			pgerr.Raise(alreadyExists(name))
		}
	}
	oldFileNodes, fileNodes := fileNodesOf(before), fileNodesOf(after)
	if after != nil {
		recordVersions(after, oldFileNodes)
	}
	for _, fileNode := range fileNodes {
		if !slices.Contains(oldFileNodes, fileNode) {
			d.Txn().CreateRelation(table.Prefix(fileNode))
			write(catalog.FileNodeKey(fileNode), present)
		}
	}
	for _, fileNode := range oldFileNodes {
		if slices.Contains(fileNodes, fileNode) {
			continue
		}
		if after != nil {
			d.Txn().TransferReadMarks(table.Prefix(fileNode), table.Prefix(after.FileNode))
		}
		d.Txn().DropRelation(table.Prefix(fileNode))
		write(catalog.FileNodeKey(fileNode), nil)
	}
	for _, r := range []*catalog.Relation{before, after} {
		if r != nil && r.Sequence != nil {
			d.ReleaseSequence(r.Clone())
		}
	}
	if schema := d.Catalog().Schema(cmp.Or(object, old).Head().Parent); schema != nil && schema.Temporary {
		d.Temporary()
	}
	var value []byte
	if object != nil {
		value = pgerr.Must(catalog.Encode(object))
	}
	write(catalog.ObjectKey(oid), value)
}

// suitsRunningPlans reports whether a statement that was planned for a relation still reads and writes it rightly after a change.
func suitsRunningPlans(before, after *catalog.Relation) bool {
	sameColumn := func(a, b catalog.Column) bool {
		return a.Type == b.Type && a.Typmod == b.Typmod && a.NotNull == b.NotNull && a.Collation == b.Collation &&
			a.Reservable() == b.Reservable()
	}
	sameConstraint := func(a, b *catalog.Constraint) bool { return a.OID == b.OID }
	firesOtherwise := func(was catalog.Trigger) bool {
		t := after.Trigger(was.OID)
		return t != nil && (t.Function != was.Function || t.Before != was.Before ||
			t.ForEachRow != was.ForEachRow || t.Firing != was.Firing || t.OldTable != was.OldTable || t.NewTable != was.NewTable)
	}
	return after != nil && !slices.ContainsFunc(before.Triggers, firesOtherwise) &&
		slices.Equal(before.FileNodes(), after.FileNodes()) &&
		slices.EqualFunc(before.Columns, after.Columns, sameColumn) &&
		slices.EqualFunc(before.Constraints(), after.Constraints(), sameConstraint)
}

func fileNodesOf(r *catalog.Relation) []uint32 {
	if r == nil {
		return nil
	}
	return r.FileNodes()
}

func alreadyExists(name catalog.Name) *pgerr.Error {
	switch name.Class {
	case catalog.DatabaseNames:
		return pgerr.New(pgerr.DuplicateDatabase, `database "%s" already exists`, name.Name)
	case catalog.SchemaNames:
		return pgerr.New(pgerr.DuplicateSchema, `schema "%s" already exists`, name.Name)
	case catalog.ExtensionNames:
		return pgerr.New(pgerr.DuplicateObject, `extension "%s" already exists`, name.Name)
	case catalog.CollationNames:
		return pgerr.New(pgerr.DuplicateObject, `collation "%s" already exists`, name.Name)
	case catalog.PublicationNames:
		return pgerr.New(pgerr.DuplicateObject, `publication "%s" already exists`, name.Name)
	case catalog.SubscriptionNames:
		return pgerr.New(pgerr.DuplicateObject, `subscription "%s" already exists`, name.Name)
	case catalog.StatisticsNames:
		return pgerr.New(pgerr.DuplicateObject, `statistics object "%s" already exists`, name.Name)
	case catalog.SearchConfigNames, catalog.DictionaryNames:
		return pgerr.New(pgerr.UniqueViolation, `text search %s "%s" already exists`, name.Class.SearchKind(), name.Name)
	case catalog.RoleNames:
		return pgerr.New(pgerr.DuplicateObject, `role "%s" already exists`, name.Name)
	case catalog.RoutineNames:
		routine, _, _ := strings.Cut(name.Name, "\x00")
		return pgerr.New(pgerr.DuplicateFunction, `function "%s" already exists with same argument types`, routine)
	case catalog.OperatorNames:
		symbol, _, _ := strings.Cut(name.Name, "\x00")
		return pgerr.New(pgerr.DuplicateFunction, "operator %s already exists", symbol)
	case catalog.CastNames:
		return pgerr.New(pgerr.DuplicateObject, "the cast already exists")
	case catalog.TypeNames:
		return pgerr.New(pgerr.DuplicateObject, `type "%s" already exists`, name.Name)
	}
	return pgerr.New(pgerr.DuplicateTable, `relation "%s" already exists`, name.Name)
}

// renewFileNodes gives a table empty file nodes in place of its own.
func (d runner) renewFileNodes(r *catalog.Relation) {
	r.FileNode = d.newOID()
	r.Rewritten = true
	for i := range r.Indexes {
		if ix := &r.Indexes[i]; ix.Primary && !ix.Deferrable() {
			ix.FileNode = 0
		} else {
			d.emptyIndex(ix)
		}
	}
}
