/*
 * Epochs that go on without some shards, for the spin model checker.
 *
 * Epochs begin one after another, at any moment, and none learns that it has a successor.
 * Each puts a barrier in the shards that it does not leave out, and recovers. The first two
 * then commit a transaction, which goes by the epoch's number. The last leaves nothing out.
 * A write is applied at any moment or never, but only while the shard's latest barrier is
 * its epoch's: cluster.pml checks that. So an epoch can go on writing to a shard that its
 * successors leave out.
 *
 * A transaction takes one round, or two if TWO_ROUNDS is defined.
 */
#define SHARDS 3
#define EPOCHS 4

/* Sets of shards and of transactions are bit masks. */
#define SET(n) (1 << (n))
#define HAS(set, n) (((set) >> (n)) & 1)
#define ALL 7

byte barrier[SHARDS];
byte versions[SHARDS], votes[SHARDS];
/* The settled times of each shard, one for each set of shards that can be left out. */
byte settled[4 * SHARDS];
#ifdef ONE_SETTLED_TIME
#define SETTLED(s, without) settled[4 * (s)]
#else
#define SETTLED(s, without) settled[4 * (s) + (without) / 2]
#endif
/* The names that have a decision on shard 0, and the transactions that are prepared on each shard. */
byte decisions, prepares[SHARDS];

byte begun;
byte shards_of[EPOCHS], name_of[EPOCHS];    /* of each transaction */
bool may_leave_out;                         /* in the topology */

/* An epoch that ended on the node of its successor answers nobody, and tells it what it had not acknowledged. */
byte ended, acknowledged;

/* These only record what happened. */
byte shown, denied, latest_serving;
bool torn, stale, finished;

#define OWNS(s) (barrier[s] == me)
#define OWNS_ALL ((HAS(out, 0) || OWNS(0)) && (HAS(out, 1) || OWNS(1)) && (HAS(out, 2) || OWNS(2)))
#define HOLDERS(sets, t) (HAS(sets[0], t) | HAS(sets[1], t) << 1 | HAS(sets[2], t) << 2)
#define HAVING(sets, any) (((sets[0] & (any)) != 0) | ((sets[1] & (any)) != 0) << 1 | ((sets[2] & (any)) != 0) << 2)

#define COVERS(s, without, t) (!HAS(out, s) && SETTLED(s, without) >= t && (shards_of[t] & (without)) == 0)
#define COVERED_BY(s, t) (COVERS(s, 0, t) || COVERS(s, 2, t) || COVERS(s, 4, t) || COVERS(s, 6, t))
#define COVERED(t) (COVERED_BY(0, t) || COVERED_BY(1, t) || COVERED_BY(2, t))

/* Writes to each shard of todo, in any order. */
#define WRITE_TO(i, change) :: d_step { HAS(todo, i) && OWNS(i) -> s = i; change; todo = todo & ~SET(i); s = 0 }
#define WRITE_ALL(change) do WRITE_TO(0, change) WRITE_TO(1, change) WRITE_TO(2, change) :: todo == 0 -> break od

inline judge_votes() {
	for (t : 1 .. me - 1) {
		if
		:: (HOLDERS(votes, t) & ~out) == 0
		:: else ->
			if
#ifndef UNDOES_DOUBTS
			:: !COVERED(t) && ((HOLDERS(votes, t) & ~out) != (shards_of[t] & ~out) || (HAS(unconfirmed, t) && (shards_of[t] & out))) ->
#else
			:: !COVERED(t) && (HOLDERS(votes, t) & ~out) != shards_of[t] ->
#endif
				undo = undo | SET(t)
			:: else ->
				if
				:: (shards_of[t] & out) == 0 -> forget = forget | SET(t)
#ifndef READS_DOUBTS
				:: (shards_of[t] & out) && !COVERED(t) -> doubt = doubt | SET(t)
#endif
#ifdef FORGETS_VOTES
				:: (shards_of[t] & out) && COVERED(t) -> forget = forget | SET(t)
#endif
				:: else
				fi
			fi
		fi }
	t = 0
}

inline judge_prepares() {
	for (t : 1 .. me - 1) {
		if
		:: HAS(decisions, name_of[t]) && HOLDERS(prepares, t) -> apply = apply | SET(t)
		:: else
		fi }
	t = 0
}

inline repair() {
	versions[s] = (versions[s] & ~undo) | (prepares[s] & apply);
	votes[s] = votes[s] & ~undo;
	prepares[s] = 0
}

inline forget_votes(set, through) {
	votes[s] = votes[s] & ~(set);
	SETTLED(s, out) = through
}

