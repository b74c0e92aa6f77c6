package table

import (
	"bytes"
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/storage/keyspace"
	"github.com/txdb/txdb/txn"
)

// Namer is what the message of a violation needs of the connection.
type Namer interface {
	Catalog() *catalog.Path
	// KeyNames returns an index's keys as messages show them.
	KeyNames(*catalog.Relation, *catalog.Index) []string
}

// Conn is what a Writer needs of the connection.
type Conn interface {
	Namer
	Txn() *txn.Txn
	NextRowID() (int64, error)
	// Queue keeps work for the end of the statement. It must copy the values and the keys.
	Queue(Event) error
	// IsReplica reports whether session_replication_role is replica.
	IsReplica() bool
}

// Writer writes one table. The row to write is in Row.
type Writer struct {
	Row []types.Value
	// Written is the key of the row that was last written. The next write reuses its bytes.
	Written []byte

	target      *plan.Target
	env         function.Env
	conn        Conn
	memory      function.Call
	generate    func() error
	checks      []eval.Func
	viewChecks  []eval.Test // one for each of the target's ViewChecks
	inPartition eval.Test   // nil unless the table is a partition
	primary     *index      // nil if rows have hidden ids
	indexes     []*index
	// referenceable marks the columns of keys that a foreign key could refer to, and the shard key. A change of one takes the
	// strongest lock.
	referenceable []bool
	changed       []bool
	// nextID is the hidden id of the next new row, or zero if none has been drawn.
	nextID int64
	// shardKey is the position of the column that places the rows, or -1.
	shardKey int
	// isLogged says that the changes go to the change feed, while that is on.
	isLogged bool

	saved, eventValues              []types.Value
	key, value, scratch, oldScratch []byte
}

// index is an index with its expressions compiled over Row.
type index struct {
	*plan.Index
	keys    *eval.List
	where   eval.Test
	covered []int
	placing int   // as plan.Table.PlacingKey gives it
	reads   []int // the columns that its entries depend on
	// old and updated are the entries of the row before and after a write.
	old, updated entry
	// exclusion is nil unless it has such a constraint. claimed says that ON CONFLICT has written the claims of Row.
	exclusion *exclusion
	claimed   bool
}

// entry is where an index holds a row.
type entry struct {
	present, unique bool
	place           txn.Place
	key             []byte
	keyLength       int // without the row's key
	values          []types.Value
	// In an inverted index, these start the keys of the entries, and key ends them. The terms are in order.
	terms, claims []string
}

// NewWriter compiles a target.
func NewWriter(c *eval.Compiler, target *plan.Target, conn Conn) *Writer {
	n := len(target.Columns)
	w := &Writer{
		Row: c.Slots[target.First:target.Col(n)], target: target, env: c.Env, conn: conn, generate: c.Assign(target.Generated),
		referenceable: make([]bool, n), changed: make([]bool, n), saved: make([]types.Value, n),
	}
	w.memory.Env = c.Env
	w.isLogged = target.Publishable() && !target.Rebuilding
	w.shardKey = target.ShardKey()
	if w.shardKey >= 0 { // changing it moves the row
		w.referenceable[w.shardKey] = true
	}
	for _, e := range target.Conditions {
		w.checks = append(w.checks, c.Compile(e))
	}
	if target.InPartition != nil {
		w.inPartition = c.Test(target.InPartition)
	}
	for _, view := range target.ViewChecks {
		w.viewChecks = append(w.viewChecks, c.Test(view.Condition))
	}
	for _, bound := range target.Indexed {
		ix := &index{Index: bound, keys: c.List(bound.Exprs), where: c.Test(bound.Where), covered: bound.Covered()}
		ix.placing = target.PlacingKey(bound)
		cols := plan.ColsOf(bound.Exprs...).Union(bound.Where.Cols())
		for position := range n {
			if cols.Has(target.Col(position)) || slices.Contains(ix.covered, position) {
				ix.reads = append(ix.reads, position)
			}
		}
		if bound.Exclusion != nil {
			ix.exclusion = newExclusion(target.Relation, bound)
		}
		if bound.Unique && bound.Where == nil {
			for _, position := range bound.KeyColumns() {
				w.referenceable[position] = true
			}
		}
		if bound.Clustered() {
			w.primary = ix
		} else {
			w.indexes = append(w.indexes, ix)
		}
	}
	return w
}

