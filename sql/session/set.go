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

// runSet runs SET or RESET, and returns its tag.
func (c *config) runSet(stmt *pg.VariableSetStmt) (tag string, err error) {
	if stmt.IsLocal {
		c.s.warnOutsideBlock("SET LOCAL")
	}
	switch stmt.Kind {
	case pg.VariableSetKind_VAR_RESET_ALL:
		c.resetAll()
		return "RESET", nil
	case pg.VariableSetKind_VAR_RESET:
		return "RESET", c.reset(stmt.Name, false)
	case pg.VariableSetKind_VAR_SET_DEFAULT:
		return "SET", c.reset(stmt.Name, stmt.IsLocal)
	case pg.VariableSetKind_VAR_SET_MULTI:
		return "SET", c.setTransaction(stmt)
	}
	text, err := c.valueOf(stmt.Name, stmt)
	if err != nil {
		return "", err
	}
	return "SET", c.set(stmt.Name, text, stmt.IsLocal)
}

// setTransaction runs SET TRANSACTION and SET SESSION CHARACTERISTICS.
func (c *config) setTransaction(stmt *pg.VariableSetStmt) error {
	switch stmt.Name {
	case "TRANSACTION":
		c.s.warnOutsideBlock("SET TRANSACTION")
		return c.s.setModes(stmt.Args)
	case "TRANSACTION SNAPSHOT":
		c.s.warnOutsideBlock("SET TRANSACTION")
		return c.s.tx.importSnapshot(stmt.Args[0].GetAConst().GetSval().GetSval())
	}
	for _, mode := range stmt.Args {
		name, text := parser.TransactionMode(mode)
		if name == parser.AsOfOption {
			return pgerr.Unsupported("AS OF SYSTEM TIME as a session characteristic")
		}
		if err := c.set("default_"+name, text, stmt.IsLocal); err != nil {
			return err
		}
	}
	return nil
}

// checkStored checks a SET or RESET that is to be stored for later connections, and returns its name and value.
func (c *config) checkStored(stmt *pg.VariableSetStmt) (name, text string, err error) {
	setting := settings.Lookup(stmt.Name)
	name = strings.ToLower(stmt.Name)
	if setting != nil {
		name = setting.Name
	}
	if err := c.checkPermission(name); err != nil {
		return name, "", err
	}
	switch {
	case stmt.Kind == pg.VariableSetKind_VAR_RESET || stmt.Kind == pg.VariableSetKind_VAR_SET_DEFAULT:
		return name, "", nil
	case stmt.Kind == pg.VariableSetKind_VAR_SET_MULTI || isMode(setting) || setting == settings.SessionAuthorization:
		return "", "", pgerr.Unsupported("a stored value for %s", name)
	}
	text, err = c.valueOf(name, stmt)
	if err != nil {
		return name, "", err
	}
	_, err = c.setTo(name, text)(c.current)
	return name, text, err
}

// valueOf returns the text of the value that a SET gives.
func (c *config) valueOf(name string, stmt *pg.VariableSetStmt) (string, error) {
	if stmt.Kind == pg.VariableSetKind_VAR_SET_CURRENT {
		return c.show(name)
	}
	setting := settings.Lookup(name)
	if len(stmt.Args) > 1 && (setting == nil || !setting.List) {
		return "", pgerr.New(pgerr.InvalidParameterValue, "SET %s takes only one argument", name)
	}
	items := make([]string, len(stmt.Args))
	for i, arg := range stmt.Args {
		switch constant := arg.GetAConst(); {
		case arg.GetTypeCast() != nil: // SET TIME ZONE INTERVAL '...'
			offset, err := c.s.conn.Evaluate(arg, types.Interval)
			if err != nil {
				return "", err
			}
			hours := offset.Interval().Seconds() / 3600
			items[i] = strconv.FormatFloat(hours, 'f', -1, 64)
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

func (c *config) runShow(name string, emit emitFunc) error {
	if name != "all" {
		text, err := c.show(name)
		if err != nil {
			return err
		}
		return emit([]types.Value{types.NewString(text)})
	}
	for _, setting := range settings.All {
		text, err := c.show(setting.Name)
		if err != nil {
			return err
		}
		row := []types.Value{types.NewString(setting.Name), types.NewString(text), types.NewString(setting.Description)}
		if err := emit(row); err != nil {
			return err
		}
	}
	return nil
}
