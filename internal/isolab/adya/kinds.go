package adya

import (
	"slices"

	"github.com/txdb/txdb/internal/isolab/level"
)

// Kind is a kind of anomaly.
type Kind struct {
	Name, Meaning string
	// allowedBy lists the levels that do not forbid it. Cursor stability goes with read committed.
	allowedBy []level.Level
}

// The sets of levels that allow an anomaly.
var (
	dirtyLevels     = []level.Level{level.ReadUncommitted}
	weakLevels      = []level.Level{level.ReadUncommitted, level.ReadCommitted, level.CursorStability}
	phantomLevels   = append(slices.Clip(weakLevels), level.RepeatableRead2PL)
	writeSkewLevels = append(slices.Clip(weakLevels), level.Snapshot)

	predicateSkewLevels = append(slices.Clip(phantomLevels), level.Snapshot, level.RepeatableRead)
	unorderedLevels     = level.All
	untimedLevels       = append(slices.Clip(level.All), level.StrongSessionSerializable)
)

// ForbiddenBy reports whether a level promises that the anomaly does not occur.
func (k *Kind) ForbiddenBy(l level.Level) bool { return !slices.Contains(k.allowedBy, l) }

// The kinds of anomaly.
var (
	garbage      = &Kind{"garbage-read", "a read returned an element that nobody wrote", nil}
	duplicate    = &Kind{"duplicate-elements", "a read returned an element twice", nil}
	incompatible = &Kind{"incompatible-order", "reads disagree on the order of a list", nil}
	internal     = &Kind{"internal", "a transaction did not see its own writes as it made them", nil}
	overdraft    = &Kind{"overdraft", "more was reserved than there was", nil}
	g0           = &Kind{"G0", "dirty write: a cycle of overwrites", nil}
	g1a          = &Kind{"G1a", "aborted read", dirtyLevels}
	g1b          = &Kind{"G1b", "intermediate read", dirtyLevels}
	g1c          = &Kind{"G1c", "circular information flow", dirtyLevels}
	lostUpdate   = &Kind{"lost-update", "P4: two transactions read the same version and both wrote", weakLevels}
	fuzzyRead    = &Kind{"non-repeatable-read", "P2: a transaction read two values of a register", weakLevels}
	gSingle      = &Kind{"G-single", "read skew: a cycle with one missed write", weakLevels}
	gSinglePred  = &Kind{"G-single-predicate", "phantom: a cycle with one missed insert", phantomLevels}
	nonadjacent  = &Kind{"G-nonadjacent", "long fork: a cycle with several missed writes, no two in a row", weakLevels}
	nonadjPred   = &Kind{"G-nonadjacent-predicate", "long fork with a missed insert", phantomLevels}
	g2Item       = &Kind{"G2-item", "write skew: a cycle with several missed writes", writeSkewLevels}
	g2           = &Kind{"G2", "write skew on a predicate: a cycle with several missed writes, an insert among them",
		predicateSkewLevels}

	// kinds gives the order in which they are reported.
	kinds = []*Kind{
		garbage, duplicate, incompatible, internal, overdraft, g0, g1a, g1b, g1c,
		lostUpdate, fuzzyRead, gSingle, gSinglePred, nonadjacent, nonadjPred, g2Item, g2,
	}
)
