package stress

import (
	"math/rand/v2"

	"github.com/txdb/txdb/internal/isolab/history"
)

const (
	// keysPerGroup keys share a value of the column that predicate reads search.
	keysPerGroup = 4
	// After appendsPerGroup appends a group is replaced by a new one, which keeps lists short and inserts frequent.
	appendsPerGroup = 40
	maxStatements   = 4
	// One transaction in rollbackOdds rolls back, so that there are aborted writes to be misread.
	rollbackOdds = 20

	// The relative frequencies of the kinds of statement.
	readGroupWeight = 3
	readKeyWeight   = 8
	appendWeight    = 9
)

type statementKind int

const (
	appendToKey statementKind = iota
	readKey
	readGroup
)

type statement struct {
	kind         statementKind
	key, element int
}

// plan is a transaction to be run.
type plan struct {
	statements []statement
	rollBack   bool
	reserves   bool // its appends are reservations
}

// workload makes the same plans for the same seed.
type workload struct {
	random *rand.Rand
	groups []group
	next   int // the next group's number
}

type group struct{ number, appends int }

func newWorkload(seed uint64, keys int) *workload {
	w := &workload{random: rand.New(rand.NewPCG(seed, 0))}
	for ; w.next*keysPerGroup < keys; w.next++ {
		w.groups = append(w.groups, group{number: w.next})
	}
	return w
}

func (w *workload) plan() plan {
	p := plan{rollBack: w.random.IntN(rollbackOdds) == 0}
	for range 1 + w.random.IntN(maxStatements) {
		g := &w.groups[w.random.IntN(len(w.groups))]
		s := statement{key: g.number*keysPerGroup + w.random.IntN(keysPerGroup)}
		switch roll := w.random.IntN(readGroupWeight + readKeyWeight + appendWeight); {
		case roll < readGroupWeight:
			s.kind = readGroup
		case roll < readGroupWeight+readKeyWeight:
			s.kind = readKey
		default:
			g.appends++
			s.element = g.appends
			if g.appends == appendsPerGroup {
				*g = group{number: w.next}
				w.next++
			}
		}
		p.statements = append(p.statements, s)
	}
	return p
}

// ops returns the statement as Elle sees it: a predicate read reads every key that could match.
func (s statement) ops() (ops []history.Op) {
	if s.kind != readGroup {
		return []history.Op{{Write: s.kind == appendToKey, Key: history.Atom(s.key), Element: history.Atom(s.element)}}
	}
	for i := range keysPerGroup {
		ops = append(ops, history.Op{Key: history.Atom(s.key/keysPerGroup*keysPerGroup + i)})
	}
	return ops
}

func (p plan) ops() (ops []history.Op) {
	for _, s := range p.statements {
		ops = append(ops, s.ops()...)
	}
	return ops
}
