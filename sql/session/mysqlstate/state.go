// Package mysqlstate holds what MySQL's dialect adds to a session: user variables, statements
// named by PREPARE, LAST_INSERT_ID and ROW_COUNT. It also has the SQL functions through which
// lowered statements reach them. No rollback undoes this state.
package mysqlstate

import (
	"cmp"
	"slices"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/mysql"
	"github.com/txdb/txdb/sql/pgerr"
)

const (
	// maxVariableBytes bounds the names and values of a session's user variables.
	maxVariableBytes = 64 << 20
	// These estimate what each thing takes besides its contents.
	variableOverhead  = 64
	statementOverhead = 2 << 10
)

// Observer is told the name of each thing that is set or removed.
type Observer interface {
	VariableChanged(name string)
	MySQLStatementChanged(name string)
}

// State is one session's. The zero value is ready.
type State struct {
	// Observer may be nil.
	Observer Observer
	// NextModes is what SET TRANSACTION has asked of the next transaction.
	NextModes []mysql.Setting

	variables     map[string]mysql.Variable
	variableBytes int
	statements    map[string]namedStatement

	// previous is what LAST_INSERT_ID() and ROW_COUNT() return during the statement that is making current.
	previous, current Counters
}

// Counters are the results that one statement leaves for the next.
type Counters struct{ InsertID, RowCount int64 }

type namedStatement struct {
	statement *mysql.Statement
	memory    quota.Claim
}

// Counters returns what the next statement will see.
func (s *State) Counters() Counters {
	return Counters{InsertID: cmp.Or(s.current.InsertID, s.previous.InsertID), RowCount: s.current.RowCount}
}

// RestoreCounters takes what Counters gave in another session.
func (s *State) RestoreCounters(c Counters) {
	s.previous = Counters{InsertID: c.InsertID}
	s.current = Counters{RowCount: c.RowCount}
}

// BeginStatement makes the last statement's results visible.
func (s *State) BeginStatement() {
	s.previous = s.Counters()
	s.current = Counters{}
}

// EndStatement records a statement's row count.
func (s *State) EndStatement(tag executor.Tag) {
	s.current.RowCount = tag.Rows
	if tag.Command == "SELECT" {
		s.current.RowCount = -1
	}
}

// AddNextMode adds to NextModes, in place of an earlier value of the same mode.
func (s *State) AddNextMode(mode mysql.Setting) {
	s.NextModes = slices.DeleteFunc(s.NextModes, func(old mysql.Setting) bool { return old.Name == mode.Name })
	s.NextModes = append(s.NextModes, mode)
}

// Variable returns a user variable. It has no type if it is NULL or was never set.
func (s *State) Variable(name string) mysql.Variable { return s.variables[name] }

// Assign sets a user variable.
func (s *State) Assign(name string, v mysql.Variable) error {
	old, exists := s.variables[name]
	bytes := s.variableBytes + len(v.Text) - len(old.Text)
	if !exists {
		bytes += len(name) + variableOverhead
	}
	if bytes > maxVariableBytes {
		return pgerr.New(pgerr.ProgramLimitExceeded, "a connection's user variables may hold at most %d bytes", maxVariableBytes)
	}
	if s.variables == nil {
		s.variables = map[string]mysql.Variable{}
	}
	s.variables[name] = v
	s.variableBytes = bytes
	if s.Observer != nil {
		s.Observer.VariableChanged(name)
	}
	return nil
}

// Statement returns a statement that PREPARE named, or nil.
func (s *State) Statement(name string) *mysql.Statement { return s.statements[name].statement }

// StatementCount returns how many statements have names.
func (s *State) StatementCount() int { return len(s.statements) }

// AddStatement names a statement, and charges it to an account. The name must be free.
func (s *State) AddStatement(name string, stmt *mysql.Statement, account *quota.Account) error {
	named := namedStatement{statement: stmt}
	if err := named.memory.Resize(account, statementOverhead+stmt.Footprint+int64(len(stmt.Source))); err != nil {
		return err
	}
	if s.statements == nil {
		s.statements = map[string]namedStatement{}
	}
	s.statements[name] = named
	if s.Observer != nil {
		s.Observer.MySQLStatementChanged(name)
	}
	return nil
}

// DropStatement forgets a statement, if there is one of that name.
func (s *State) DropStatement(name string) {
	named := s.statements[name]
	named.memory.Release()
	delete(s.statements, name)
	if s.Observer != nil {
		s.Observer.MySQLStatementChanged(name)
	}
}

// Reset forgets everything, as DISCARD ALL does.
func (s *State) Reset() {
	for name := range s.statements {
		s.DropStatement(name)
	}
	if s.Observer != nil {
		for name := range s.variables {
			s.Observer.VariableChanged(name)
		}
	}
	*s = State{Observer: s.Observer}
}
