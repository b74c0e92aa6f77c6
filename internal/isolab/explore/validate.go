package explore

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/spec"
	"github.com/txdb/txdb/internal/isolab/target"
)

// maxSerialOrders bounds the orders of whole sessions that checkSerialRuns tries.
const maxSerialOrders = 120

// checkSerialRuns runs the sessions one after another. It returns an error for a session that fails in every order, which
// would fail in the interleavings too, and so make every level look safe. It does so too for an invariant that never holds.
func checkSerialRuns(ctx context.Context, player *play.Player) error {
	var failing []*play.Action // in every run so far
	var breach *play.Breach
	for i, sessions := range serialOrders(player.Spec.Sessions) {
		serial := spec.Spec{Sessions: sessions}
		trace, err := player.Play(ctx, play.Script{Moves: serial.Steps(), Tables: player.Spec.Invariants != nil})
		if err != nil {
			return err
		}
		before := failing
		failing = slices.DeleteFunc(mistakes(trace), func(a *play.Action) bool {
			return i > 0 && !slices.ContainsFunc(before, func(b *play.Action) bool { return b.Session == a.Session })
		})
		if i == 0 || breach != nil {
			breach = trace.Breach
		}
		if len(failing) == 0 && breach == nil {
			return nil
		}
	}
	if len(failing) == 0 {
		return breach.NeverHolds()
	}
	return play.SpecError(failing[0].Block, failing[0].Error)
}

// serialOrders returns every order of a few sessions. Of many, it returns those in which each goes first and each goes last.
func serialOrders(sessions []*spec.Session) (orders [][]*spec.Session) {
	count := 1
	for i := 2; i <= len(sessions) && count <= maxSerialOrders; i++ {
		count *= i
	}
	for i, first := range sessions {
		rest := slices.Concat(sessions[i+1:], sessions[:i])
		tails := [][]*spec.Session{rest}
		if len(rest) > 1 && count <= maxSerialOrders {
			tails = serialOrders(rest)
		}
		for _, tail := range tails {
			orders = append(orders, append([]*spec.Session{first}, tail...))
		}
	}
	return orders
}

// mistakes returns the actions of a serial run whose SQL was refused, and those that aborted their transaction.
func mistakes(trace *play.Trace) (found []*play.Action) {
	for _, t := range trace.Transactions {
		for _, part := range t.Parts {
			if !part.Failed() || part.Abandoned || target.IsConflict(part.Error.Code) {
				continue
			}
			if !t.Committed || target.BlamesStatement(part.Error.Code) {
				found = append(found, part.Action)
			}
		}
	}
	return found
}

// warnings names what makes a verdict mean less than it seems to.
func warnings(s *spec.Spec, findings []*Finding) (sentences []string) {
	const (
		fixedLevel   = "Line %d names an isolation level, which %s keeps whatever level is explored. Use a plain BEGIN to let it vary."
		neverCommits = "Session %s never commits its writes, so what it reads is not compared with anything."
	)
	for i, session := range s.Sessions {
		for _, block := range session.Blocks() {
			for _, statement := range block.Statements {
				if statement.Index("ISOLATION", "LEVEL") >= 0 {
					line := block.Line + strings.Count(block.SQL[:statement.Offset], "\n")
					sentences = append(sentences, fmt.Sprintf(fixedLevel, line, session.Name))
				}
			}
		}
		if !slices.ContainsFunc(findings, func(f *Finding) bool { return f.counted[i] }) {
			sentences = append(sentences, fmt.Sprintf(neverCommits, session.Name))
		}
	}
	return sentences
}

// nothingToCompare keeps a spec in which nothing ever commits from passing as safe.
func nothingToCompare(s *spec.Spec, findings []*Finding) error {
	if slices.ContainsFunc(findings, func(f *Finding) bool { return f.anyCommitted }) {
		return nil
	}
	steps := s.Sessions[0].Steps
	return &spec.Error{Path: s.Path, Line: steps[len(steps)-1].Line,
		Message: `no transaction commits in any interleaving, so there is nothing to compare: ` +
			`end the sessions with COMMIT, or see why they fail with "txdb lab run"`}
}
