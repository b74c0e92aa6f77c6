package check

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/builtins"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// env suffices for the expressions of indexes, which are immutable.
type env struct {
	ctx   context.Context
	style *types.Style
	builtins.TextSearchCatalog
}

func (e env) Style() *types.Style      { return e.style }
func (env) TransactionTime() time.Time { return time.Now() }
func (env) StatementTime() time.Time   { return time.Now() }
func (env) Memory() *quota.Account     { return nil }
func (e env) Interrupted() error       { return e.ctx.Err() }

// tables checks every table of every database at one snapshot, and adds what it finds to r.
func (r *Report) tables(ctx context.Context, engine *executor.Engine, progress func(string, int64)) error {
	client := engine.DB().NewClient(0)
	defer client.Close()
	reader := client.Begin(txn.Options{Level: txn.Snapshot, ReadOnly: true})
	if engine.DB().Standby() {
		reader.StartAtReplicas()
	}
	view, err := reader.Statement()
	if err != nil {
		return err
	}
	cat := engine.Catalog()
	for relation := range cat.Tables() {
		schema := cat.Schema(relation.Parent)
		database := cat.Object(schema.Parent).Head()
		path := catalog.NewPath(cat, schema.Parent, nil, catalog.Superuser, "").AsSuperuser()
		t := &tableCheck{
			Context:  bind.Context{Catalog: path, Env: env{ctx, types.DefaultStyle(), path}},
			report:   r,
			db:       engine.DB(),
			view:     view,
			relation: relation,
			name:     types.QuoteIdent(database.Name) + "." + types.QuoteIdent(schema.Name) + "." + types.QuoteIdent(relation.Name),
			progress: progress,
		}
		err := t.run()
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			t.problem("cannot be read: %v", err)
		}
	}
	return nil
}

// tableCheck is the check of one table and its indexes.
type tableCheck struct {
	bind.Context
	report   *Report
	db       *txn.DB
	view     *txn.View
	relation *catalog.Relation
	name     string
	progress func(string, int64)
	steps    int
	rows     int64
}

func (t *tableCheck) problem(format string, args ...any) {
	t.report.Problems = append(t.report.Problems, "table "+t.name+": "+fmt.Sprintf(format, args...))
}

// faults counts the keys that have one thing wrong with them.
type faults struct {
	count int
	first []byte
}

func (f *faults) note(wrong bool, key []byte) {
	if wrong {
		f.count++
		if f.count == 1 {
			f.first = bytes.Clone(key)
		}
	}
}

// reportFaults adds one problem for all the keys in f, if there are any.
func (t *tableCheck) reportFaults(f faults, what string) {
	if f.count > 0 {
		_, key := table.DescribeKey(t.Catalog.Snapshot, f.first)
		t.problem("%s: %d, the first at %s", what, f.count, cmp.Or(key, fmt.Sprintf("key %x", f.first)))
	}
}

// progressInterval is how many keys are checked between two reports of progress.
const progressInterval = 1024

// step counts a key. Now and then it reports progress, and fails if the check was interrupted.
func (t *tableCheck) step() error {
	t.steps++
	if t.steps%progressInterval != 1 {
		return nil
	}
	t.progress("Checking "+t.name, t.report.Rows)
	return t.Env.Interrupted()
}

func (t *tableCheck) run() (err error) {
	// Decoding trusts its input, which is just what is in doubt here.
	defer pgerr.OnPanic(func(p *pgerr.Panic) { err = fmt.Errorf("a stored value is malformed (%v)", p) })
	t.report.Tables++
	if err := t.checkShards(); err != nil {
		return err
	}
	if err := t.checkRows(); err != nil {
		return err
	}
	node := t.report.Node
	switch {
	case node == nil || node.Consistent:
		return t.checkIndexes()
	case len(node.Missing()) > 0:
		return nil
	}
	certain := len(t.report.Problems)
	err = t.checkIndexes()
	t.report.Doubts = append(t.report.Doubts, t.report.Problems[certain:]...)
	t.report.Problems = append([]string(nil), t.report.Problems[:certain]...)
	return err
}

func (t *tableCheck) checkIndexes() error {
	outdated, _, err := bind.Outdated(t.Context, t.relation)
	for i := range t.relation.Indexes {
		ix := &t.relation.Indexes[i]
		name := "index " + types.QuoteIdent(ix.Name) + " of table " + t.name
		switch {
		case !ix.Valid():
			t.report.Invalid = append(t.report.Invalid, name)
		case slices.Contains(outdated, ix):
			t.report.Outdated = append(t.report.Outdated, name)
		case ix.Clustered() || err != nil:
		case t.Catalog.RunsStoredCode(ix):
			t.report.Uncomputed = append(t.report.Uncomputed, name)
			err = t.checkEntriesLeadToRows(ix)
		default:
			err = t.checkIndex(ix)
		}
	}
	return err
}

