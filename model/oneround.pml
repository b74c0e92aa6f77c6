/*
 * The commit in one round of twopc, for the spin model checker.
 *
 * What the server writes to a shard waits in a queue, and becomes durable in order,
 * at any moment. Between any two steps, during recovery too, a new server may take
 * over. It fences the shards, which drops what is queued, and recovers.
 *
 * That covers a crash, which keeps any prefix of each log, and a failover, after
 * which a deposed SQL leader's writes count only if they precede the barrier.
 * cluster.pml checks that barriers are such a fence.
 *
 * A transaction goes by its timestamp. The first server commits 1 and 2, which
 * overlap, and 2 may build on 1 before that is durable. Any later one commits 3.
 */
#define SHARDS 3
#define MAX_CRASHES 3

/* A set of transactions is a bit mask. */
#define SET(t) (1 << (t))
#define UP_TO(t) (SET((t) + 1) - 1)
#define NEWEST(set) ((set) & 8 -> 3 : ((set) & 4 -> 2 : ((set) & 2 -> 1 : 0)))
#define MAX(a, b) ((a) > (b) -> (a) : (b))

/* Transaction 1 writes shards 0 and 1. The others write shards 1 and 2. */
#define FIRST_SHARD(t) ((t) == 1 -> 0 : 1)
#define ON_ALL(sets) ((sets[0] & sets[1] & SET(1)) | (sets[1] & sets[2] & (SET(2) | SET(3))))
#define ON_ANY(sets) (sets[0] | sets[1] | sets[2])

mtype = { vote, undo, forget };             /* batches */
mtype = { recovering, undoing, serving };

/* What is durable on each shard, and what is on its way there. */
byte versions[SHARDS], votes[SHARDS], settled[SHARDS];
chan queue[SHARDS] = [8] of { mtype, byte };
#define DRAINED (len(queue[0]) + len(queue[1]) + len(queue[2]) == 0)

/* In the server's memory. */
mtype phase = serving;
byte kept[SHARDS];      /* the votes that it has yet to forget */
byte published;         /* the newest snapshot */
byte issued;            /* the latest timestamp, of which a bound is saved */

/* These only record what happened. */
byte shown;             /* acknowledged, or in a snapshot after a recovery */
byte denied;            /* missing from a snapshot after a recovery */
byte crashes;
bool built_on, torn;

active [SHARDS] proctype Log() {
	byte me = _pid, arg;
	mtype kind;
end:	do
	:: d_step { queue[me] ? kind, arg ->
		if
		:: kind == vote ->
			versions[me] = versions[me] | SET(arg);
			votes[me] = votes[me] | SET(arg)
		:: kind == undo ->
#ifndef NO_UNDO
			versions[me] = versions[me] & ~arg;
#endif
			votes[me] = votes[me] & ~arg
		:: kind == forget ->
#ifndef NO_SETTLED_TIME
			settled[me] = arg;
#endif
			votes[me] = votes[me] & ~UP_TO(arg)
		fi;
		kind = 0; arg = 0 }
	od
}

inline send_votes() {
	issued++;
	for (s : FIRST_SHARD(issued) .. FIRST_SHARD(issued) + 1) {
		queue[s] ! vote, issued;
		kept[s] = kept[s] | SET(issued) }
	s = 0
}

#ifdef EARLY_ANSWER
#define COMPLETE ON_ANY(versions)
#else
#define COMPLETE ON_ALL(versions)
#endif

#ifdef EARLY_FORGET
#define FORGETTABLE MAX(published, NEWEST(COMPLETE))
#else
#define FORGETTABLE published
#endif
#define MAY_FORGET(i) :: d_step { phase == serving && (kept[i] & UP_TO(FORGETTABLE)) -> \
	queue[i] ! forget, FORGETTABLE; \
	kept[i] = kept[i] & ~UP_TO(FORGETTABLE) }

#ifdef NO_DEPENDENCY_WAIT
#define MAY_BUILD_ON(t) true
#else
#define MAY_BUILD_ON(t) (published >= t)
#endif

active proctype Server() {
	byte s, lost;
end:	do
	:: d_step { crashes == 0 && issued < 2 -> send_votes() }
	:: d_step { crashes == 0 && issued == 1 && MAY_BUILD_ON(1) -> built_on = true; send_votes() }
	:: d_step { crashes > 0 && phase == serving && issued == 2 -> send_votes() }
	/* Commits are published and acknowledged in the order of their timestamps. */
	:: d_step { phase == serving && published < issued && (COMPLETE & SET(published + 1)) ->
		published++;
		shown = shown | SET(published) }
	MAY_FORGET(0) MAY_FORGET(1) MAY_FORGET(2)

	/* Recovery undoes each commit that lacks a vote and is after every shard's settled time. */
	:: d_step { phase == recovering ->
		lost = ON_ANY(votes) & ~ON_ALL(votes) & ~UP_TO(MAX(settled[0], MAX(settled[1], settled[2])));
		for (s : 0 .. SHARDS - 1) {
			kept[s] = votes[s] & ~lost;
			if
			:: votes[s] & lost -> queue[s] ! undo, lost
			:: else
			fi }
		s = 0; lost = 0;
		phase = undoing }
	:: d_step { phase == undoing && DRAINED ->
		torn = torn || ON_ANY(versions) != ON_ALL(versions);
		shown = shown | ON_ALL(versions);
		denied = denied | (UP_TO(issued) & ~ON_ANY(versions));
		published = issued;
		phase = serving }
#ifdef NO_UNDO_SYNC
	:: d_step { phase == undoing -> published = issued; phase = serving }
#endif
	od
}

active proctype Crash() {
	byte s;
end:	do
	:: d_step { crashes < MAX_CRASHES ->
		crashes++;
		for (s : 0 .. SHARDS - 1) {
#ifndef NO_FENCE
			do
			:: len(queue[s]) > 0 -> queue[s] ? _, _
			:: else -> break
			od;
#endif
			kept[s] = 0 }
		s = 0;
		published = 0;
		issued = MAX(issued, 2);
		phase = recovering }
	od
}

ltl all_or_nothing { [] !torn }
ltl durable { [] ((shown & ON_ALL(versions)) == shown) }
ltl abort_is_final { [] ((denied & ON_ANY(versions)) == 0) }
ltl causal { [] ((built_on && (shown & SET(2)) != 0) -> (shown & SET(1)) != 0) }
ltl settles { <> [] (phase == serving && ON_ANY(votes) == 0 && ON_ANY(versions) == ON_ALL(versions)) }