// locate computes the entry for Row. row is needed unless the entry's key is the values only.
func (w *Writer) locate(ix *index, e *entry, row txn.Ref) (err error) {
	e.terms, e.claims = nil, nil
	e.present, err = ix.where()
	if !e.present || err != nil {
		return err
	}
	e.values, _, err = ix.keys.Get()
	if err != nil {
		return err
	}
	if ix.Inverted() {
		return w.locateTerms(ix, e, row)
	}
	e.key, e.place, e.unique = appendKey(e.key[:0], w.target.Table, ix.Index, e.values), row.Place, keyIsValuesOnly(ix.Index, e.values)
	e.keyLength = len(e.key)
	if ix.AlwaysUnique() {
		i := ix.placing
		e.place = PlaceOf(w.target.Relation, ix.Exprs[i].Type, ix.Collators[i], e.values[i], &w.scratch)
	}
	if !e.unique && row.Key != nil {
		e.key = append(e.key, row.Key[keyspace.RelationPrefixLen:]...)
	}
	if len(e.key) > txn.MaxKeyBytes {
		return w.keyTooLong(ix, len(e.key))
	}
	return nil
}

func (w *Writer) encodeRow() []byte {
	w.value = w.value[:0]
	for i, v := range w.Row {
		w.value = w.target.Types[i].AppendColumn(w.value, v)
	}
	w.value = appendWriter(w.value, w.conn.Txn().WriterID())
	return w.value
}

// Generate computes Row's generated columns.
func (w *Writer) Generate() error { return w.generate() }

// Complete computes a new row's generated columns and checks its constraints.
func (w *Writer) Complete() error {
	if err := w.generate(); err != nil {
		return err
	}
	return w.check()
}

// Insert stores a completed row.
func (w *Writer) Insert(view *txn.View) error {
	row, err := w.insertRow(view)
	if err != nil {
		return err
	}
	if err := w.captureInsert(); err != nil {
		return err
	}
	w.Written = row.Key
	if err := w.Index(view, row); err != nil || w.target.Rebuilding {
		return err
	}
	if err := w.CheckViews(); err != nil {
		return err
	}
	return w.queueForeignKeys(nil, w.Row, row, false)
}

// placeRow returns where Row is to be inserted.
func (w *Writer) placeRow() (_ txn.Ref, err error) {
	if ix := w.primary; ix != nil {
		err := w.locate(ix, &ix.updated, txn.Ref{})
		return txn.Ref{Place: ix.updated.place, Key: ix.updated.key}, err
	}
	if w.nextID == 0 {
		w.nextID, err = w.conn.NextRowID()
	}
	return w.withHiddenID(types.NewInt(w.nextID)), err
}

// withHiddenID returns where Row is stored under an id, in a table without a clustered key.
func (w *Writer) withHiddenID(id types.Value) txn.Ref {
	w.key = types.Int8.AppendKey(appendPrefix(w.key[:0], w.target.FileNode), id, types.KeyOrder{})
	if i := w.shardKey; i >= 0 {
		return txn.Ref{Place: PlaceOf(w.target.Relation, w.target.Types[i], nil, w.Row[i], &w.scratch), Key: w.key}
	}
	return txn.Ref{Place: PlaceOf(w.target.Relation, types.Int8, nil, id, &w.scratch), Key: w.key}
}

