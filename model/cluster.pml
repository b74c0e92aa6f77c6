/*
 * The commit in two rounds over replicated shards, for the spin model checker.
 *
 * SQL leaders are elected one after another, at any moment, and none ever learns
 * that it was deposed: it may go on, or stall for good, at any step. Each puts a
 * barrier in both shards and recovers. All but the last then commit or abort a
 * transaction over both, and collect old versions. Transaction ids start again in
 * each epoch, so the transactions use the same names for their records.
 *
 * Raft is a log that at any moment takes any proposal ever made. That covers
 * proposals that are lost and made again, repeated, reordered, or held up past a
 * change of the shard's leader. An entry that the shard refuses changes nothing,
 * so it is not a step. A SQL leader reads its own replicas, which either end at its
 * own last entry or have caught up with those of its successors.
 *
 * The decision stands for a large batch. It takes two entries, a piece and the rest,
 * and the second is proposed before the first is applied.
 */
#define EPOCHS 3
#define HOME 0          /* the coordinator's shard */
#define PART 1          /* the participant's */
#define MAX_ENTRIES 6   /* of one SQL leader for one shard */

mtype = { barrier, prepare, piece, decide, apply, discard, forget, collect };  /* entries */
mtype = { nothing, committed, aborted };                              /* what a client was told */

/* A transaction goes by the epoch that ran it, and a set of them is a bit mask. */
#define SET(txn) (1 << (txn))

typedef Store {
	byte epoch;
	byte record;            /* the transaction of the decision on HOME, or of the prepare record on PART */
	byte pieces;            /* the transactions of the pieces that wait for the rest of their batch */
	byte versions = SET(0)  /* of the one row */
}
typedef Outbox {
	mtype kind[MAX_ENTRIES];
	byte txn[MAX_ENTRIES];
	byte proposed, applied
}

Store shard[2];
byte last_seq[2];

/* Each SQL leader has one of these for each shard. */
Store replica[2 * EPOCHS];      /* as its last entry left the shard */
Outbox outbox[2 * EPOCHS];
#define AT(e, s) (2 * ((e) - 1) + (s))

byte elected, reader_at;
byte snapshot[EPOCHS + 1];      /* the newest transaction that a SQL leader shows */
bool serving[EPOCHS + 1], committing[EPOCHS + 1];

/* These only record what happened. */
byte written[2], told_committed, told_aborted;
bool repeated, garbled, misread, finished;

#define NEWEST(set) ((set) & 8 -> 3 : ((set) & 4 -> 2 : ((set) & 2 -> 1 : ((set) & 1 -> 0 : MISSING))))
#define MISSING 9

#define STORE_VERSION(t) \
	repeated = repeated || (written[me] & SET(t)); \
	written[me] = written[me] | SET(t); \
	shard[me].versions = shard[me].versions | SET(t)

#if defined(NO_BARRIER)
#define ADMITS(e, seq) (seq == outbox[AT(e, me)].applied)
#elif defined(NO_SEQUENCE)
#define ADMITS(e, seq) (seq == 0 -> e > shard[me].epoch : e == shard[me].epoch)
#elif defined(SKIPS_WRITES)
#define ADMITS(e, seq) (seq == 0 -> e > shard[me].epoch : e == shard[me].epoch && seq > last_seq[me])
#elif defined(REPEATED_BARRIER)
#define ADMITS(e, seq) (seq == 0 -> e >= shard[me].epoch : e == shard[me].epoch && seq == last_seq[me] + 1)
#else
#define ADMITS(e, seq) (seq == 0 -> e > shard[me].epoch : e == shard[me].epoch && seq == last_seq[me] + 1)
#endif

#define TAKE(i, j) :: j < outbox[AT(i, me)].proposed && ADMITS(i, j) -> e = i; seq = j
#define ANY_OF(i) TAKE(i, 0) TAKE(i, 1) TAKE(i, 2) TAKE(i, 3) TAKE(i, 4) TAKE(i, 5)
#define KIND outbox[AT(e, me)].kind[seq]

active [2] proctype Log() {
	byte me = _pid, e, seq;
end:	do
	:: atomic {
		if
		ANY_OF(1) ANY_OF(2) ANY_OF(3)
		fi;
		d_step {
			if
			:: KIND == barrier -> shard[me].epoch = e;
#ifndef KEEPS_PIECES
				shard[me].pieces = 0
#endif
			:: KIND == prepare -> shard[me].record = e
			:: KIND == piece -> shard[me].pieces = shard[me].pieces | SET(e)
			:: KIND == decide ->
				garbled = garbled || shard[me].pieces != SET(e);
				shard[me].pieces = 0;
				shard[me].record = e;
				STORE_VERSION(e)
			:: KIND == apply -> shard[me].record = 0; STORE_VERSION(outbox[AT(e, me)].txn[seq])
			:: KIND == discard || KIND == forget -> shard[me].record = 0
			:: KIND == collect -> shard[me].versions = SET(NEWEST(shard[me].versions))
			fi;
			if
			:: seq == outbox[AT(e, me)].applied -> outbox[AT(e, me)].applied++
			:: else -> repeated = repeated || seq > 0
			fi;
			last_seq[me] = seq;
			replica[AT(e, me)].record = shard[me].record;
			replica[AT(e, me)].versions = shard[me].versions;
			e = 0; seq = 0 } }
	od
}

#define IDLE(s) (outbox[AT(me, s)].applied == outbox[AT(me, s)].proposed)

inline propose_at_once(s, what, whose) {
	outbox[AT(me, s)].kind[outbox[AT(me, s)].proposed] = what;
	outbox[AT(me, s)].txn[outbox[AT(me, s)].proposed] = whose;
	outbox[AT(me, s)].proposed++
}