// checkShards checks that each version is on the shard that its place maps to.
func (t *tableCheck) checkShards() error {
	var wrongShard faults
	for _, store := range t.relation.FileNodes() {
		err := t.db.Versions(table.Prefix(store), func(v txn.VersionInfo) error {
			wrongShard.note(v.Place < 0 || t.db.ShardOf(v.Place) != v.Shard, v.Key)
			return t.step()
		})
		if err != nil {
			return err
		}
	}
	t.reportFaults(wrongShard, "versions on the wrong shard")
	return nil
}

// eachRow visits the rows, each decoded into a writer that has only the given index.
func (t *tableCheck) eachRow(index catalog.OID, visit func(*table.Writer, txn.Ref) error) error {
	bound, err := bind.Backfill(t.Context, t.relation, index)
	if err != nil {
		return err
	}
	writer, decoder := table.NewBackfillWriter(bound, t.Env, nil)
	return t.view.Scan(t.wholeRelation(t.relation.FileNode), func(e txn.Entry) error {
		if err := t.step(); err != nil {
			return err
		}
		decoder.Columns(e.Value)
		table.WriterOf(e.Value) // panics if the end of the value is damaged
		return visit(writer, e.Ref)
	})
}

func (t *tableCheck) wholeRelation(store uint32) txn.Span {
	return txn.Span{Place: txn.Everywhere, Start: table.Prefix(store), End: table.Prefix(store + 1)}
}

// checkRows checks that each row's key and place follow from its values.
func (t *tableCheck) checkRows() error {
	var clustered catalog.OID
	if key := t.relation.PrimaryKey(); key != nil && key.Clustered() {
		clustered = key.OID
		t.report.Indexes++
	}
	var wrongKey, wrongSlot faults
	err := t.eachRow(clustered, func(w *table.Writer, row txn.Ref) error {
		t.report.Rows++
		t.rows++
		home, err := w.Home(row.Key)
		wrongKey.note(!bytes.Equal(home.Key, row.Key), row.Key)
		wrongSlot.note(bytes.Equal(home.Key, row.Key) && home.Place != row.Place, row.Key)
		return err
	})
	t.reportFaults(wrongKey, "rows under another key than their own")
	t.reportFaults(wrongSlot, "rows in the wrong slot")
	return err
}

// checkIndex looks up each row's entries. No two rows match the same one, so whatever
// the index holds beyond those leads to no row.
func (t *tableCheck) checkIndex(ix *catalog.Index) error {
	t.report.Indexes++
	var missing faults
	surplus := 0
	err := t.eachRow(ix.OID, func(w *table.Writer, row txn.Ref) error {
		wanted, held, err := w.Indexed(t.view, row)
		missing.note(held < wanted, row.Key)
		surplus -= held
		return err
	})
	if err != nil {
		return err
	}
	err = t.view.Scan(t.wholeRelation(ix.FileNode), func(txn.Entry) error {
		surplus++
		return t.step()
	})
	t.reportFaults(missing, "rows that index "+types.QuoteIdent(ix.Name)+" lacks")
	if err == nil && surplus != 0 {
		t.problem("entries of index %s that match no row: %d", types.QuoteIdent(ix.Name), surplus)
	}
	return err
}

// checkEntriesLeadToRows is what can be checked of an index without computing its keys, which would take a session.
func (t *tableCheck) checkEntriesLeadToRows(ix *catalog.Index) error {
	t.report.Indexes++
	var entries, surplus int64
	err := t.view.Scan(t.wholeRelation(ix.FileNode), func(e txn.Entry) error {
		row := table.RowOfEntry(t.relation, ix, e)
		_, found, err := t.view.Get(row.Place, row.Key, false)
		entries++
		if !found {
			surplus++
		}
		return cmp.Or(err, t.step())
	})
	switch name := types.QuoteIdent(ix.Name); {
	case err != nil:
	case surplus > 0:
		t.problem("entries of index %s that match no row: %d", name, surplus)
	case !ix.Inverted() && ix.Predicate == nil && entries != t.rows:
		t.problem("index %s has %d entries for %d rows", name, entries, t.rows)
	}
	return err
}