func (w *Writer) insertRow(view *txn.View) (txn.Ref, error) {
	row, err := w.placeRow()
	if err != nil {
		return row, err
	}
	return row, w.storeRow(view, row)
}

// storeRow writes Row where placeRow has said.
func (w *Writer) storeRow(view *txn.View, row txn.Ref) error {
	w.nextID = 0
	if w.primary != nil {
		return w.insertUnique(view, w.primary, w.encodeRow())
	}
	return view.Put(row.Place, row.Key, w.encodeRow())
}

func (w *Writer) insertUnique(view *txn.View, ix *index, value []byte) error {
	rowOf := w.rowOf
	if ix == w.primary {
		rowOf = nil
	}
	duplicate, err := view.InsertEntry(ix.updated.place, ix.updated.key, value, rowOf)
	if err == nil && duplicate {
		return w.duplicate(ix)
	}
	return err
}

func (w *Writer) rowOf(entry []byte) (txn.Place, []byte) {
	place, key, _ := ReadEntry(w.target.Relation, entry, nil)
	return place, key
}

// Index adds Row's entries to the secondary indexes.
func (w *Writer) Index(view *txn.View, row txn.Ref) error {
	for _, ix := range w.indexes {
		ix.old.present = false
		if err := w.reindex(view, ix, row); err != nil {
			return err
		}
	}
	return nil
}

// reindex replaces the entry ix.old, if present, by the one for Row.
func (w *Writer) reindex(view *txn.View, ix *index, row txn.Ref) error {
	ix.updated.present = false
	if ix.Ready() {
		if err := w.locate(ix, &ix.updated, row); err != nil {
			return err
		}
	}
	return w.replaceEntry(view, ix, row)
}

// replaceEntry replaces the entry ix.old by ix.updated, either of which may be absent.
func (w *Writer) replaceEntry(view *txn.View, ix *index, row txn.Ref) error {
	if ix.Inverted() {
		return w.replaceTerms(view, ix)
	}
	old, updated := &ix.old, &ix.updated
	inPlace := old.present && updated.present && old.place == updated.place && bytes.Equal(old.key, updated.key)
	if old.present && !inPlace {
		if err := view.Remove(old.place, old.key); err != nil {
			return err
		}
	}
	if !updated.present {
		return nil
	}
	value := w.entryValue(ix, row)
	if inPlace {
		return view.Replace(updated.place, updated.key, value)
	}
	if updated.unique {
		return w.insertUnique(view, ix, value)
	}
	if mustBeUnique(ix.Index, updated.values) {
		if err := w.deferUnique(view, ix); err != nil {
			return err
		}
	}
	return view.Put(updated.place, updated.key, value)
}

func (w *Writer) entryValue(ix *index, row txn.Ref) []byte {
	w.value = appendEntryValue(w.value[:0], row)
	for _, position := range ix.covered {
		w.value = w.target.Types[position].AppendColumn(w.value, w.Row[position])
	}
	return w.value
}

// deferUnique queues the check of a deferrable key. The write waits for no other writer,
// but takes the value's lock if that is free, so that the first writer wins.
func (w *Writer) deferUnique(view *txn.View, ix *index) error {
	updated := &ix.updated
	place := PlaceOf(w.target.Relation, ix.Exprs[0].Type, ix.Collators[0], updated.values[0], &w.scratch)
	value := txn.Ref{Place: place, Key: updated.key[:updated.keyLength]}
	if err := view.LockValue(value.Place, value.Key, false); err != nil {
		return err
	}
	return w.conn.Queue(Event{
		Kind: CheckUnique, Table: w.target.OID, Constraint: ix.Constraint.OID, Values: updated.values,
		Row: txn.Ref{Place: updated.place, Key: updated.key}, Value: value,
	})
}

// Compare computes Row's generated columns and notes how it differs from old.
// It returns the lock that the update needs.
func (w *Writer) Compare(old []types.Value) (txn.RowMode, error) {
	if err := w.generate(); err != nil {
		return 0, err
	}
	return w.noteChanges(old), nil
}

