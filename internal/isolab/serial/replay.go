package serial

import (
	"context"
	"fmt"
	"slices"
	"strings"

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

func failedByConflict(p play.Part) bool { return p.Failed() && target.IsConflict(p.Error.Code) }

func partSQL(p play.Part) string {
	var statements []string
	for _, s := range p.Statements[p.From:p.To] {
		statements = append(statements, s.SQL)
	}
	if failedByConflict(p) {
		statements[len(statements)-1] = failingSQL
	}
	return strings.Join(statements, ";\n")
}

// cacheKey identifies a serial order by the statements that it sends.
func cacheKey(order []*committedTxn) string {
	var key strings.Builder
	for _, txn := range order {
		for _, p := range txn.parts {
			fmt.Fprintf(&key, "%d %q %d %d %t;", txn.Session, p.Name, p.From, p.To, failedByConflict(p))
		}
		key.WriteByte('\n')
	}
	return key.String()
}

// sequenceSkip is how far a replay moves sequences on to show which values come from them.
const sequenceSkip = 1009

// replay runs the transactions one after another, and returns what they observe.
// watch is the replay's Script.Watch, and may be nil.
func (c *Checker) replay(ctx context.Context, order []*committedTxn, watch watchFunc) (observations []observation, err error) {
	script := play.Script{SerialReplay: true, Tables: true, Watch: watch}
	addStep := func(block *spec.Block) {
		block.Statements = c.player.Spec.Dialect.Split(block.SQL)
		script.Moves = append(script.Moves, spec.Move{Step: block})
	}
	var blocks []*spec.Block // one for each part
	for _, txn := range order {
		for _, part := range txn.parts {
			block := &spec.Block{Name: part.Name, Session: txn.Session, SQL: partSQL(part), Line: part.Line}
			addStep(block)
			blocks = append(blocks, block)
		}
		if txn.EndedByBegin {
			addStep(&spec.Block{Name: "commit", Session: txn.Session, SQL: "COMMIT"})
		}
	}
	trace, err := c.player.Play(ctx, script)
	if err != nil {
		return nil, err
	}
	for i, txn := range order {
		for _, part := range txn.parts {
			a := trace.Actions[slices.IndexFunc(trace.Actions, func(a *play.Action) bool { return a.Block == blocks[0] })]
			blocks = blocks[1:]
			if a.Waited && c.player.Sandbox.KnowsBlockers() {
				return append(observations, observation{i, part.Name + " returns", target.Result{Tag: "nothing (it waits)"}}), nil
			}
			observations = append(observations, partObservations(i, part, a.Results, a.Error)...)
		}
	}
	return append(observations, tableObservations(len(order), trace.Tables)...), nil
}

type watchFunc = func(context.Context, *play.Trace) error

// skipSequences advances every sequence before the first step of a replay.
func (c *Checker) skipSequences(ctx context.Context, trace *play.Trace) error {
	if trace.Moments() > 0 {
		return nil
	}
	sequences, err := c.player.Sandbox.Relations(ctx, target.Sequences)
	for _, s := range sequences {
		// The error is ignored: a sequence whose range is too short to skip has its values compared as they are.
		_ = c.player.Sandbox.Control().Do(ctx, fmt.Sprintf("SELECT setval(%s, nextval(%[1]s) + %d)", s.Literal(), sequenceSkip))
	}
	return err
}
