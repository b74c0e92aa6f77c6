// Package spec reads the file format of PostgreSQL's isolationtester. Read or
// Parse returns a Spec, which package play runs. It is internal to txdb.
package spec

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/sqltext"
)

// Spec is a set of sessions whose steps can be interleaved.
type Spec struct {
	Path         string
	Dialect      sqltext.Dialect
	Comments     []string // outside blocks, without the #
	Setup        []*Block
	Teardown     *Block
	Invariants   []*Block
	Sessions     []*Session
	Permutations []Permutation
}

// Session is the SQL that one connection sends. Its Setup and Teardown may be nil.
type Session struct {
	Name            string
	Setup, Teardown *Block
	Steps           []*Block
}

// NoSession is the Session of a block that belongs to the whole file.
const NoSession = -1

// Block is SQL that is sent as one query.
type Block struct {
	Name       string // of the step, or else "setup" or "teardown"
	Session    int    // an index into Spec.Sessions, or NoSession for the file's own setup and teardown
	SQL        string
	Path       string
	Line       int // on which SQL starts
	Statements []sqltext.Statement

	// If is the condition of a step, or nil. Into names the variables that its result sets.
	If   *Block
	Into []string

	// WithCommitSteps makes two steps of one. The first has that one as Unsplit, to be sent in its place if a
	// transaction block turns out to be open. The second has the first as Commits, and is skipped unless that was sent.
	Unsplit, Commits *Block
}

// Mistake returns an error at the block's first line.
func (b *Block) Mistake(message string) error { return &Error{b.Path, b.Line, message} }

// Permutation is an order in which to start steps.
type Permutation []Move

// Move is a step with the markers that say when to report it as complete.
type Move struct {
	Step    *Block
	Markers []Marker
}

// Marker delays the report that a step is complete, as in isolationtester. It has three forms:
//
//	(*)               Step is nil   report the step as waiting first
//	(step)            Notices is 0  wait until Step is complete
//	(step notices n)                wait until Step's session has received n more notices
type Marker struct {
	Step    *Block
	Notices int
}

// Error is a mistake at a line of a spec.
type Error struct {
	Path    string
	Line    int
	Message string
}

func (e *Error) Error() string {
	if e.Path == "" { // the SQL is from the command line
		return e.Message
	}
	return fmt.Sprintf("%s:%d: %s", e.Path, e.Line, e.Message)
}

// Derive returns a block with other SQL in the place of one.
func (s *Spec) Derive(from *Block, name, sql string) *Block {
	return &Block{Name: name, Session: from.Session, SQL: sql, Path: from.Path, Line: from.Line, Statements: s.Dialect.Split(sql)}
}

// Steps returns every step, session by session.
func (s *Spec) Steps() (all Permutation) {
	for _, session := range s.Sessions {
		for _, step := range session.Steps {
			all = append(all, Move{Step: step})
		}
	}
	return all
}

// Statements returns all that the sessions can send, session by session.
func (s *Spec) Statements() (all []sqltext.Statement) {
	for _, session := range s.Sessions {
		for _, block := range session.Blocks() {
			all = append(all, block.Statements...)
		}
	}
	return all
}

// Blocks returns all that the session can send, in order.
func (s *Session) Blocks() []*Block {
	blocks := slices.Concat([]*Block{s.Setup}, s.Steps, []*Block{s.Teardown})
	return slices.DeleteFunc(blocks, func(b *Block) bool { return b == nil })
}

// Interleavings counts the orders of all steps, feasible or not.
func (s *Spec) Interleavings() *big.Int {
	count := big.NewInt(1)
	steps := int64(0)
	for _, session := range s.Sessions {
		steps += int64(len(session.Steps))
		count.Mul(count, new(big.Int).Binomial(steps, int64(len(session.Steps))))
	}
	return count
}

// Names returns the names of the steps.
func (p Permutation) Names() []string {
	names := make([]string, len(p))
	for i, move := range p {
		names[i] = move.Step.Name
	}
	return names
}

// String returns the permutation as a spec writes it after the keyword.
func (p Permutation) String() string {
	words := make([]string, len(p))
	for i, move := range p {
		var markers []string
		for _, m := range move.Markers {
			switch {
			case m.Step == nil:
				markers = append(markers, "*")
			case m.Notices == 0:
				markers = append(markers, quote(m.Step.Name))
			default:
				markers = append(markers, fmt.Sprintf("%s notices %d", quote(m.Step.Name), m.Notices))
			}
		}
		words[i] = quote(move.Step.Name)
		if markers != nil {
			words[i] += "(" + strings.Join(markers, ", ") + ")"
		}
	}
	return strings.Join(words, " ")
}

func quote(name string) string {
	if bareName.FindString(name) == name && !slices.Contains(keywords, name) {
		return name
	}
	return sqltext.Postgres.Quote(name)
}