/* Clients read every key that is neither left out nor in doubt. */
inline serve() {
	for (t : 1 .. me - 1) {
		if
		:: HAS(doubt, t) || (shards_of[t] & ~out) == 0
		:: else ->
			if
			:: (HOLDERS(versions, t) & ~out) == 0 -> denied = denied | SET(t)
			:: (HOLDERS(versions, t) & ~out) == (shards_of[t] & ~out) -> shown = shown | SET(t)
			:: else -> torn = true
			fi
		fi }
	t = 0; doubt = 0;
	latest_serving = (me > latest_serving -> me : latest_serving)
}

/* A request that arrives now is answered if this shard takes a write. */
#ifdef ANY_WRITE_PROVES
#define PROVES(s) OWNS(s)
#else
#define PROVES(s) (OWNS(s) && (s == 0 || !knows_may_leave_out))
#endif

active [EPOCHS] proctype Epoch() {
	byte me = _pid + 1, out, todo, s, t, unconfirmed, undo, forget, doubt, apply;
	bool knows_may_leave_out;
end:	atomic { begun == me - 1 ->
		begun = me;
#ifdef EARLY_PERMISSION
		may_leave_out = may_leave_out || me > 1;
#endif
		knows_may_leave_out = may_leave_out;
		if
		:: out = 0
		:: may_leave_out && me < EPOCHS -> if :: out = 2 :: out = 4 :: out = 6 fi
		fi;
		if
		:: skip
#ifndef TWO_ROUNDS
		:: (out & shards_of[me - 1]) && !HAS(acknowledged, me - 1) -> ended = ended | SET(me - 1); unconfirmed = SET(me - 1)
#endif
		fi;
		/* An epoch reads only after its last barrier, so they might as well be applied at once. */
		d_step {
			for (s : 0 .. SHARDS - 1) { barrier[s] = (HAS(out, s) -> barrier[s] : me) }
			s = 0 }
		if
		:: out == 0 && me < EPOCHS -> knows_may_leave_out = true; may_leave_out = true
		:: !may_leave_out || out || me == EPOCHS
		fi;
		d_step { judge_votes(); judge_prepares(); unconfirmed = 0; todo = (HAVING(votes, undo) | HAVING(prepares, 255)) & ~out } }
	WRITE_ALL(repair());
#ifdef TWO_ROUNDS
	atomic { OWNS(0) ->
#ifndef FORGETS_DECISIONS
		decisions = (out == 0 -> 0 : decisions);
#else
		decisions = 0;
#endif
		apply = 0 }
#else
	atomic { undo = 0; todo = (me < EPOCHS -> HAVING(votes, forget) & ~out : 0) }
	WRITE_ALL(forget_votes(forget, me - 1));
#endif
	/* The transaction's timestamp needs a bound on shard 0. */
	atomic { OWNS_ALL ->
		d_step { forget = 0; serve() }
		if
		:: me > 2 -> finished = finished || me == EPOCHS; goto done
		:: else
		fi;
		if
		:: (out & 2) == 0 -> shards_of[me] = 3
		:: (out & 4) == 0 -> shards_of[me] = 5
		:: out == 0 -> shards_of[me] = 7
#ifndef TWO_ROUNDS
		:: out == 0 -> shards_of[me] = 6
#endif
		:: out == 6 -> goto done
		fi;
		todo = shards_of[me] }

#ifdef TWO_ROUNDS
	/* Transaction ids start again in each epoch. */
#ifdef REUSES_NAMES
	atomic { name_of[me] = 0; todo = todo & ~SET(0) }
#else
	atomic { name_of[me] = (out == 0 -> 0 : me); todo = todo & ~SET(0) }
#endif
	WRITE_ALL(prepares[s] = prepares[s] | SET(me));
	atomic { OWNS(0) ->
		decisions = decisions | SET(name_of[me]);
		versions[0] = versions[0] | SET(me);
		todo = shards_of[me] & ~SET(0) }
	WRITE_ALL(versions[s] = versions[s] | SET(me); prepares[s] = prepares[s] & ~SET(me));
	shown = shown | SET(me);
	atomic { OWNS(0) -> decisions = decisions & ~SET(name_of[me]) }
#else
	WRITE_ALL(versions[s] = versions[s] | SET(me); votes[s] = votes[s] | SET(me));
	atomic { !HAS(ended, me) -> acknowledged = acknowledged | SET(me); shown = shown | SET(me); todo = shards_of[me] }
	WRITE_ALL(forget_votes(SET(me), me));
#endif
	atomic { latest_serving > me && (PROVES(0) || PROVES(1) || PROVES(2)) -> stale = true }
done:	skip
}

#define KEPT(t) (HOLDERS(versions, t) == shards_of[t] || !HAS(shown, t))

ltl all_or_nothing { [] !torn }
ltl one_outcome { [] ((shown & denied) == 0) }
ltl durable { [] (finished -> (KEPT(1) && KEPT(2))) }
ltl fresh_reads { [] !stale }
