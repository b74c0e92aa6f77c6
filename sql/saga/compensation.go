package saga

import (
	"strings"

	"github.com/txdb/txdb/sql/admin"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// maxCompensationBytes bounds a statement together with its arguments.
const maxCompensationBytes = 1 << 20

// recordedSettings are those that a compensation takes over from its step, besides the search path and the isolation level.
var recordedSettings = []string{"TimeZone", "DateStyle", "IntervalStyle", "txdb.repeatable_read"}

// record checks a compensation as far as that can be done without running it, while its step can still be refused.
func record(session admin.Session, sql string, args []types.Value, argTypes []*types.Type) (_ *compensation, err error) {
	defer pgerr.Catch(&err)
	cat := session.Executor().Catalog()
	c := &compensation{Role: cat.User.OID, SQL: sql}
	size := len(sql)
	for i, t := range argTypes {
		if t == types.Unknown {
			t = types.Text
		}
		if t.Category == types.RecordType.Category || t.Elem == types.RecordType {
			return nil, pgerr.Unsupported("an argument of type %s for a compensation", t)
		}
		c.Types = append(c.Types, t.OID)
		c.Values = append(c.Values, t.AppendColumn(nil, args[i]))
		size += len(c.Values[i])
	}
	if size > maxCompensationBytes {
		return nil, pgerr.New(pgerr.ProgramLimitExceeded, "a compensation with its arguments exceeds %d bytes", maxCompensationBytes)
	}
	statement, err := c.prepare(session.Executor())
	if err != nil {
		return nil, err
	}
	if err := statement.CheckForLater(); err != nil {
		return nil, err
	}
	// Only the schemas that exist now, so that nobody can put another in front by creating it.
	var schemas []string
	for _, oid := range cat.Named {
		if schema := cat.Schema(oid); !schema.Temporary {
			schemas = append(schemas, types.QuoteIdent(schema.Name))
		}
	}
	c.Settings = [][2]string{
		{"search_path", strings.Join(schemas, ", ")}, {"default_transaction_isolation", pgerr.Must(session.Show("transaction_isolation"))},
	}
	for _, name := range recordedSettings {
		c.Settings = append(c.Settings, [2]string{name, pgerr.Must(session.Show(name))})
	}
	return c, nil
}

// prepare admits no statement that could end the transaction or act on the session.
func (c *compensation) prepare(conn *executor.Conn) (_ *executor.Statement, err error) {
	defer func() {
		if err != nil {
			e := pgerr.From(err)
			e.Offset = 0 // it is not in the text that the client sent
			err = e
		}
	}()
	parsed, err := parser.Parse(c.SQL)
	if err != nil {
		return nil, err
	}
	if len(parsed) != 1 || !executor.IsPlanned(parsed[0].Stmt) {
		return nil, pgerr.New(pgerr.FeatureNotSupported, "a compensation must be one SELECT, INSERT, UPDATE, DELETE, MERGE or CALL")
	}
	params := make([]*types.Type, len(c.Types))
	for i, oid := range c.Types {
		params[i] = conn.TypeByOID(oid)
		if params[i] == nil {
			return nil, pgerr.New(pgerr.UndefinedObject, "the type of argument $%d has been dropped", i+1)
		}
	}
	statement, err := conn.PrepareNested(parsed[0].Stmt, nil, params)
	if err == nil && len(statement.Params) > len(params) {
		return nil, pgerr.New(pgerr.UndefinedParameter, "there is no parameter $%d", len(statement.Params))
	}
	return statement, err
}

// run runs the statement, and discards its rows.
func (c *compensation) run(conn *executor.Conn) error {
	statement, err := c.prepare(conn)
	if err != nil {
		return err
	}
	args := make([]types.Value, len(c.Values))
	for i, stored := range c.Values {
		v, _ := types.DecodeValue(stored)
		args[i] = statement.Params[i].FromColumn(v)
	}
	run, err := conn.Start(statement, args)
	if err != nil {
		return err
	}
	defer run.Close()
	_, err = run.Rows(func([]types.Value) error { return nil })
	return err
}
