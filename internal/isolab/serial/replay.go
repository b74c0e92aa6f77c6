package serial

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/outcome"
	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/spec"
	"github.com/txdb/txdb/internal/isolab/target"
)

// committedTxn is a transaction that touched data and committed. A reader that rolled back is taken for one.
type committedTxn struct {
	*play.Transaction
	// parts is what a replay sends: the statements, such as SET, that the session
	// committed since its previous committedTxn, and then the transaction's own.
	parts []play.Part
}

func committedBySession(trace *play.Trace) [][]*committedTxn {
	txns := make([][]*committedTxn, len(trace.Sessions))
	parts := make([][]play.Part, len(trace.Sessions))
	for _, t := range trace.Transactions {
		if !t.Counts() {
			continue
		}
		parts[t.Session] = append(parts[t.Session], t.Parts...)
		if !t.SessionOnly() {
			txns[t.Session] = append(txns[t.Session], &committedTxn{t, parts[t.Session]})
			parts[t.Session] = nil
		}
	}
	return txns
}

// failingSQL stands in for a statement that failed because of another transaction
// and was rolled back to a savepoint. Alone, the real one would succeed.
const failingSQL = "SELECT txdb_lab_no_such_column"

// move is a step of a replay. It repeats a part of the transaction at a position in the order, or else commits that.
type move struct {
	*spec.Block
	position int
	part     *play.Part
}

type moves []move

// moves returns the steps that run the transactions one after another.
func (c *Checker) moves(order []*committedTxn) (all moves) {
	replayed := map[*play.Action]bool{}
	for i, txn := range order {
		for _, part := range txn.parts {
			// It keeps its variables if the replay sets them, since they may hold volatile values.
			source := part.Block
			if slices.ContainsFunc(part.Sources, func(a *play.Action) bool { return !replayed[a] }) {
				source = part.Sent
			}
			block := &spec.Block{Name: part.Name, Session: txn.Session, SQL: partSQL(part, source), Path: part.Path, Line: part.Line}
			if part.To == len(part.Statements) {
				block.Into = part.Into
				replayed[part.Action] = true
			}
			all = append(all, move{block, i, &part})
		}
		if txn.EndedByBegin {
			all = append(all, move{&spec.Block{Name: "commit", Session: txn.Session, SQL: "COMMIT"}, i, nil})
		}
	}
	return all
}

func partSQL(p play.Part, source *spec.Block) string {
	var statements []string
	for _, s := range source.Statements[p.From:p.To] {
		statements = append(statements, s.SQL)
	}
	if p.FailedByConflict() {
		statements[len(statements)-1] = failingSQL
	}
	return strings.Join(statements, ";\n")
}

// key identifies a replay by the statements that it sends.
func (all moves) key() string {
	var key strings.Builder
	for _, m := range all {
		fmt.Fprintf(&key, "%d %d %s\x00%s\x00", m.position, m.Session, m.Name, m.SQL)
	}
	return key.String()
}

// replay runs the moves with a script's options, and returns what they observe.
func (c *Checker) replay(ctx context.Context, all moves, script play.Script) (o outcome.Outcome, err error) {
	script.SerialReplay = true
	script.Tables = true
	for _, m := range all {
		m.Statements = c.player.Spec.Dialect.Split(m.SQL)
		script.Moves = append(script.Moves, spec.Move{Step: m.Block})
	}
	trace, err := c.player.Play(ctx, script)
	if err != nil {
		return o, err
	}
	end := 0
	for _, m := range all {
		end = m.position + 1
		if m.part == nil {
			continue
		}
		a := trace.Actions[slices.IndexFunc(trace.Actions, func(a *play.Action) bool { return a.Block == m.Block })]
		subject := m.Name + " returns"
		switch {
		case a.Waited && c.player.Sandbox.KnowsBlockers():
			addAnswers(&o, m.position, subject, a, []target.Result{{Tag: "nothing (it waits)"}}, nil)
			return o, nil
		case m.part.FailedByConflict():
			addAnswers(&o, m.position, subject, a, a.Results, nil)
		default:
			addAnswers(&o, m.position, subject, a, a.Results, a.Error)
		}
	}
	addEnd(&o, end, trace)
	return o, nil
}
