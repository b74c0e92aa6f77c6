package explore

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/spec"
)

// checkStatements runs the sessions one after another, with each going first once. It returns
// an error for a step whose SQL is refused every time. Such a step would abort its
// transaction in every interleaving, and so make every level look safe.
func checkStatements(ctx context.Context, player *play.Player) error {
	var refused []*play.Action // in every run so far
	sessions := player.Spec.Sessions
	for first := range sessions {
		rotated := spec.Spec{Sessions: slices.Concat(sessions[first:], sessions[:first])}
		trace, err := player.Play(ctx, play.Script{Moves: rotated.Steps()})
		if err != nil {
			return err
		}
		before := refused
		refused = nil
		for _, a := range trace.Actions {
			refusedBefore := first == 0 || slices.ContainsFunc(before, func(b *play.Action) bool { return b.Block == a.Block })
			if refusedBefore && a.Error != nil && blamesStatement(a.Error.Code) {
				refused = append(refused, a)
			}
		}
		if len(refused) == 0 {
			return nil
		}
	}
	return player.SpecError(refused[0].Block, refused[0].Error)
}

// blamesStatement reports whether an SQLSTATE blames the text of a statement rather than the data.
func blamesStatement(code string) bool {
	switch code {
	case "0A000", // feature_not_supported
		"22P02", // invalid_text_representation
		"22007", // invalid_datetime_format
		"22023", // invalid_parameter_value
		"3F000": // invalid_schema_name
		return true
	}
	return strings.HasPrefix(code, "42") // syntax error or access rule violation
}

// warnings names what makes a verdict mean less than it seems to.
func warnings(s *spec.Spec, findings []*Finding) (sentences []string) {
	const (
		fixedLevel   = "Line %d names an isolation level, which %s keeps whatever level is explored. Use a plain BEGIN to let it vary."
		neverCommits = "Session %s never commits, so what it reads is not compared with anything."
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
		if !slices.ContainsFunc(findings, func(f *Finding) bool { return f.committed[i] }) {
			sentences = append(sentences, fmt.Sprintf(neverCommits, session.Name))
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
		Message: `no transaction commits in any interleaving, so there is nothing to compare: ` +
			`end the sessions with COMMIT, or see why they fail with "txdb lab run"`}
}
