package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

// CONCURRENTLY moves an index through the states dead (or absent), delete-only, write-only and valid, or back, one step
// in each transaction. After each it waits for the transactions that may still have a plan for the state before. The
// table's ShareUpdateExclusive lock is kept throughout, which keeps out other DDL and no writer.
//
// The invariants:
//
//  1. The writers of a table know an index in at most two states, which are neighbours.
//  2. Unless it is dead, every entry of an index matches its row. No writer adds an entry before all remove them, by 1.
//  3. Once all writers know it as write-only, a row that has its entries keeps them through any change. The fill gives them
//     to the other rows, each while no transaction has an uncommitted write of it. See fill.go.
//  4. The index becomes valid only after the fill has committed, and no older snapshot reads it.
//
// Every state is a committed descriptor, so a crash, a failover or a cancel leaves an index that is valid or says that it is not.
// One that is not valid only becomes so by being built again in a new file node.

// The phases that wait, as PostgreSQL names them.
const (
	awaitingWriters = "waiting for writers before build"
	awaitingReaders = "waiting for readers before marking dead"
	awaitingDrop    = "waiting for readers before dropping"
)

// indexLock returns the lock for a statement on a table or one of its indexes. Nobody else writes a temporary table.
func (d runner) indexLock(name *pg.RangeVar, concurrently bool, otherwise txn.TableMode) txn.TableMode {
	cat := d.Catalog()
	oid := cat.Lookup(catalog.RelationNames, name.Schemaname, name.Relname)
	r := cat.Relation(oid)
	if r == nil {
		r = cat.TableOf(oid)
	}
	if !concurrently || r != nil && r.Temporary {
		return otherwise
	}
	return txn.ShareUpdateExclusive
}

// commit ends the statement's transaction, and begins another.
func (d runner) commit() {
	d.checkReservable()
	pgerr.Check(d.NextTransaction(true))
}

// online is a change of a table's indexes that takes several transactions.
type online struct {
	runner
	table catalog.OID
}

// runOnline runs a change of a table that the transaction has locked. If it fails, the indexes
// that it was building are left delete-only, so that they cost little and refuse no row.
func (d runner) runOnline(command string, r *catalog.Relation, change func(online)) {
	defer d.Txn().KeepTable(r.OID)()
	if command != "" {
		d.Progress().Start(command, r.OID)
		defer d.Progress().End()
	}
	o := online{d, r.OID}
	err := run(d.Conn, func(runner) { change(o) })
	if err != nil && !pgerr.Is(err, pgerr.StatementCompletionUnknown) {
		_ = run(d.Conn, func(runner) { o.abandon(r) }) // write-only is as safe, so the first error is the one to report
	}
	pgerr.Check(err)
}

// abandon makes delete-only the write-only indexes that the table did not have before.
func (o online) abandon(before *catalog.Relation) {
	pgerr.Check(o.NextTransaction(false))
	for _, ix := range o.relation().Indexes {
		if ix.State == catalog.IndexWriteOnly && !slices.Contains(before.FileNodes(), ix.FileNode) {
			o.setState(ix.OID, catalog.IndexDeleteOnly)
		}
	}
}

func (o online) relation() *catalog.Relation { return o.Catalog().Relation(o.table) }

// update changes the table's descriptor, and commits.
func (o online) update(change func(*catalog.Relation)) {
	r := o.edit(o.table)
	change(r)
	o.put(r)
	o.commit()
}

func (o online) setState(index catalog.OID, state catalog.IndexState) {
	o.update(func(r *catalog.Relation) { r.Index(index).State = state })
}

// await waits for the transactions whose locks on the table conflict with mode.
func (o online) await(phase string, mode txn.TableMode) {
	o.Progress().Phase(phase)
	pgerr.Check(o.Txn().AwaitLockers(o.table, mode, o.Progress().Lockers))
}

// build fills an index that the transaction has just added as delete-only. It leaves it write-only.
func (o online) build(index catalog.OID) {
	o.commit()
	o.Progress().Build(index)
	o.await(awaitingWriters, txn.Share)
	o.setState(index, catalog.IndexWriteOnly)
	o.await(awaitingWriters, txn.Share)
	o.fill(index)
}

// dateFromNow keeps the snapshots from before this transaction's commit from reading a file node.
func (o online) dateFromNow(fileNode uint32) {
	view := o.Txn().Newest()
	defer view.Close()
	pgerr.Check(view.Put(catalogPlace(), catalog.FileNodeKey(fileNode), present))
	pgerr.Check(o.Apply(catalog.Record{Key: catalog.FileNodeKey(fileNode), Value: present}))
}

// retire takes an index that is no longer valid through the remaining states, and drops it.
func (o online) retire(index catalog.OID) {
	o.await(awaitingReaders, txn.AccessExclusive)
	r := o.relation()
	// Writers are about to stop meeting the read marks in the index.
	o.Txn().TransferReadMarks(table.Prefix(r.Index(index).FileNode), table.Prefix(r.FileNode))
	for _, state := range []catalog.IndexState{catalog.IndexDeleteOnly, catalog.IndexDead} {
		if o.relation().Index(index).State != catalog.IndexDead {
			o.setState(index, state)
			o.await(awaitingDrop, txn.Share)
		}
	}
	o.update(part{indexPart, o.table, index}.eraseFrom)
}