inline propose(s, what, whose) { IDLE(s) -> propose_at_once(s, what, whose) }

#define LOAD(s, into) if :: into = replica[AT(me, s)].record :: into = shard[s].record fi

active [EPOCHS] proctype SQLLeader() {
	byte me = _pid - 1, prepared, decided;
end:	atomic { elected == me - 1 -> elected = me; propose(HOME, barrier, 0); propose(PART, barrier, 0) }

	/* Recovery reads the shards one after the other, in either order. */
#ifdef EARLY_RECOVERY
	IDLE(PART);
#else
	IDLE(HOME) && IDLE(PART);
#endif
	if
	:: LOAD(HOME, decided); LOAD(PART, prepared)
	:: LOAD(PART, prepared); LOAD(HOME, decided)
	fi;
	atomic {
		if
		:: prepared && decided -> propose(PART, apply, prepared)
		:: prepared && !decided -> propose(PART, discard, 0)
		:: else
		fi;
		prepared = 0 }
	atomic { IDLE(PART) ->
		if
		:: decided -> propose(HOME, forget, 0)
		:: else
		fi;
		decided = 0 }
	atomic { IDLE(HOME) -> snapshot[me] = NEWEST(replica[AT(me, HOME)].versions); serving[me] = true }
	if
	:: me == EPOCHS -> goto done
	:: else
	fi;

	atomic { propose(PART, prepare, me); committing[me] = true }
	if
	/* Until the decision is proposed, a failed check or a lost lead may be reported as 40001. */
	:: told_aborted = told_aborted | SET(me);
		atomic { propose(PART, discard, 0) }
		atomic { IDLE(PART) -> committing[me] = false }
	:: atomic { IDLE(PART) -> propose(HOME, piece, me); propose_at_once(HOME, decide, me) }
		if
		:: atomic { IDLE(HOME) -> propose(PART, apply, me) }
#ifdef FALSE_ABORT
		:: atomic { !IDLE(HOME) && elected != me -> told_aborted = told_aborted | SET(me); goto done }
#endif
		fi;
		atomic { IDLE(PART) -> snapshot[me] = me; committing[me] = false; told_committed = told_committed | SET(me) }
		atomic { propose(HOME, forget, 0) }
		/* A SQL leader knows of its own readers only. */
		atomic { reader_at != me && IDLE(HOME) -> propose(HOME, collect, 0); propose(PART, collect, 0) }
	fi;
done:	atomic { IDLE(HOME) && IDLE(PART) -> finished = finished || me == EPOCHS }
}

#define SHOWN(store) NEWEST(store.versions & (SET(as_of + 1) - 1))
#define READ(s, into) if \
	:: into = SHOWN(replica[AT(reader_at, s)]) \
	:: d_step { into = SHOWN(shard[s]); overtaken = overtaken || shard[s].epoch != reader_at } \
	fi

/*
 * A reply waits for proof that its SQL leader had no successor that served when the request
 * arrived. ReadIndex is one, and to finish it at once is the worst case, since the statement
 * has yet to run. The other is a write to any one shard that starts later and is applied.
 */
#ifdef NO_CONFIRMATION
#define LEADS(e) true
#else
#define LEADS(e) (elected == e)
#endif
#ifdef EARLIER_WRITE
#define NEXT_WRITE(s) outbox[AT(reader_at, s)].proposed
#else
#define NEXT_WRITE(s) (outbox[AT(reader_at, s)].proposed + 1)
#endif
#define PROVEN (outbox[AT(reader_at, proof_shard)].applied >= proof_entries)

/* One client reads both rows, at any SQL leader that has served. */
active proctype Reader() {
	byte owed, as_of, first, second, proof_shard, proof_entries;
	bool overtaken;
end:	atomic {
		if
		:: serving[1] -> reader_at = 1
		:: serving[2] -> reader_at = 2
		:: serving[3] -> reader_at = 3
		fi;
		if
		:: LEADS(reader_at)
		:: !LEADS(reader_at) -> proof_shard = HOME; proof_entries = NEXT_WRITE(HOME)
		:: !LEADS(reader_at) -> proof_shard = PART; proof_entries = NEXT_WRITE(PART)
		fi;
		owed = NEWEST(told_committed | SET(0));
		as_of = snapshot[reader_at] }
	READ(HOME, first);
	READ(PART, second);
	d_step {
		misread = PROVEN && (first != second || first == MISSING || first < owed);
#ifndef NO_RECHECK
		/* No reply goes out once a replica has taken a later barrier: it may have lost versions that the snapshot needs. */
		misread = misread && !overtaken;
#endif
		reader_at = 0; owed = 0; as_of = 0; first = 0; second = 0; proof_shard = 0; proof_entries = 0; overtaken = false }
}

#define AT_REST (serving[elected] && !committing[elected])
#define PENDING ((shard[HOME].record == shard[PART].record) * SET(shard[PART].record))
#define RECOVERABLE (written[HOME] & (written[PART] | PENDING))

ltl all_or_nothing { [] (AT_REST -> written[HOME] == written[PART]) }
ltl durable { [] ((told_committed | written[HOME] | RECOVERABLE) == RECOVERABLE) }
ltl applied_once { [] !repeated }
ltl whole_batches { [] !garbled }
ltl abort_is_final { [] ((told_aborted & (written[HOME] | written[PART])) == 0) }
ltl fresh_reads { [] !misread }
ltl settles { <> [] (finished && shard[HOME].record == 0 && shard[PART].record == 0) }
