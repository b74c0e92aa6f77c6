package footprint

// set is a set of objects: the rows of a table, the values of its sequence, or the times stored in it.
type set uint64

const (
	advisoryLocks  set = 1 << iota
	namedSequences     // all that are used through nextval or setval
	everything     = ^set(0)
)

// access is all that statements may do. It comes from their words and the schema, and errs on the side of more.
type access struct {
	reads, writes set
	// locks has the tables on whose rows they may take exclusive locks. shares has those with shared ones, and those
	// that they insert into, since two inserts conflict only if one is seen to wait or to fail.
	locks, shares set
	// probes has those of them where they may meet a lock and give up, or wait for one and then keep none.
	probes set

	// draws has the sequences and clocks that they take values from, and stamps the clocks among them.
	draws, stamps set
	// sorts has those whose values they order or compare. polls has those that they read on from a remembered value.
	sorts, polls set

	defers  bool // the commit may check something for them
	opaque  bool // they may do anything
	commits bool // they call code that ends transactions
	defines bool // they may change the schema
}

func (a *access) add(b access) {
	a.reads |= b.reads
	a.writes |= b.writes
	a.locks |= b.locks
	a.shares |= b.shares
	a.probes |= b.probes
	a.draws |= b.draws
	a.stamps |= b.stamps
	a.sorts |= b.sorts
	a.polls |= b.polls
	a.defers = a.defers || b.defers
	a.opaque = a.opaque || b.opaque
	a.commits = a.commits || b.commits
	a.defines = a.defines || b.defines
}

func (a *access) locked() set  { return a.locks | a.shares }
func (a *access) touched() set { return a.reads | a.writes | a.locked() }
