/*
 * The commit in two rounds of twopc, for the spin model checker.
 *
 * One transaction writes on a coordinator and N participants. Each has its own
 * log: `written` is its latest state and `synced` the one a crash leaves. A disk
 * may catch up at any moment, so a crash can keep any prefix of each log.
 *
 * The coordinator or any participant may crash between any two steps, during
 * recovery too. They share a process, so the others then stop as well.
 */
#define N 2
#define MAX_CRASHES 3
#define HOME N

mtype = { empty_log, prepared, decided, applied };    /* a log's state */
mtype = { nothing, committed, aborted };              /* what the client was told */
mtype = { preparing, deciding, applying, publishing, aborting, forgetting, recovering, resting };

mtype written[N + 1] = empty_log, synced[N + 1] = empty_log;
mtype phase = preparing, told = nothing;
bool shown;                     /* some snapshot has included the commit */
bool voted[N], settled[N];      /* in memory: a participant's progress */
byte crashes;

#define ALL(test) (test(0) && test(1))
#define VOTED(i) voted[i]
#define SETTLED(i) settled[i]
#define IS_APPLIED(i) (written[i] == applied)
#define IS_EMPTY(i) (written[i] == empty_log)
#define IS_SYNCED(i) (synced[i] == written[i])
#define RECOVERABLE(i) (synced[i] == applied || (synced[i] == prepared && synced[HOME] == decided))

#define EVERYWHERE (written[HOME] != empty_log && ALL(IS_APPLIED))
#define NOWHERE (written[HOME] == empty_log && ALL(IS_EMPTY))
#define DURABLE (synced[HOME] != empty_log && ALL(RECOVERABLE))

active [N] proctype Participant() {
	byte me = _pid;
end:	do
	:: atomic { phase == preparing && written[me] == empty_log -> written[me] = prepared }
#ifdef NO_PREPARE_SYNC
	:: atomic { phase == preparing && written[me] == prepared && !voted[me] -> voted[me] = true }
#else
	:: atomic { phase == preparing && synced[me] == prepared && !voted[me] -> voted[me] = true }
#endif
	:: atomic { phase == applying && !settled[me] -> written[me] = applied; settled[me] = true }
	:: atomic { phase == aborting && !settled[me] -> written[me] = empty_log; settled[me] = true }
	:: atomic { phase == recovering && !settled[me] ->
		if
#ifndef NO_REPLAY
		:: written[me] == prepared && written[HOME] == decided -> written[me] = applied
#else
		:: written[me] == prepared && written[HOME] == decided -> written[me] = empty_log
#endif
		:: written[me] == prepared && written[HOME] != decided -> written[me] = empty_log
		:: else
		fi;
		settled[me] = true }
	od
}

active proctype Coordinator() {
end:	do
	/* The serializability check comes after the votes, and may fail. */
	:: atomic { phase == preparing && ALL(VOTED) -> phase = aborting }
	:: atomic { phase == aborting && ALL(SETTLED) -> told = aborted; phase = resting }

	/* One batch holds the decision and the coordinator's own versions. */
	:: atomic { phase == preparing && ALL(VOTED) -> written[HOME] = decided; phase = deciding }
#ifdef NO_DECISION_SYNC
	:: atomic { phase == deciding -> phase = applying }
#else
	:: atomic { phase == deciding && IS_SYNCED(HOME) -> phase = applying }
#endif
	:: atomic { phase == applying && ALL(SETTLED) -> shown = true; phase = publishing }
	:: atomic { phase == publishing -> told = committed; phase = forgetting }

	:: atomic { phase == recovering && ALL(SETTLED) -> phase = forgetting }
#ifdef EARLY_FORGET
	:: atomic { phase == forgetting ->
#else
	:: atomic { phase == forgetting && ALL(IS_SYNCED) ->
#endif
		if
		:: written[HOME] == decided -> written[HOME] = applied
		:: else
		fi;
		shown = EVERYWHERE; phase = resting }
	od
}

active [N + 1] proctype Disk() {
	byte log = _pid - N - 1;
end:	do
	:: atomic { !IS_SYNCED(log) -> synced[log] = written[log] }
	od
}

active proctype Crash() {
	byte i;
end:	do
	:: d_step { crashes < MAX_CRASHES ->
		crashes++;
		for (i : 0 .. N) { written[i] = synced[i] }
		for (i : 0 .. N - 1) { voted[i] = false; settled[i] = false }
		i = 0;
		phase = recovering }
	od
}

#define SERVING (phase == publishing || phase == forgetting || phase == resting)

ltl all_or_nothing { [] (SERVING -> (EVERYWHERE || NOWHERE)) }
ltl durable { [] ((shown || told == committed) -> DURABLE) }
ltl abort_is_final { [] (told == aborted -> (written[HOME] == empty_log && !IS_APPLIED(0) && !IS_APPLIED(1))) }
ltl settles { <> [] (phase == resting && written[HOME] != decided && (EVERYWHERE || NOWHERE)) }
