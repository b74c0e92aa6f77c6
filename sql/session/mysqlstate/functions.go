package mysqlstate

import (
	"cmp"

	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/mysql"
	"github.com/txdb/txdb/sql/session/settings"
	"github.com/txdb/txdb/sql/types"
)

// Session is what the functions of this package may ask of their caller.
type Session interface {
	executor.Session
	MySQLState() *State
	// ServerDefaults returns the settings that a new session starts with.
	ServerDefaults() *settings.Values
}

// Register adds the functions.
func Register(r *function.Registry) {
	add := func(signature string, body func(Session, *function.Call, []types.Value) (types.Value, error)) {
		r.Scalar(signature, func(c *function.Call, args []types.Value) (types.Value, error) {
			session, err := function.Require[Session](c.Env)
			if err != nil {
				return types.Null, err
			}
			if err := session.Executor().RequireLeader(); err != nil {
				return types.Null, err
			}
			return body(session, c, args)
		})
	}
	add("mysql_assign(text, anyelement) anyelement volatile nullable", assign)
	add("mysql_auto_increment(regclass, int8) int8 volatile nullable", autoIncrement)
	add("mysql_last_insert_id() int8 stable", lastInsertID)
	add("mysql_last_insert_id(int8) int8 volatile", setLastInsertID)
	add("mysql_row_count() int8 stable", rowCount)
	add("mysql_global_setting(text) text stable", globalSetting)
}

func assign(s Session, c *function.Call, args []types.Value) (types.Value, error) {
	var name string
	if !args[0].IsNull() {
		name = args[0].Clone().Str()
	}
	var v mysql.Variable
	if !args[1].IsNull() {
		v = mysql.Variable{Type: c.Result, Text: string(c.Result.AppendText(s.Style(), nil, args[1]))}
	}
	return args[1], s.MySQLState().Assign(name, v)
}

// autoIncrement generates a value in place of NULL or zero, and moves the sequence past any other.
func autoIncrement(s Session, _ *function.Call, args []types.Value) (types.Value, error) {
	conn, sequence, given := s.Executor(), args[0], args[1]
	if sequence.IsNull() {
		return types.Null, nil
	}
	if err := conn.MayFill(sequence); err != nil {
		return types.Null, err
	}
	if !given.IsNull() && given.Int() != 0 {
		return given, conn.AdvanceSequence(sequence, given.Int())
	}
	next, err := conn.NextValue(sequence)
	if err != nil {
		return types.Null, err
	}
	current := &s.MySQLState().current
	current.InsertID = cmp.Or(current.InsertID, next.Int()) // a statement's first value counts
	return next, nil
}

func lastInsertID(s Session, _ *function.Call, _ []types.Value) (types.Value, error) {
	return types.NewInt(s.MySQLState().previous.InsertID), nil
}

func setLastInsertID(s Session, _ *function.Call, args []types.Value) (types.Value, error) {
	state := s.MySQLState()
	state.previous.InsertID = args[0].Int()
	state.current.InsertID = args[0].Int()
	return args[0], nil
}

func rowCount(s Session, _ *function.Call, _ []types.Value) (types.Value, error) {
	return types.NewInt(s.MySQLState().previous.RowCount), nil
}

func globalSetting(s Session, _ *function.Call, args []types.Value) (types.Value, error) {
	text, ok := s.ServerDefaults().Show(args[0].Str())
	if !ok {
		return types.Null, settings.Unrecognized(args[0].Str())
	}
	return types.NewString(text), nil
}
