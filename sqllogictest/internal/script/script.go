// Package script parses the sqllogictest formats of SQLite, sqllogictest-rs, DuckDB and CockroachDB into one list of steps.
package script

import (
	"fmt"
	"iter"
	"regexp"
	"time"
)

// Syntax names a family of scripts.
type Syntax string

// The families. Common is what Classic and Rust can both be read as without doubt.
const (
	Common    Syntax = ""
	Classic   Syntax = "classic"
	Rust      Syntax = "rust"
	DuckDB    Syntax = "duckdb"
	Cockroach Syntax = "cockroach"
)

// Script is a parsed file, with the files that it includes.
type Script struct {
	Steps []Step
	// Unmet is the requirement at which the script ended, if any.
	Unmet string
	// Variables holds those that it takes from the environment.
	Variables map[string]string
	// Shell is where its first shell command is, if it has one.
	Shell *Position

	source *source
	// bareLabels holds the queries whose label follows their types at once.
	bareLabels []*Record
}

// Position is a line of a file, counted from 1.
type Position struct {
	Path string
	Line int
}

// Error is a malformed line.
type Error struct {
	Position
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %s", e.Path, e.Line, e.Message) }

// Step is a *Record, a *Loop, a Pause, an Await, a Reopen or a ResetLabel.
type Step any

// Pause does nothing for a time.
type Pause time.Duration

// Await waits for the record whose Async is the name.
type Await struct {
	Position
	Name string
}

// ResetLabel forgets the result that a label stands for.
type ResetLabel string

// Reopen closes every connection. With Load, it also changes to another database: an empty one, unless ReadOnly.
type Reopen struct {
	Load, ReadOnly bool
	Database       string
}

// Loop runs its body once for each of its values.
type Loop struct {
	Variables []string
	// Values yields one value for each variable.
	Values     iter.Seq[[]string]
	Concurrent bool
	Body       []Step
}

// Kind says what a record does with its text.
type Kind int

// The kinds.
const (
	Statement Kind = iota
	Query
	Let    // a query whose one row goes into Variables
	System // a shell command
)

// AnyCount is the Count of a record that does not say how many rows it affects.
const AnyCount = -1

// The sort modes.
const (
	NoSort    = "nosort"
	RowSort   = "rowsort"
	ValueSort = "valuesort"
	// PartialSort sorts the runs of rows that agree in SortColumns.
	PartialSort = "partialsort"
)

// Record is SQL or a command, with what it must give.
type Record struct {
	Position // of its header
	Kind     Kind
	Text     string
	// Substitute says that variables in Text are replaced.
	Substitute bool
	Connection string
	// User is the role of the connection, if not that of the DSN.
	User   string
	Guards []Guard
	// A record that fails is tried again after Backoff, until it has had Attempts.
	Attempts int
	Backoff  time.Duration
	// Async, if set, names a record that runs while the script goes on.
	Async string

	Error     *ExpectedError
	Notice    *regexp.Regexp
	Count     int64
	Variables []string

	Types, Sort, Label string
	SortColumns        []int
	// ColumnNames says that the results start with them, and Notices that they are the query's notices.
	ColumnNames, Notices bool
	// Filter, if set, drops the rows that it does not match.
	Filter        *regexp.Regexp
	HashThreshold int
	// HasResults says that there is a "----", which Expected follows.
	HasResults bool
	Expected   []string
	// Rewritable says that the record is in the script's own file, and not in a loop.
	Rewritable bool

	// The lines from the "----" to the last result, as indexes into source.lines.
	resultStart, resultEnd int
}

// Guard is a "skipif" or an "onlyif" on the variables of loops. It holds if all its comparisons do.
type Guard struct {
	Skips       bool
	Comparisons []Comparison
}

// Comparison compares a variable with a value.
type Comparison struct {
	Variable, Operator, Value string
}

// ExpectedError describes the error that a record must give.
type ExpectedError struct {
	Code  string
	Text  string
	Match Match
	// Optional lets the record succeed too.
	Optional bool
}

// Match says how the text of an ExpectedError is compared with a message.
type Match int

// The comparisons.
const (
	Contains Match = iota
	Equals
	Pattern
)