func (w *Writer) noteChanges(old []types.Value) txn.RowMode {
	mode := txn.ForNoKeyUpdate
	for i, v := range w.Row {
		w.changed[i] = v != old[i]
		if w.changed[i] {
			t := w.target.Types[i]
			w.scratch = types.AppendValue(w.scratch[:0], t.InPresentForm(v))
			w.oldScratch = types.AppendValue(w.oldScratch[:0], t.InPresentForm(old[i]))
			w.changed[i] = !bytes.Equal(w.scratch, w.oldScratch)
		}
		if !w.changed[i] {
			w.Row[i] = old[i] // the index entries that stay have it in this form
		}
		if w.changed[i] && w.referenceable[i] {
			mode = txn.ForUpdate
		}
	}
	return mode
}

// ModeFor returns the lock that is enough for any update of the columns that have a value.
func (w *Writer) ModeFor(values []*plan.Expr) txn.RowMode {
	for i, e := range values {
		if w.referenceable[i] && (e != nil || w.target.Columns[i].Generated) {
			return txn.ForUpdate
		}
	}
	return txn.ForNoKeyUpdate
}

func (w *Writer) anyChanged(columns []int) bool {
	return slices.ContainsFunc(columns, func(position int) bool { return w.changed[position] })
}

// Update replaces a row, locked in the mode that Compare returned, by Row.
func (w *Writer) Update(view *txn.View, row txn.Ref, old []types.Value, mode txn.RowMode) error {
	if err := w.check(); err != nil {
		return err
	}
	if err := w.relock(view, row, mode, plan.DoUpdate); err != nil {
		return err
	}
	now, moved := row, false
	// A row with a hidden id gets a new one when its shard key changes, since a key has one place for good.
	if w.primary != nil && w.anyChanged(w.primary.reads) || w.shardKey >= 0 && w.changed[w.shardKey] {
		var err error
		now, err = w.placeRow()
		if err != nil {
			return err
		}
		moved = !bytes.Equal(now.Key, row.Key)
	}
	w.Written = now.Key
	if moved {
		if err := view.Move(row, now.Place, now.Key); err != nil {
			return err
		}
		if err := w.storeRow(view, now); err != nil {
			return err
		}
	} else if err := view.Update(row, w.encodeRow(), mode == txn.ForUpdate); err != nil {
		return err
	}
	if err := w.captureUpdate(old, mode); err != nil {
		return err
	}
	for _, ix := range w.indexes {
		if !moved && !w.anyChanged(ix.reads) {
			continue
		}
		copy(w.saved, w.Row)
		copy(w.Row, old)
		err := w.locateOld(view, ix, row)
		copy(w.Row, w.saved)
		if err == nil {
			err = w.reindex(view, ix, now)
		}
		if err != nil {
			return err
		}
	}
	if err := w.CheckViews(); err != nil {
		return err
	}
	return w.queueForeignKeys(old, w.Row, now, moved && row.Version == 0)
}

// Delete removes a locked row, whose values are in Row.
func (w *Writer) Delete(view *txn.View, row txn.Ref) error {
	if err := w.relock(view, row, txn.ForUpdate, plan.DoDelete); err != nil {
		return err
	}
	if err := view.Delete(row); err != nil {
		return err
	}
	if err := w.captureDelete(); err != nil {
		return err
	}
	w.Written = row.Key
	if err := w.unindex(view, row); err != nil {
		return err
	}
	return w.queueReferences(w.target.References, w.Row, nil)
}

// unindex removes Row's entries from the secondary indexes.
func (w *Writer) unindex(view *txn.View, row txn.Ref) error {
	for _, ix := range w.indexes {
		ix.updated.present = false
		err := w.locateOld(view, ix, row)
		if err == nil {
			err = w.replaceEntry(view, ix, row)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
