package play

import (
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/sqltext"
	"github.com/txdb/txdb/internal/isolab/target"
)

// Transaction is a transaction block, or the statements of a step outside one.
type Transaction struct {
	Session    int
	connection connection
	Name       string // the session's, with a number from its second transaction on
	Parts      []Part
	Committed  bool
	Ended      int // the moment, or 0
	// EndedByBegin says that the next one's BEGIN ended it, as happens in MySQL's dialect.
	EndedByBegin bool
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

// FailedByConflict reports whether the part ends with a statement that failed because of another transaction.
func (p Part) FailedByConflict() bool { return p.Failed() && target.IsConflict(p.Error.Code) }

// sessionOnlyTags are the command tags of the statements that neither read nor write data.
var sessionOnlyTags = []string{
	"SET", "RESET", "SHOW", "BEGIN", "START TRANSACTION", "COMMIT", "ROLLBACK", "PREPARE", "DEALLOCATE", "DEALLOCATE ALL",
}

// SessionOnly reports whether the transaction has so far touched only its own connection.
func (t *Transaction) SessionOnly() bool { return !slices.ContainsFunc(t.Parts, Part.mayTouchData) }

// Counts reports whether a serial order must explain the transaction: it committed, or it only read, and rolled back of its own accord.
func (t *Transaction) Counts() bool {
	return t.Committed || !t.SessionOnly() && t.OnlyReads()
}

// OnlyReads reports whether the transaction's statements all succeeded, and their tags show no write.
func (t *Transaction) OnlyReads() bool { return !slices.ContainsFunc(t.Parts, Part.failedOrWrote) }

func (p Part) failedOrWrote() bool {
	return p.Failed() || slices.ContainsFunc(p.Answers(), func(r target.Result) bool {
		command, _, _ := strings.Cut(r.Tag, " ")
		return !slices.Contains(sessionOnlyTags, r.Tag) && !slices.Contains(readingCommands, command)
	})
}

// readingCommands start the tags of the other statements that a reader sends.
var readingCommands = []string{"SELECT", "DECLARE", "FETCH", "MOVE", "CLOSE", "SAVEPOINT", "RELEASE", "LOCK"}

func (p Part) mayTouchData() bool {
	for _, s := range p.Statements[p.From:p.To] {
		if s.Starts("SET") && s.Index("SELECT") > 0 { // as in MySQL's SET @n = (SELECT ...)
			return true
		}
	}
	return p.Failed() || slices.ContainsFunc(p.Answers(), func(r target.Result) bool { return !slices.Contains(sessionOnlyTags, r.Tag) })
}

// Tracker groups the statements of finished actions into the trace's transactions.
type Tracker struct {
	trace    *Trace
	open     map[connection]*Transaction
	counts   map[int]int             // by session, for numbering its transactions
	prepared map[string]*Transaction // by gid
	// toRollBack is the sandbox's set of the prepared transactions that it must roll back at the end.
	toRollBack map[string]bool
}

type connection struct{ session, number int }

func connectionOf(a *Action) connection { return connection{a.Session, a.Connection} }

// NewTracker returns a tracker for an empty trace.
func NewTracker(trace *Trace, toRollBack map[string]bool) *Tracker {
	return &Tracker{
		trace:      trace,
		open:       map[connection]*Transaction{},
		counts:     map[int]int{},
		prepared:   map[string]*Transaction{},
		toRollBack: toRollBack,
	}
}

// current returns the open transaction of an action's connection, and starts one if there is none.
func (tr *Tracker) current(a *Action) *Transaction {
	conn := connectionOf(a)
	if tr.open[conn] == nil {
		name := tr.trace.Sessions[a.Session]
		tr.counts[a.Session]++
		if tr.counts[a.Session] > 1 {
			name = fmt.Sprintf("%s#%d", name, tr.counts[a.Session])
		}
		tr.open[conn] = &Transaction{Session: a.Session, connection: conn, Name: name}
		tr.trace.Transactions = append(tr.trace.Transactions, tr.open[conn])
	}
	return tr.open[conn]
}

func (t *Transaction) add(a *Action, statement int) {
	if last := len(t.Parts) - 1; last >= 0 && t.Parts[last].Action == a {
		t.Parts[last].To = statement + 1
	} else {
		t.Parts = append(t.Parts, Part{a, statement, statement + 1})
	}
}

// end marks a transaction as ended. The caller has set Committed if it committed.
func (tr *Tracker) end(t *Transaction, moment int) {
	t.Ended = moment
	if tr.open[t.connection] == t {
		delete(tr.open, t.connection)
		if t.SessionOnly() {
			tr.counts[t.Session]-- // reports do not show it, so it uses up no number
		}
	}
}

// endImplicitly ends the session's transaction if MySQL's rules ended it before a statement, or end it by that statement.
func (tr *Tracker) endImplicitly(a *Action, statement, moment int) {
	t := tr.open[connectionOf(a)]
	if t == nil || statement >= len(a.txStatuses) {
		return
	}
	status := a.txStatuses[statement]
	t.EndedByBegin = status != target.TxIdle && a.Statements[statement].Begins()
	if t.EndedByBegin || status == target.TxIdle {
		t.Committed = status != target.TxFailed
		tr.end(t, moment)
	}
}

// Record adds the statements of a finished action to their transactions.
func (tr *Tracker) Record(a *Action, moment int) {
	for i, statement := range a.Statements[:min(len(a.Results), len(a.Statements))] {
		tr.endImplicitly(a, i, moment)
		control, gid := statement.Control()
		if t := tr.prepared[gid]; t != nil && (control == sqltext.CommitPrepared || control == sqltext.RollbackPrepared) {
			t.add(a, i)
			t.Committed = control == sqltext.CommitPrepared
			tr.end(t, moment)
			delete(tr.prepared, gid)
			delete(tr.toRollBack, gid)
			continue
		}
		t := tr.current(a)
		t.add(a, i)
		switch {
		case control == sqltext.None:
		case a.Results[i].Tag == "ROLLBACK" || control == sqltext.Rollback || control == sqltext.RollbackPrepared:
			tr.end(t, moment)
		case control == sqltext.Prepare:
			tr.prepared[gid] = t
			tr.toRollBack[gid] = true
			delete(tr.open, t.connection)
		default:
			t.Committed = true
			tr.end(t, moment)
		}
	}
	if a.Error != nil && len(a.Results) < len(a.Statements) {
		tr.endImplicitly(a, len(a.Results), moment)
		tr.current(a).add(a, len(a.Results))
	}
	if t := tr.open[connectionOf(a)]; t != nil && !a.LeftOpen {
		t.Committed = a.Error == nil
		tr.end(t, moment)
	}
}
