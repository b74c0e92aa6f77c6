package explore

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/spec"
)

// rehearse runs the sessions one after another, with each going first once. A
// step whose SQL is refused every time is a mistake. Left alone it would abort
// its transaction in every interleaving, and so make every level look safe.
func rehearse(ctx context.Context, player *play.Player) error {
	var refused []*play.Action
	sessions := player.Spec.Sessions
	for first := range sessions {
		rotated := spec.Spec{Sessions: slices.Concat(sessions[first:], sessions[:first])}
		trace, err := player.Play(ctx, play.Script{Moves: rotated.Steps()})
		if err != nil {
			return err
		}
		now := slices.DeleteFunc(trace.Actions, func(a *play.Action) bool {
			isNew := first > 0 && !slices.ContainsFunc(refused, func(before *play.Action) bool { return before.Block == a.Block })
			return isNew || a.Error == nil || !isRefusal(a.Error.Code)
		})
		refused = now
		if len(refused) == 0 {
			return nil
		}
	}
	return player.Mistake(refused[0].Block, refused[0].Error)
}

// isRefusal reports whether an SQLSTATE blames the text of a statement rather than the data.
func isRefusal(code string) bool {
	return strings.HasPrefix(code, "42") || slices.Contains([]string{"0A000", "22P02", "22007", "22023", "3F000"}, code)
}

func warnings(s *spec.Spec, findings []*Finding) (sentences []string) {
	for i, session := range s.Sessions {
		for _, block := range session.Blocks() {
			for _, statement := range block.Statements {
				if statement.Index("ISOLATION", "LEVEL") >= 0 {
					sentences = append(sentences, fmt.Sprintf("Line %d names an isolation level, which %s keeps whatever level is explored. Use a plain BEGIN to let it vary.",
						block.Line+strings.Count(block.SQL[:statement.Offset], "\n"), session.Name))
				}
			}
		}
		if !slices.ContainsFunc(findings, func(f *Finding) bool { return f.committed[i] }) {
			sentences = append(sentences, fmt.Sprintf("Session %s never commits, so what it reads is not compared with anything.", session.Name))
		}
	}
	return sentences
}

// nothingToCompare keeps a spec in which nothing ever commits from passing as safe.
func nothingToCompare(s *spec.Spec, findings []*Finding) error {
	if slices.ContainsFunc(findings, func(f *Finding) bool { return slices.Contains(f.committed, true) }) {
		return nil
	}
	steps := s.Sessions[0].Steps
	return &spec.Error{Path: s.Path, Line: steps[len(steps)-1].Line,
		Message: `no transaction commits in any interleaving, so there is nothing to compare: end the sessions with COMMIT, or see why they fail with "txdb lab run"`}
}
