package subscriber

import (
	"slices"

	"github.com/jackc/pglogrepl"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// target maps a table of the publisher to the local one of the same name.
type target struct {
	remote *pglogrepl.RelationMessage

	// The rest was worked out from this state of the catalog, and local was locked in this batch.
	snapshot *catalog.Snapshot
	batch    uint64

	local  *catalog.Relation
	writer catalog.OID
	// start is the position from which transactions apply, if the table is subscribed at all.
	start      uint64
	subscribed bool
	// columns has one entry for each of the publisher's.
	columns []column
	// keyErr says why an UPDATE or a DELETE cannot find its row, if it cannot.
	keyErr error
	// statements holds the prepared ones by their shapes.
	statements map[string]*executor.Statement
}

type column struct {
	*catalog.Column
	typ *types.Type
	// isKey says that the column is compared to find a row, and isIndexed that some index has it as a key.
	isKey, isIndexed bool
}

func (t *target) name() string { return t.remote.Namespace + "." + t.remote.RelationName }

// open returns the locked target of one of the publisher's tables, or nil if the present transaction does not apply to it.
func (a *applier) open(remote uint32) (*target, error) {
	t := a.targets[remote]
	if t == nil {
		return nil, errProtocol("relation %d has not been described", remote)
	}
	for cat := a.Executor().Catalog(); t.snapshot != cat.Snapshot || t.batch != a.batches; cat = a.Executor().Catalog() {
		if t.snapshot != cat.Snapshot {
			if err := a.resolve(t, cat); err != nil {
				return nil, err
			}
		}
		if err := a.Txn().LockTable(t.local.OID, txn.RowExclusive, txn.Wait); err != nil {
			return nil, err
		}
		t.batch = a.batches
	}
	if !t.subscribed || a.finish() < t.start {
		return nil, nil
	}
	if t.statements == nil {
		return t, a.mapColumns(t, a.Executor().Catalog())
	}
	return t, nil
}

func (a *applier) resolve(t *target, cat *catalog.Path) error {
	local, err := cat.ReplicationTarget(t.remote.Namespace, t.remote.RelationName)
	if err != nil {
		return err
	}
	*t = target{remote: t.remote, snapshot: cat.Snapshot, local: local}
	t.start, t.subscribed = a.starts[local.OID]
	return nil
}

// mapColumns waits for a change that applies, since one from before the table's copy may have columns that are gone.
func (a *applier) mapColumns(t *target, cat *catalog.Path) (err error) {
	names := make([]string, len(t.remote.Columns))
	for i, c := range t.remote.Columns {
		names[i] = c.Name
	}
	positions, err := columnPositions(cat, t.local, names)
	if err != nil {
		return err
	}
	t.writer, err = a.writerOf(cat, t.local)
	if err != nil {
		return err
	}
	var key []int
	key, t.keyErr = t.chooseKey(positions)
	t.columns = make([]column, len(positions))
	for i, position := range positions {
		c := &t.local.Columns[position]
		hasIt := func(ix catalog.Index) bool { return slices.Contains(ix.KeyColumns(), position) }
		t.columns[i] = column{c, cat.Type(c.Type), slices.Contains(key, position), slices.ContainsFunc(t.local.Indexes, hasIt)}
	}
	t.statements = map[string]*executor.Statement{}
	return nil
}

// columnPositions finds the publisher's columns in the local table.
func columnPositions(cat *catalog.Path, local *catalog.Relation, names []string) ([]int, error) {
	positions := make([]int, len(names))
	for i, name := range names {
		positions[i] = local.ColumnIndex(name)
		problem := ""
		if positions[i] < 0 {
			problem = "is missing replicated column"
		} else if local.Columns[positions[i]].Generated {
			problem = "has incompatible generated column"
		}
		if problem != "" {
			return nil, pgerr.New(pgerr.ObjectNotInPrerequisiteState, `logical replication target relation "%s.%s" %s: "%s"`,
				cat.Schema(local.Parent).Name, local.Name, problem, name)
		}
	}
	return positions, nil
}

// identityFlag marks, in a Relation message, the columns that come with the old row.
const identityFlag = 1

// chooseKey returns the positions of the local columns that find a row: those of the table's own replica
// identity or primary key if the publisher sends them, and else all that it sends under REPLICA IDENTITY FULL.
func (t *target) chooseKey(positions []int) ([]int, error) {
	isUnsent := func(position int) bool {
		i := slices.Index(positions, position)
		return i < 0 || t.remote.Columns[i].Flags&identityFlag == 0
	}
	ix := t.local.ReplicaIdentityIndex()
	if ix == nil {
		ix = t.local.PrimaryKey()
	}
	switch {
	case ix != nil && !slices.ContainsFunc(ix.KeyColumns(), isUnsent) && (!ix.Deferrable() || !t.hasFullIdentity()):
		return ix.KeyColumns(), nil
	case t.hasFullIdentity():
		return positions, nil
	case ix != nil:
		return nil, pgerr.New(pgerr.ObjectNotInPrerequisiteState,
			`publisher did not send replica identity column expected by the logical replication target relation "%s"`, t.name())
	}
	return nil, pgerr.New(pgerr.ObjectNotInPrerequisiteState, `logical replication target relation "%s" has neither REPLICA IDENTITY `+
		"index nor PRIMARY KEY and published relation does not have REPLICA IDENTITY FULL", t.name())
}

func (t *target) hasFullIdentity() bool { return t.remote.ReplicaIdentity == catalog.ReplicaFull[0] }