// createConcurrently builds the last index of r, which the transaction has added as delete-only.
func (d runner) createConcurrently(before, r *catalog.Relation) {
	ix := r.Indexes[len(r.Indexes)-1]
	d.runOnline("CREATE INDEX CONCURRENTLY", before, func(o online) {
		o.build(ix.OID)
		o.dateFromNow(ix.FileNode)
		o.setState(ix.OID, catalog.IndexValid)
	})
}

// dropConcurrently runs DROP INDEX CONCURRENTLY. It reports false if the index is to be dropped in the ordinary way.
func (d runner) dropConcurrently(n *pg.DropStmt) bool {
	d.requireNoBlock("DROP INDEX CONCURRENTLY")
	switch {
	case len(n.Objects) > 1:
		fail(pgerr.FeatureNotSupported, "DROP INDEX CONCURRENTLY does not support dropping multiple objects")
	case n.Behavior == pg.DropBehavior_DROP_CASCADE:
		fail(pgerr.FeatureNotSupported, "DROP INDEX CONCURRENTLY does not support CASCADE")
	}
	name := d.rangeVar(n.Objects[0].GetList().Items)
	r, ix := d.find(name, d.indexLock(name, true, txn.AccessExclusive), txn.Wait, d.mayDrop)
	if ix == nil || r.Temporary {
		return false
	}
	dropped := part{indexPart, r.OID, ix.OID}
	if ix.Constraint != nil {
		d.refuseRequired("index "+ix.Name, dropped)
	}
	if r.IsPartitioned() {
		fail(pgerr.FeatureNotSupported, `cannot drop partitioned index "%s" concurrently`, ix.Name)
	}
	d.requireUnattached(r, dropped)
	if len(d.dependents(dropped)) > 0 { // which refuses it
		return false
	}
	d.runOnline("", r, func(o online) {
		if ix.Valid() {
			o.setState(ix.OID, catalog.IndexWriteOnly)
		}
		o.retire(ix.OID)
	})
	return true
}

// reindexConcurrently builds a twin of each index, and exchanges their file nodes. So an index keeps its OID.
func (d runner) reindexConcurrently(r *catalog.Relation, only *catalog.Index) {
	var chosen []catalog.Index
	for _, ix := range r.Indexes {
		name := d.Catalog().Schema(r.Parent).Name + "." + ix.Name
		switch {
		case only != nil && only.OID != ix.OID:
		case ix.Exclusion != nil && only != nil:
			fail(pgerr.FeatureNotSupported, "concurrent index creation for exclusion constraints is not supported")
		case ix.Exclusion != nil:
			d.Notice(pgerr.Warning(pgerr.FeatureNotSupported,
				`cannot reindex exclusion constraint index "%s" concurrently, skipping`, name))
		case !ix.Valid() && only == nil:
			d.Notice(pgerr.Warning(pgerr.ObjectNotInPrerequisiteState, `skipping reindex of invalid index "%s"`, name).
				WithHint("Use DROP INDEX or REINDEX INDEX."))
		case (ix.Clustered() || ix.Deferrable()) && d.isOutdated(r, &ix):
			unsupported(`rebuilding outdated index "%s" concurrently`, ix.Name)
		default:
			chosen = append(chosen, ix)
		}
	}
	d.runOnline("REINDEX CONCURRENTLY", r, func(o online) {
		for _, ix := range chosen {
			if ix.Clustered() { // it is the table, so there are only the waits that any rebuild ends with
				o.await(awaitingReaders, txn.AccessExclusive)
				o.await(awaitingDrop, txn.Share)
			} else {
				o.rebuild(ix)
			}
		}
	})
}

func (o online) rebuild(ix catalog.Index) {
	r := o.edit(o.table)
	twin := ix
	twin.OID = o.newOID()
	twin.FileNode = o.newOID()
	twin.Name = o.chooseName(&catalog.Relation{Header: catalog.Header{Parent: r.Parent, Name: ix.Name}}, nil, "ccnew")
	twin.State = catalog.IndexDeleteOnly
	twin.TwinOf = ix.OID
	twin.Constraint = nil
	twin.Primary = false
	twin.AttachedTo = 0
	twin.Comment = ""
	twin.Unique = ix.AlwaysUnique() // a deferrable index has the layout of one that is not unique
	r.Indexes = append(r.Indexes, twin)
	o.put(r)
	o.build(twin.OID)
	if ix.Deferrable() { // no check may be pending, as it names an entry of the old file node
		o.lock(o.table, txn.Share)
	}
	o.dateFromNow(twin.FileNode)
	o.update(func(r *catalog.Relation) {
		old, built := r.Index(ix.OID), r.Index(twin.OID)
		old.FileNode, built.FileNode = built.FileNode, old.FileNode
		old.Versions, built.Versions = built.Versions, old.Versions
		if !old.Valid() {
			built.State = old.State
		}
		old.State = catalog.IndexValid
		built.Name = o.chooseName(&catalog.Relation{Header: catalog.Header{Parent: r.Parent, Name: ix.Name}}, nil, "ccold")
		*old, *built = *built, *old // writers with old and new plans then lock the two file nodes in one order
	})
	o.retire(twin.OID)
}
