package play

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/txdb/txdb/internal/isolab/spec"
	"github.com/txdb/txdb/internal/isolab/sqltext"
	"github.com/txdb/txdb/internal/isolab/target"
)

// Trace is the record of one run.
type Trace struct {
	Sessions []string
	// Permutation holds the steps in the order that was asked for.
	Permutation spec.Permutation
	Actions     []*Action // in the order in which they were sent
	Events      []Event
	// Transactions is in the order in which they began.
	Transactions []*Transaction
	// Tables is the final state, if the script asked for it and Oversized is empty.
	Tables    []target.Table
	Oversized string // a table with more than target.MaxTableRows
	// Breach is set if the script asked for the final state, and an invariant does not hold.
	Breach *Breach
	// Encore is the run of Player.Encore that followed, if any.
	Encore *Trace
	// Teardown is the error of the file's teardown, if any.
	Teardown error

	Turns          []Turn
	Started, Ended time.Time
}

// Turn is one decision on what to send next, with all that followed from it.
type Turn struct {
	Choice
	// EnabledBy is the index of the turn that made the thread ready, or NoTurn.
	EnabledBy int
	// Forced says that there was no choice, as for a session's setup.
	Forced bool
	// Stalled says that the thread waited for something outside the database.
	Stalled bool
}

// Choice is a thread that goes next. In a spec that is a session.
type Choice struct {
	Thread int
	// Label, if set, tells what the thread sends, so that a run which takes another course is noticed.
	Label string
}

// NoTurn is the index of no turn.
const NoTurn = -1

// Schedule returns the choices that were made.
func (t *Trace) Schedule() (choices []Choice) {
	for _, turn := range t.Turns {
		if !turn.Forced {
			choices = append(choices, turn.Choice)
		}
	}
	return choices
}

// Follows reports whether the run starts with a schedule. A turn without a label, as one that stalled, fits any.
func (t *Trace) Follows(schedule []Choice) bool {
	own := t.Schedule()
	return slices.EqualFunc(own[:min(len(own), len(schedule))], schedule, func(a, b Choice) bool {
		return a.Thread == b.Thread && (a.Label == b.Label || a.Label == "" || b.Label == "")
	})
}

// Role says why a block was sent.
type Role int

// The roles. Cleanup is the lab's own ROLLBACK of a transaction that was left open.
const (
	Step Role = iota
	Setup
	Teardown
	Cleanup
)

// Action is one sending of a block.
type Action struct {
	*spec.Block
	// Sent is the block with values in place of its variables. Sources has the action that gave each, or nil for one not set.
	Sent    *spec.Block
	Sources []*Action
	// Connection tells a session's connections apart, if it has several.
	Connection int

	Role    Role
	Skipped bool            // its condition did not hold
	Results []target.Result // of the statements that succeeded
	Error   *Failure        // of the statement after those
	Notices []string

	Waited    bool
	WaitedFor []string // empty if the server cannot say
	// Postponed says that later steps went first, because this one's session was blocked.
	Postponed bool
	// Abandoned says that it was cancelled, because nothing was left that could end its wait.
	Abandoned bool
	// LeftOpen says that the session was in a transaction afterwards.
	LeftOpen bool
	// Finished is the moment at which it was reported as finished.
	Finished int
	// FirstTurn and LastTurn are the indexes of the turns in which it was sent and in which it finished.
	FirstTurn, LastTurn int

	txStatuses []byte // in MySQL's dialect, the transaction status before each statement
}

// InFailedTransaction is the SQLSTATE of every statement after the one that failed.
const InFailedTransaction = "25P02"

// ConnectionFailure is the SQLSTATE that the lab gives to a step whose connection was lost.
const ConnectionFailure = "08006"

// Failure is an error from the server.
type Failure struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Detail  string `json:"detail,omitempty"`
	Hint    string `json:"hint,omitempty"`
	Line    int    `json:"line,omitempty"` // in the spec
}

// EventKind says how far an action has come.
type EventKind string

// An action either Ran, or Waits and later Resumes.
const (
	Ran     EventKind = "ran"
	Waits   EventKind = "waits"
	Resumes EventKind = "resumes"
)

// Event is a line of the timeline. The events of one Moment, counted from 1,
// follow from the same cause.
type Event struct {
	Kind   EventKind
	Action *Action
	Moment int
	// Blockers is whom a waiting action waits for. Held says that it is not blocked, and only a marker delays it.
	Blockers []string
	Held     bool
}

// Moments returns the number of the last moment.
func (t *Trace) Moments() int {
	if len(t.Events) == 0 {
		return 0
	}
	return t.Events[len(t.Events)-1].Moment
}

// HasSeveralTransactions reports whether a session has more than one that touches data.
func (t *Trace) HasSeveralTransactions() bool {
	seen := map[int]bool{}
	for _, txn := range t.Transactions {
		if txn.SessionOnly() {
			continue
		}
		if seen[txn.Session] {
			return true
		}
		seen[txn.Session] = true
	}
	return false
}

// Statements returns those that were sent, session by session.
func (t *Trace) Statements() (all []sqltext.Statement) {
	for session := range t.Sessions {
		for _, a := range t.Actions {
			if a.Session == session && !a.Skipped {
				all = append(all, a.Sent.Statements...)
			}
		}
	}
	return all
}

// Summary gives a result in a few words: its rows, or else its tag.
func Summary(r target.Result) string {
	const shown = 6
	switch {
	case r.Rows == nil:
		return r.Tag
	case len(r.Rows) == 0:
		return "no rows"
	}
	var rows []string
	for _, row := range r.Rows[:min(shown, len(r.Rows))] {
		rows = append(rows, row.String())
	}
	if len(r.Rows) > shown {
		rows = append(rows, fmt.Sprintf("and %d more rows", len(r.Rows)-shown))
	}
	return strings.Join(rows, ", ")
}

// Aborts returns the actions that failed because of another transaction.
func (t *Trace) Aborts() []*Action {
	return slices.DeleteFunc(slices.Clone(t.Actions), func(a *Action) bool {
		return a.Error == nil || a.Abandoned || !target.IsConflict(a.Error.Code)
	})
}

// Waiters returns the actions that were blocked.
func (t *Trace) Waiters() []*Action {
	return slices.DeleteFunc(slices.Clone(t.Actions), func(a *Action) bool { return !a.Waited })
}

// DescribeWait says who waited for whom, as a clause.
func (t *Trace) DescribeWait(a *Action) string {
	if len(a.WaitedFor) == 0 {
		return fmt.Sprintf("%s waited at %s", t.Sessions[a.Session], a.Name)
	}
	return fmt.Sprintf("%s waited for %s at %s", t.Sessions[a.Session], strings.Join(a.WaitedFor, " and "), a.Name)
}

// DescribeFailure says who failed and why, as a clause.
func (t *Trace) DescribeFailure(a *Action) string {
	return fmt.Sprintf("%s failed at %s with %s (%s)", t.Sessions[a.Session], a.Name, a.Error.Code, a.Error.Message)
}
