package serial

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/spec"
	"github.com/txdb/txdb/internal/isolab/sqltext"
	"github.com/txdb/txdb/internal/isolab/target"
)

// unit is a committed transaction, after the settings that its session made before it.
type unit struct {
	*play.Transaction
	parts []play.Part
}

func unitsOf(trace *play.Trace) [][]*unit {
	units := make([][]*unit, len(trace.Sessions))
	settings := make([][]play.Part, len(trace.Sessions))
	for _, t := range trace.Transactions {
		if !t.Committed {
			continue
		}
		settings[t.Session] = append(settings[t.Session], t.Parts...)
		if !t.Inert() {
			units[t.Session], settings[t.Session] = append(units[t.Session], &unit{t, settings[t.Session]}), nil
		}
	}
	return units
}

// failing stands in for a statement that failed because of another transaction
// and was rolled back to a savepoint. Alone, the real one would succeed.
const failing = "SELECT txdb_lab_no_such_column"

func contended(p play.Part) bool { return p.Failed() && target.Contended(p.Error.Code) }

func partSQL(p play.Part) string {
	var statements []string
	for _, s := range p.Statements[p.From:p.To] {
		statements = append(statements, s.SQL)
	}
	if contended(p) {
		statements[len(statements)-1] = failing
	}
	return strings.Join(statements, ";\n")
}

// fact is something that a run shows: a statement's answer, or a table at the end.
type fact struct {
	unit    int // position in the order; after the last for a table
	subject string
	target.Result
}

func partFacts(unit int, original play.Part, answers []target.Result, failure *play.Failure) (facts []fact) {
	subject := original.Name + " returns"
	for _, result := range answers {
		facts = append(facts, fact{unit, subject, result})
	}
	if failure != nil && !contended(original) {
		facts = append(facts, fact{unit, subject, target.Result{Tag: fmt.Sprintf("error %s", failure.Code)}})
	}
	return facts
}

func tableFacts(position int, tables []play.Table) (facts []fact) {
	for _, table := range tables {
		facts = append(facts, fact{position, table.Name + " ends up with", table.Result})
	}
	return facts
}

// factsOf lists what the transactions really saw, in the given order.
func factsOf(order []*unit, tables []play.Table) (facts []fact) {
	for i, u := range order {
		for _, part := range u.parts {
			var failure *play.Failure
			if part.Failed() {
				failure = part.Error
			}
			facts = append(facts, partFacts(i, part, part.Answers(), failure)...)
		}
	}
	return append(facts, tableFacts(len(order), tables)...)
}

func signature(order []*unit) string {
	var key strings.Builder
	for _, u := range order {
		for _, p := range u.parts {
			fmt.Fprintf(&key, "%d %q %d %d %t;", u.Session, p.Name, p.From, p.To, contended(p))
		}
		key.WriteByte('\n')
	}
	return key.String()
}

// sequenceSkip is how far a replay moves sequences on to show which values come from them.
const sequenceSkip = 1009

// replay runs the transactions one after another.
func (j *Judge) replay(ctx context.Context, order []*unit, skipSequences bool) (facts []fact, err error) {
	script := play.Script{Bare: true, Tables: true}
	add := func(block *spec.Block) spec.Move {
		block.Statements = j.player.Spec.Dialect.Split(block.SQL)
		script.Moves = append(script.Moves, spec.Move{Step: block})
		return spec.Move{Step: block}
	}
	var moves spec.Permutation // one for each part
	for _, u := range order {
		for _, part := range u.parts {
			moves = append(moves, add(&spec.Block{Name: part.Name, Session: u.Session, SQL: partSQL(part), Line: part.Line}))
		}
		if u.CutOff {
			add(&spec.Block{Name: "commit", Session: u.Session, SQL: "COMMIT"})
		}
	}
	if skipSequences {
		script.Watch = j.skipSequences
	}
	trace, err := j.player.Play(ctx, script)
	if err != nil {
		return nil, err
	}
	for i, u := range order {
		for _, part := range u.parts {
			a := trace.Actions[slices.IndexFunc(trace.Actions, func(a *play.Action) bool { return a.Block == moves[0].Step })]
			if a.Waited && j.player.Box.KnowsBlockers() {
				return append(facts, fact{i, part.Name + " returns", target.Result{Tag: "nothing (it waits)"}}), nil
			}
			facts, moves = append(facts, partFacts(i, part, a.Results, a.Error)...), moves[1:]
		}
	}
	return append(facts, tableFacts(len(order), trace.Tables)...), nil
}

func (j *Judge) skipSequences(ctx context.Context, trace *play.Trace) error {
	if trace.Moments() > 0 {
		return nil
	}
	sequences, err := j.player.Box.Relations(ctx, 'S')
	for _, s := range sequences {
		name := "'" + strings.ReplaceAll(s.SQL(sqltext.Postgres), "'", "''") + "'"
		// One that is too short to skip has its values compared as they are.
		_ = j.player.Box.Control().Do(ctx, fmt.Sprintf("SELECT setval(%s, nextval(%[1]s) + %d)", name, sequenceSkip))
	}
	return err
}
