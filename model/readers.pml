/*
 * Current reads on a node that is not the SQL leader, for the spin model checker.
 *
 * One shard has three replicas: the SQL leader's, the reader's and a third. An entry is
 * committed once either of the last two has saved it. Each commit writes both of two rows, and
 * is published some time later, as if it waited for other shards. The SQL leader also changes
 * the catalog, and collects old versions.
 *
 * The SQL leader may give the reader up at any moment, and the reader never notices. That also
 * stands for a new epoch. The reader makes one attempt, which reads the catalog and both rows.
 */
#define COMMITS 2
#define ENTRIES 4       /* the commits, a fence and a collection */
#define MISSING 9

mtype = { write, fence, collect };

mtype kind[ENTRIES + 1];
byte length;                    /* of the SQL leader's log */
byte saved_here, saved_third;   /* how much of it the other two replicas have */
#define COMMITTED (saved_here > saved_third -> saved_here : saved_third)

/* The store of the reader's replica. A version goes by its commit's timestamp. */
byte applied, newest, oldest;
bool fenced;

/* The SQL leader's engine. */
byte written, written_at;       /* its last commit, and the position of that */
byte durable, catalog, horizon;
byte pin;                       /* the oldest snapshot that is kept for the reader */
bool linked = true, shut_out;

/* What the reader has been told. */
byte known_durable, known_catalog;
bool suspended;

/* These only record what happened. */
bool stale, unpublished, torn, lost_version;

inline append(what) {
	d_step { length++; kind[length] = what };
	COMMITTED >= length
}

active proctype raft() {
end:	do
	:: d_step { saved_here < length -> saved_here++ }
	:: d_step { saved_third < length -> saved_third++ }
	:: d_step { applied < saved_here ->
		applied++;
		if
		:: kind[applied] == write -> newest++
		:: kind[applied] == fence -> fenced = true
		:: kind[applied] == collect -> oldest = horizon
		fi }
	od
}

active proctype leader() {
end:	do
	:: written < COMMITS ->
		append(write);
		d_step { written++; written_at = length };
		durable = written
	:: d_step { linked && known_durable < durable -> known_durable = durable }
	:: d_step { linked -> linked = false };
#ifndef NO_FENCE
		append(fence);
#endif
		shut_out = true
	:: catalog == 0 ->
#ifndef NO_SUSPEND
		suspended = linked;
#endif
		catalog = 1;
		if
		:: d_step { linked -> known_catalog = catalog; suspended = false }
		:: else
		fi
	:: d_step { horizon == 0 && durable > 0 && (shut_out || pin > 0) -> horizon = (shut_out -> durable : pin) };
		append(collect)
	od
}

/* Whether a log has, after the answer's index, a change of the rows or of the fence. */
inline witness(saved) {
	for (i : index + 1 .. saved) {
		failed = failed || kind[i] != collect
	};
	i = 0
}

inline look_up(row) {
	d_step { index = applied; row = newest; failed = failed || fenced };
	d_step { witness(saved_here) };
#ifndef NO_WITNESS
	d_step { witness(saved_third) };
#endif
#ifndef NO_DURABLE_CHECK
	failed = failed || row > snapshot;
#endif
	index = 0
}

inline read_at_snapshot(row) {
	d_step { row = (snapshot < oldest -> MISSING : (newest < snapshot -> newest : snapshot)) }
}

active proctype reader() {
	byte durable_before, catalog_before, catalog_used, snapshot, position, first, second, index, i;
	bool failed;

	do
	:: d_step { linked && pin < known_durable -> pin = known_durable }
	:: break
	od;
	atomic { durable_before = durable; catalog_before = catalog };
	d_step { failed = suspended; catalog_used = known_catalog };
	if
	:: snapshot = known_durable;
		look_up(first);
		look_up(second)
	:: d_step { linked -> snapshot = durable; position = written_at };
#ifndef NO_WAIT
end:		applied >= position;
#endif
		read_at_snapshot(first);
		read_at_snapshot(second);
#ifndef NO_END_CHECK
		failed = failed || fenced
#endif
	fi;
	d_step {
		lost_version = !failed && (first == MISSING || second == MISSING);
		failed = failed || lost_version;
		stale = !failed && (first < durable_before || catalog_used < catalog_before);
		unpublished = !failed && first > durable;
		torn = !failed && first != second
	}
}

/* An attempt that stands has every commit and change of the catalog from before it began. */
ltl fresh_reads { [] !stale }
/* It has none that the SQL leader's snapshots still lack. */
ltl only_published { [] !unpublished }
/* It has each commit whole or not at all. */
ltl one_snapshot { [] !torn }
/* No version that it needs was collected. */
ltl versions_kept { [] !lost_version }
