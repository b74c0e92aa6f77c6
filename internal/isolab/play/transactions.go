package play

import (
	"fmt"
	"slices"

	"github.com/txdb/txdb/internal/isolab/sqltext"
	"github.com/txdb/txdb/internal/isolab/target"
)

// Transaction is a transaction block, or the statements of a step outside one.
type Transaction struct {
	Session   int
	Name      string // the session's, with a number from its second transaction on
	Parts     []Part
	Committed bool
	Ended     int // the moment, or 0
	// CutOff says that the next one's BEGIN ended it, as happens in MySQL's dialect.
	CutOff bool
}

// Part is the statements From to To, exclusive, of an action. The last one may have failed.
type Part struct {
	*Action
	From, To int
}

// Failed reports whether the part ends with the statement that failed.
func (p Part) Failed() bool { return p.Error != nil && p.To > len(p.Results) }

// Answers returns the results of the part's statements that succeeded.
func (p Part) Answers() []target.Result { return p.Results[p.From:min(p.To, len(p.Results))] }

var inertTags = []string{"SET", "RESET", "SHOW", "BEGIN", "START TRANSACTION", "COMMIT", "ROLLBACK", "PREPARE", "DEALLOCATE", "DEALLOCATE ALL"}

// Inert reports whether the transaction has so far touched only its own connection.
func (t *Transaction) Inert() bool {
	return !slices.ContainsFunc(t.Parts, func(p Part) bool {
		reads := slices.ContainsFunc(p.Statements[p.From:p.To], func(s sqltext.Statement) bool { return s.Starts("SET") && s.Index("SELECT") > 0 })
		return reads || p.Failed() || slices.ContainsFunc(p.Answers(), func(r target.Result) bool { return !slices.Contains(inertTags, r.Tag) })
	})
}

// ledger sorts the statements of finished actions into transactions.
type ledger struct {
	trace    *Trace
	open     map[int]*Transaction
	counts   map[int]int
	prepared map[string]*Transaction
	// unsettled is the sandbox's list of what it must roll back.
	unsettled map[string]bool
}

func (l *ledger) current(session int) *Transaction {
	if l.open[session] == nil {
		name := l.trace.Sessions[session]
		l.counts[session]++
		if l.counts[session] > 1 {
			name = fmt.Sprintf("%s#%d", name, l.counts[session])
		}
		l.open[session] = &Transaction{Session: session, Name: name}
		l.trace.Transactions = append(l.trace.Transactions, l.open[session])
	}
	return l.open[session]
}

func (t *Transaction) add(a *Action, statement int) {
	if last := len(t.Parts) - 1; last >= 0 && t.Parts[last].Action == a {
		t.Parts[last].To = statement + 1
	} else {
		t.Parts = append(t.Parts, Part{a, statement, statement + 1})
	}
}

func (l *ledger) end(t *Transaction, committed bool, moment int) {
	t.Committed, t.Ended = committed, moment
	if l.open[t.Session] == t {
		delete(l.open, t.Session)
		if t.Inert() {
			l.counts[t.Session]--
		}
	}
}

// endImplicitly ends the transaction that is over by the time a statement runs.
func (l *ledger) endImplicitly(a *Action, statement, moment int) {
	t := l.open[a.Session]
	if t == nil || statement >= len(a.states) {
		return
	}
	state := a.states[statement]
	t.CutOff = state != 'I' && a.Statements[statement].Begins()
	if t.CutOff || state == 'I' {
		l.end(t, state != 'E', moment)
	}
}

func (l *ledger) record(a *Action, moment int) {
	for i, statement := range a.Statements[:min(len(a.Results), len(a.Statements))] {
		l.endImplicitly(a, i, moment)
		control, gid := statement.Control()
		if t := l.prepared[gid]; t != nil && (control == sqltext.CommitPrepared || control == sqltext.RollbackPrepared) {
			t.add(a, i)
			l.end(t, control == sqltext.CommitPrepared, moment)
			delete(l.prepared, gid)
			delete(l.unsettled, gid)
			continue
		}
		t := l.current(a.Session)
		t.add(a, i)
		switch {
		case control == sqltext.None:
		case a.Results[i].Tag == "ROLLBACK" || control == sqltext.Rollback || control == sqltext.RollbackPrepared:
			l.end(t, false, moment)
		case control == sqltext.Prepare:
			l.prepared[gid], l.unsettled[gid] = t, true
			delete(l.open, a.Session)
		default:
			l.end(t, true, moment)
		}
	}
	if a.Error != nil && len(a.Results) < len(a.Statements) {
		l.endImplicitly(a, len(a.Results), moment)
		l.current(a.Session).add(a, len(a.Results))
	}
	if t := l.open[a.Session]; t != nil && !a.LeftOpen {
		l.end(t, a.Error == nil, moment)
	}
}
