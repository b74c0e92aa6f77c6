package session

import (
	"cmp"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/builtins"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/mysql"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session/settings"
	"github.com/txdb/txdb/sql/types"
)

// maxVariableBytes bounds the names and values of a connection's user variables.
const maxVariableBytes = 64 << 20

// mysqlState is what MySQL's dialect adds to a connection. No rollback undoes it.
type mysqlState struct {
	variables     map[string]mysql.Variable
	variableBytes int
	prepared      map[string]preparedMySQL
	next          []mysql.Setting // the modes of the next transaction
	xa            *xaBranch

	// Of earlier statements, and of the current one.
	insertID, newInsertID int64
	rowCount, newRowCount int64
}

func (m *mysqlState) nextStatement() {
	m.insertID, m.newInsertID = cmp.Or(m.newInsertID, m.insertID), 0
	m.rowCount, m.newRowCount = m.newRowCount, 0
}

func (m *mysqlState) count(tag executor.Tag) {
	m.newRowCount = tag.Rows
	if tag.Command == "SELECT" {
		m.newRowCount = -1
	}
}

// preparedMySQL is a statement that PREPARE named.
type preparedMySQL struct {
	statement *mysql.Statement
	memory    quota.Claim
}

func (s *Session) keepMySQL(name string, stmt *mysql.Statement) error {
	m, p := &s.mysql, preparedMySQL{statement: stmt}
	s.forgetMySQL(name)
	if m.prepared == nil {
		m.prepared = map[string]preparedMySQL{}
	}
	err := s.checkStatementCount(len(m.prepared))
	if err == nil {
		err = p.memory.Resize(&s.memory, statementBytes+stmt.Footprint+int64(len(stmt.Source)))
	}
	if err == nil {
		m.prepared[name] = p
	}
	return err
}

func (s *Session) forgetMySQL(name string) {
	p := s.mysql.prepared[name]
	p.memory.Release()
	delete(s.mysql.prepared, name)
	s.touch(preparedRecord, name)
}

func (m *mysqlState) assign(name string, v mysql.Variable) error {
	const overhead = 64
	old, exists := m.variables[name]
	bytes := m.variableBytes + len(v.Text) - len(old.Text)
	if !exists {
		bytes += len(name) + overhead
	}
	if bytes > maxVariableBytes {
		return pgerr.New(pgerr.ProgramLimitExceeded, "a connection's user variables may hold at most %d bytes", maxVariableBytes)
	}
	if m.variables == nil {
		m.variables = map[string]mysql.Variable{}
	}
	m.variables[name], m.variableBytes = v, bytes
	return nil
}

// mysqlEnv shows a session to the lowering.
type mysqlEnv struct{ s *Session }

func (e mysqlEnv) Catalog() *catalog.Path                { return e.s.conn.Catalog() }
func (e mysqlEnv) Database() string                      { return e.s.conn.Database() }
func (e mysqlEnv) Variable(name string) mysql.Variable   { return e.s.mysql.variables[name] }
func (e mysqlEnv) Prepared(name string) *mysql.Statement { return e.s.mysql.prepared[name].statement }

func (e mysqlEnv) PreparedGIDs() (gids []string) {
	for _, p := range e.s.db().Prepared() {
		if database, _ := readNote(p.Note); database == e.Database() {
			gids = append(gids, p.GID)
		}
	}
	return gids
}

func (e mysqlEnv) Width(query string) (int, error) {
	stmt, err := e.s.prepareLowered(query, nil)
	if err != nil {
		return 0, err
	}
	return len(stmt.plan.Columns), nil
}

func assignVariable(c *builtins.Call, args []types.Value) (types.Value, error) {
	s, v := c.Env.(*Session), mysql.Variable{}
	if !args[1].IsNull() {
		v = mysql.Variable{Type: c.Result, Text: string(c.Result.AppendText(s.Style(), nil, args[1]))}
	}
	name := textOrEmpty(args[0].Clone())
	err := s.mysql.assign(name, v)
	if err == nil {
		s.touch(variableRecord, name)
	}
	return args[1], err
}

// autoIncrement generates a value in place of NULL or zero, and moves the sequence past any other.
func autoIncrement(s *Session, args []types.Value) (types.Value, error) {
	if args[0].IsNull() {
		return types.Null, nil
	} else if err := s.conn.MayFill(args[0]); err != nil {
		return types.Null, err
	}
	if !args[1].IsNull() && args[1].Int() != 0 {
		return args[1], s.conn.AdvanceSequence(args[0], args[1].Int())
	}
	next, err := s.conn.NextValue(args[0])
	if err == nil {
		s.mysql.newInsertID = cmp.Or(s.mysql.newInsertID, next.Int())
	}
	return next, err
}

func init() {
	builtins.Register(
		&builtins.Func{Name: "mysql_assign", Args: params(types.Text, types.AnyElement), Result: types.AnyElement,
			Volatility: builtins.Volatile, CalledOnNull: true, Eval: assignVariable},
		onNull(function("mysql_auto_increment", params(types.Regclass, types.Int8), types.Int8, autoIncrement)),
		fact("mysql_last_insert_id", types.Int8, func(s *Session) types.Value { return types.NewInt(s.mysql.insertID) }),
		function("mysql_last_insert_id", params(types.Int8), types.Int8, func(s *Session, args []types.Value) (types.Value, error) {
			s.mysql.insertID, s.mysql.newInsertID = args[0].Int(), args[0].Int()
			return args[0], nil
		}),
		fact("mysql_row_count", types.Int8, func(s *Session) types.Value { return types.NewInt(s.mysql.rowCount) }),
		stable(function("mysql_global_setting", params(types.Text), types.Text, func(s *Session, args []types.Value) (types.Value, error) {
			text, ok := s.manager.defaults.Show(args[0].Str())
			if !ok {
				return types.Null, settings.Unrecognized(args[0].Str())
			}
			return types.NewString(text), nil
		})),
	)
}
