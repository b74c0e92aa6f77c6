package footprint

import (
	"github.com/txdb/txdb/internal/isolab/level"
)

// footprint is what one turn of a run did.
type footprint struct {
	access // of its statements
	// ended is that of the transactions that it ended or rolled back in part, and committed that of those that it committed.
	ended, committed access
	ends, hasCommit  bool
	// extent is that of all three.
	extent extent
	// snapshots has a bit for each session whose transaction may have taken its snapshot, and goes on in a later turn.
	snapshots uint64
	// conflicted says that a statement failed because of another transaction.
	conflicted bool
}

func (f *footprint) merge(g *footprint) {
	f.add(g.access)
	f.extent.add(g.extent)
	f.ended.add(g.ended)
	f.committed.add(g.committed)
	f.ends = f.ends || g.ends
	f.hasCommit = f.hasCommit || g.hasCommit
	f.snapshots |= g.snapshots
	f.conflicted = f.conflicted || g.conflicted
}

// mode is a set of the ways in which transactions are kept apart.
type mode int

const (
	statementSnapshots mode = 1 << iota
	transactionSnapshots
	readMarks // SSI
	dirtyReads
	readLocks
	// pageMarks says that SSI may find a false conflict, only if the read comes before the write, and that the abort matters.
	pageMarks
	// unordered says that nothing is known, so that all turns are dependent.
	unordered
)

// modeOf returns the mode of a level, as target.Target.EffectiveLevel gives it.
func modeOf(l level.Level) mode {
	switch l {
	case level.ReadUncommitted:
		return statementSnapshots | dirtyReads
	case level.ReadCommitted, level.CursorStability: // a statement on a cursor is opaque
		return statementSnapshots
	case level.Snapshot:
		return transactionSnapshots
	case level.RepeatableRead, level.Serializable:
		return transactionSnapshots | readMarks
	case level.RepeatableRead2PL, level.Serializable2PL:
		return statementSnapshots | readLocks
	}
	return unordered
}

// maxSessions is the number of bits in footprint.snapshots.
const maxSessions = 64

// knowledge is what the runs so far have shown. It only grows, and the dependency relation with it.
// If a run can touch more, then so can one whose earlier turns touch only what is known, and the search reaches that.
type knowledge struct {
	mode    mode
	touched [maxSessions]set // by session
	// contested has the objects that one session changes or locks, and another touches.
	contested set
	all       access
}

// dependent reports whether two turns of different sessions may give other results in the other order.
func (k *knowledge) dependent(a, b *footprint) bool {
	return k.mode&unordered != 0 || a.draws&b.draws&k.all.sorts != 0 || k.affects(a, b) || k.affects(b, a)
}

func (k *knowledge) affects(a, b *footprint) bool {
	if a.opaque || a.ended.opaque || k.mode&readMarks != 0 && k.affectsAborts(a, b) {
		return true
	}
	tables := (k.lockConflicts(a, b) | k.visible(a, b)) & k.contested
	if tables == 0 || k.mode&readLocks != 0 { // a read may lock rows that it does not return
		return tables != 0
	}
	anyRow := a.probes | b.probes
	if k.mode&transactionSnapshots != 0 {
		anyRow |= k.underSnapshots(b)
	}
	return tables&(anyRow|a.extent.overlap(&b.extent)) != 0
}

// lockConflicts returns the tables on which a's locks can make a difference to b.
// Two statements that neither waited nor probed took locks that do not conflict, and would do so in either order.
func (k *knowledge) lockConflicts(a, b *footprint) set {
	tables := a.probes&b.locked() | a.ended.locks&b.locked() | a.ended.shares&(b.locks|b.probes)
	if k.mode&readLocks != 0 {
		tables |= (a.writes|a.locks|a.ended.writes|a.ended.locks)&b.reads | a.ended.reads&(b.writes|b.locks) | a.probes&b.reads
	}
	return tables
}

// visible returns the tables in which b sees a's changes if a goes first.
func (k *knowledge) visible(a, b *footprint) set {
	seen := b.locks | b.reads&b.shares // a lock finds the newest version
	if k.mode&statementSnapshots != 0 || b.ends {
		seen |= b.reads
	}
	if k.mode&transactionSnapshots != 0 {
		seen |= k.underSnapshots(b)
	}
	tables := a.committed.writes & seen
	if k.mode&dirtyReads != 0 {
		tables |= (a.writes | a.ended.writes) & b.reads
	}
	return tables
}

// underSnapshots returns all that the snapshots of a turn may be used for.
func (k *knowledge) underSnapshots(f *footprint) (tables set) {
	for session := 0; f.snapshots>>session != 0; session++ {
		if f.snapshots>>session&1 != 0 {
			tables |= k.touched[session]
		}
	}
	return tables
}

// affectsAborts reports whether the order of two turns can decide which transaction SSI aborts. That depends on which
// read-write conflicts exist when each transaction ends, and on which transactions overlap.
func (k *knowledge) affectsAborts(a, b *footprint) bool {
	takesPart := func(f *footprint) bool { return (f.touched()|f.ended.touched()|k.underSnapshots(f))&k.contested != 0 }
	isWholeReader := func(f *footprint) bool { return f.hasCommit && f.ended.writes == 0 && f.ended.reads == f.reads }
	if k.mode&pageMarks != 0 && a.reads&b.writes&k.contested != 0 {
		return true
	}
	bothOnlyRead := isWholeReader(a) && isWholeReader(b)
	return (a.ends && takesPart(a) && !bothOnlyRead || a.conflicted) && takesPart(b)
}
