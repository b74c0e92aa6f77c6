package session

import (
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session/settings"
	"github.com/txdb/txdb/sql/types"
)

// adopt puts settings in force.
func (s *Session) adopt(values *settings.Values) {
	if values == s.values {
		return
	}
	timeoutChanged := values.TransactionTimeout != s.values.TransactionTimeout
	if s.mirror != nil && values.MySQL != s.values.MySQL {
		s.mirror.dialectChanged = true
	}
	s.values = values
	s.applyLimits()
	s.client.SetTimeouts(values.LockTimeout, values.DeadlockTimeout)
	if s.tx.txn == nil {
		return
	}
	s.applyModes()
	if timeoutChanged {
		s.activity.timeTransaction(s.tx.start, values.TransactionTimeout)
	}
}

// edit makes one change to settings.
type edit func(*settings.Values) (*settings.Values, error)

// change edits the settings in force and, unless local, those a commit keeps.
func (s *Session) change(local bool, edit edit) error {
	values, err := edit(s.values)
	if err != nil {
		return err
	}
	if !local {
		lasting := values
		if s.lasting != s.values {
			lasting, err = edit(s.lasting)
			if err != nil {
				return err
			}
		}
		s.lasting = lasting
	}
	s.adopt(values)
	return nil
}

func (s *Session) set(name, text string, local bool) error {
	if setting := settings.Lookup(name); isMode(setting) {
		return s.setMode(setting, text)
	} else if err := s.maySet(name); err != nil {
		return err
	}
	return s.change(local, s.assignment(name, text))
}

func (s *Session) reset(name string, local bool) error {
	if setting := settings.Lookup(name); isMode(setting) {
		return pgerr.New(pgerr.FeatureNotSupported, `parameter "%s" cannot be reset`, setting.Name)
	} else if err := s.maySet(name); err != nil {
		return err
	}
	return s.change(local, s.restoration(name))
}

// resetAll leaves the session's user and role as they are.
func (s *Session) resetAll() {
	initial := s.values.Restore(s.initial)
	s.lasting = initial.WithIdentityOf(s.lasting)
	s.adopt(initial.WithIdentityOf(s.values))
}

func (s *Session) setting(name string) (string, error) {
	if setting := settings.Lookup(name); isMode(setting) {
		return s.tx.show(setting), nil
	}
	if text, ok := s.values.Show(name); ok {
		return text, nil
	}
	return "", settings.Unrecognized(name)
}

func (s *Session) reportSettings() {
	if s.reported == s.values {
		return
	}
	for _, setting := range settings.All {
		if text := s.values.Text(setting); setting.Reported && !s.wasReported(setting, text) {
			s.wire.ParameterStatus(setting.Name, text)
		}
	}
	s.reported = s.values
}

func (s *Session) wasReported(setting *settings.Setting, text string) bool {
	if s.reported != nil {
		return s.reported.Text(setting) == text
	}
	told, ok := s.reportedElsewhere[setting.Name]
	return ok && told == text
}

func (s *Session) runSet(stmt *pg.VariableSetStmt) (tag string, err error) {
	if stmt.IsLocal {
		s.warnOutsideBlock("SET LOCAL")
	}
	var text string
	switch stmt.Kind {
	case pg.VariableSetKind_VAR_RESET_ALL:
		s.resetAll()
		return "RESET", nil
	case pg.VariableSetKind_VAR_RESET:
		return "RESET", s.reset(stmt.Name, false)
	case pg.VariableSetKind_VAR_SET_DEFAULT:
		return "SET", s.reset(stmt.Name, stmt.IsLocal)
	case pg.VariableSetKind_VAR_SET_MULTI:
		return "SET", s.setTransaction(stmt)
	case pg.VariableSetKind_VAR_SET_CURRENT:
		text, err = s.setting(stmt.Name)
	default:
		text, err = s.argumentText(stmt.Name, stmt.Args)
	}
	if err != nil {
		return "", err
	}
	return "SET", s.set(stmt.Name, text, stmt.IsLocal)
}

func (s *Session) setTransaction(stmt *pg.VariableSetStmt) error {
	switch stmt.Name {
	case "TRANSACTION":
		s.warnOutsideBlock("SET TRANSACTION")
		return s.setModes(stmt.Args)
	case "TRANSACTION SNAPSHOT":
		s.warnOutsideBlock("SET TRANSACTION")
		return s.importSnapshot(stmt.Args[0].GetAConst().GetSval().GetSval())
	}
	for _, mode := range stmt.Args {
		name, text := modeSetting(mode)
		if name == parser.AsOfOption {
			return pgerr.Unsupported("AS OF SYSTEM TIME as a session characteristic")
		}
		if err := s.set("default_"+name, text, stmt.IsLocal); err != nil {
			return err
		}
	}
	return nil
}

// argumentText joins the arguments of SET into the text of a value.
func (s *Session) argumentText(name string, args []*pg.Node) (string, error) {
	setting := settings.Lookup(name)
	if len(args) > 1 && (setting == nil || !setting.List) {
		return "", pgerr.New(pgerr.InvalidParameterValue, "SET %s takes only one argument", name)
	}
	items := make([]string, len(args))
	for i, arg := range args {
		switch constant := arg.GetAConst(); {
		case arg.GetTypeCast() != nil: // SET TIME ZONE INTERVAL '...'
			offset, err := s.conn.Evaluate(arg, types.Interval)
			if err != nil {
				return "", err
			}
			items[i] = strconv.FormatFloat(intervalSeconds(offset)/3600, 'f', -1, 64)
		case constant == nil:
			return "", pgerr.New(pgerr.SyntaxError, "SET takes only constants").WithHint("Use set_config to pass a parameter.")
		case constant.GetIval() != nil:
			items[i] = strconv.Itoa(int(constant.GetIval().Ival))
		case constant.GetFval() != nil:
			items[i] = constant.GetFval().Fval
		case setting != nil && setting.QuoteItems:
			items[i] = types.QuoteIdent(constant.GetSval().GetSval())
		default:
			items[i] = constant.GetSval().GetSval()
		}
	}
	return strings.Join(items, ", "), nil
}

func showColumns(name string) []executor.Column {
	names := []string{name}
	if name == "all" {
		names = []string{"name", "setting", "description"}
	} else if setting := settings.Lookup(name); setting != nil {
		names[0] = setting.Name
	}
	columns := make([]executor.Column, len(names))
	for i, name := range names {
		columns[i] = executor.Column{Name: name, Type: types.Text, Typmod: -1}
	}
	return columns
}

func (s *Session) show(name string, emit emitFunc) error {
	if name != "all" {
		text, err := s.setting(name)
		if err != nil {
			return err
		}
		return emit([]types.Value{types.NewString(text)})
	}
	for _, setting := range settings.All {
		text, err := s.setting(setting.Name)
		if err == nil {
			err = emit([]types.Value{types.NewString(setting.Name), types.NewString(text), types.NewString(setting.Description)})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
