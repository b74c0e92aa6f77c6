package spec

import (
	"regexp"
	"slices"

	"github.com/txdb/txdb/internal/isolab/sqltext"
)

// WithCommitSteps returns a spec in which a step that may write outside a transaction block is two: one that begins a
// block and runs its statements, and one that commits. Other sessions can then go between its snapshot and its commit.
func (s *Spec) WithCommitSteps() *Spec {
	split := *s
	split.Permutations = nil
	split.Sessions = nil
	taken := s.Steps().Names()
	routines := s.routines()
	for _, session := range s.Sessions {
		changed := *session
		changed.Steps = nil
		state := blockState{}
		state.follow(session.Setup)
		for _, step := range session.Steps {
			wasOutside := !state.inBlock && !state.unknown
			if controls := state.follow(step); controls || !wasOutside || !routines.canSplit(step) {
				changed.Steps = append(changed.Steps, step)
				continue
			}
			name := step.Name + "_commit"
			for slices.Contains(taken, name) {
				name += "_"
			}
			taken = append(taken, name)
			first := s.Derive(step, step.Name, "BEGIN; "+step.SQL)
			first.If, first.Into, first.Unsplit = step.If, step.Into, step
			second := s.Derive(step, name, "COMMIT")
			second.Commits = first
			changed.Steps = append(changed.Steps, first, second)
		}
		split.Sessions = append(split.Sessions, &changed)
	}
	return &split
}

// blockState says whether a session is sure to be in a transaction block. It is unknown once MySQL's autocommit has been set.
type blockState struct{ inBlock, unknown bool }

// follow takes the state through a block, which may be nil. It reports whether that begins or ends a transaction.
func (b *blockState) follow(block *Block) (controls bool) {
	if block == nil {
		return false
	}
	for _, s := range block.Statements {
		control, _ := s.Control()
		switch {
		case s.Starts("SET") && s.Index("AUTOCOMMIT") > 0:
			b.unknown = true
		case s.Begins() || s.Starts("XA") && control == sqltext.None:
			b.inBlock = b.inBlock || block.If == nil
		case control != sqltext.None:
			b.inBlock = s.Index("AND", "CHAIN") > 0
		default:
			continue
		}
		controls = true
	}
	return controls
}

// routines describes the stored code that a spec's setup makes.
type routines struct {
	dialect sqltext.Dialect
	names   []string // of the functions
	// mayCommit says that a procedure may end its transaction, which it cannot in a block.
	mayCommit bool
}

func (s *Spec) routines() routines {
	r := routines{dialect: s.Dialect}
	for _, block := range s.Setup {
		for _, statement := range block.Statements {
			if bracket := statement.Index("("); statement.Starts("CREATE") && bracket > 0 && statement.Index("FUNCTION") > 0 {
				r.names = append(r.names, statement.Tokens[bracket-1].Text)
			}
			r.mayCommit = r.mayCommit || statement.Index("PROCEDURE") > 0 && endsTransaction.MatchString(statement.SQL)
		}
	}
	return r
}

var endsTransaction = regexp.MustCompile(`(?i)\b(commit|rollback)\b`)

// canSplit reports whether a step may write, and means the same in a transaction block.
func (r routines) canSplit(step *Block) bool {
	if r.dialect == sqltext.MySQL && len(step.Statements) > 1 { // each commits by itself
		return false
	}
	mayWrite := false
	for _, s := range step.Statements {
		has := func(word string) bool { return s.Index(word) >= 0 }
		switch {
		case s.Starts("CALL") && !r.mayCommit, s.Starts("DO") && !endsTransaction.MatchString(s.SQL), s.Starts("EXECUTE"):
			mayWrite = true
		case slices.Contains(dataStatements, s.Tokens[0].Text):
			mayWrite = mayWrite || slices.ContainsFunc(writingWords, has) || slices.ContainsFunc(r.names, has) || s.Starts("REPLACE")
		case !s.Starts("SET") && !s.Starts("CREATE", "TEMP") && !s.Starts("CREATE", "TEMPORARY") && !s.Starts("DROP", "TABLE"):
			return false
		}
	}
	return mayWrite
}

var (
	writingWords   = []string{"INSERT", "UPDATE", "DELETE", "MERGE"}
	dataStatements = append([]string{"SELECT", "WITH", "REPLACE"}, writingWords...)
)
