package footprint

import (
	"slices"

	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/por"
	"github.com/txdb/txdb/internal/isolab/sqltext"
)

// events returns an event for each turn of a run, and learns from its statements.
func (m *Model) events(trace *play.Trace) []por.Event[turn] {
	events := make([]por.Event[turn], len(trace.Turns))
	for i, t := range trace.Turns {
		events[i] = por.Event[turn]{Thread: t.Thread, EnabledBy: t.EnabledBy, Forced: t.Forced}
		events[i].Footprint.opaque = t.Stalled
		events[i].Footprint.label = t.Label
	}
	if !m.fixedText || trace.HasSeveralTransactions() {
		m.CountAllAborts()
	}
	footprints := m.footprints(trace)
	for _, a := range trace.Actions {
		for _, i := range []int{a.FirstTurn, a.LastTurn} {
			events[i].Footprint.merge(footprints[a])
		}
		events[a.FirstTurn].Footprint.sessions |= 1 << a.Session
	}
	// A blocked action may also get further in any turn that releases locks.
	for _, a := range trace.Actions {
		for i := a.FirstTurn + 1; i < a.LastTurn; i++ {
			if f := &events[i].Footprint; (f.ended.touched()|f.probes&advisoryLocks)&footprints[a].touched() != 0 {
				f.merge(footprints[a])
			}
		}
	}
	return events
}

// footprints returns the footprint of each action.
func (m *Model) footprints(trace *play.Trace) map[*play.Action]*footprint {
	all := map[*play.Action]*footprint{}
	for _, a := range trace.Actions {
		all[a] = &footprint{}
	}
	for _, t := range trace.Transactions {
		m.addTransaction(trace, t, all)
	}
	for a, f := range all {
		if a.Waited || a.Error != nil { // it may have met a lock, or another's key, in any table that it uses
			f.probes |= f.touched()
			f.shares |= f.probes
			f.reads |= f.writes
		}
	}
	return all
}

func (m *Model) addTransaction(trace *play.Trace, t *play.Transaction, all map[*play.Action]*footprint) {
	var sum analysis
	last := lastAction(trace, t)
	hasSnapshot := false
	for _, part := range t.Parts {
		f := all[part.Action]
		for _, s := range part.Statements[part.From:part.To] {
			m.Learn(part.Session, s)
			a := m.analyse(s)
			f.add(a.access)
			f.extent.add(a.extent)
			sum.access.add(a.access)
			sum.extent.add(a.extent)
			if !hasSnapshot && !IsLocal(s) && (part.Action != last || part.Waited) {
				f.snapshots |= 1 << t.Session
			}
			hasSnapshot = hasSnapshot || !IsLocal(s)
			all[t.Parts[0].Action].draws |= sum.access.stamps // now() is the time at which the transaction began
			if s.Starts("ROLLBACK") {
				f.end(sum)
			}
		}
		if a := sum.access; part.Action == last && a.defers {
			f.add(access{reads: a.reads, writes: a.writes, locks: a.locks, shares: a.shares, probes: a.probes})
		}
		if part.Failed() && part.Error.Code != play.InFailedTransaction {
			f.end(sum)
			f.conflicted = f.conflicted || part.FailedByConflict()
			if !m.survivesErrors(t) {
				return // the statements up to its end are ignored
			}
		}
	}
	if t.Ended == 0 {
		return
	}
	f := all[last]
	f.end(sum)
	if t.Committed {
		f.hasCommit = true
		f.committed.add(sum.access)
	}
}

func (f *footprint) end(transaction analysis) {
	f.ends = true
	f.ended.add(transaction.access)
	f.extent.add(transaction.extent)
}

// survivesErrors reports whether a transaction may keep its locks after an error, as with a savepoint.
func (m *Model) survivesErrors(t *play.Transaction) bool {
	return m.box.Dialect == sqltext.MySQL || slices.ContainsFunc(t.Parts, func(p play.Part) bool {
		return slices.ContainsFunc(p.Statements, func(s sqltext.Statement) bool { return s.Starts("SAVEPOINT") })
	})
}

// lastAction returns the action that ended a transaction. In MySQL's dialect that may be one of the next transaction.
func lastAction(trace *play.Trace, t *play.Transaction) *play.Action {
	last := t.Parts[len(t.Parts)-1].Action
	if last.Finished == t.Ended {
		return last
	}
	if i := slices.IndexFunc(trace.Actions, func(a *play.Action) bool { return a.Session == t.Session && a.Finished == t.Ended }); i >= 0 {
		return trace.Actions[i]
	}
	return last
}

// MayHaveCycle reports whether the dependencies among a run's sessions may form a cycle, going by tables alone.
// A cycle needs a session that reads a table to which another commits while it is under way.
func (m *Model) MayHaveCycle(trace *play.Trace) bool {
	var first, last [maxSessions]int // turns
	var reads [maxSessions]set
	footprints := m.footprints(trace)
	for _, a := range trace.Actions {
		if reads[a.Session] == 0 {
			first[a.Session] = a.FirstTurn
		}
		reads[a.Session] |= footprints[a].reads
		last[a.Session] = a.LastTurn
	}
	for commit, f := range footprints {
		for session := range trace.Sessions {
			if session != commit.Session && reads[session]&f.committed.writes != 0 &&
				first[session] <= commit.LastTurn && commit.LastTurn <= last[session] {
				return true
			}
		}
	}
	return false
}
