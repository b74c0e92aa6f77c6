package session

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/mysql"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session/mysqlstate"
	"github.com/txdb/txdb/sql/types"
)

// mysqlDialect runs a session's statements while txdb.dialect is mysql. Package mysql lowers
// each to PostgreSQL's SQL, or to an action such as XA START, which is carried out here.
type mysqlDialect struct {
	s     *Session
	state mysqlstate.State
	xa    *xaBranch // use branch
}

// mysqlStatement is the origin of a statement that was written in MySQL's dialect.
type mysqlStatement struct {
	*mysql.Lowered
	parsed   *mysql.Statement
	declared []*types.Type // by the client, for its parameters
}

// These methods make mysqlDialect a mysql.Env.

func (d *mysqlDialect) Catalog() *catalog.Path                { return d.s.conn.Catalog() }
func (d *mysqlDialect) Database() string                      { return d.s.conn.Database() }
func (d *mysqlDialect) Variable(name string) mysql.Variable   { return d.state.Variable(name) }
func (d *mysqlDialect) Prepared(name string) *mysql.Statement { return d.state.Statement(name) }

func (d *mysqlDialect) PreparedGIDs() (gids []string) {
	for _, p := range d.s.manager.engine.DB().Prepared() {
		if database, _ := executor.ReadPreparedNote(p.Note); database == d.Database() {
			gids = append(gids, p.GID)
		}
	}
	return gids
}

func (d *mysqlDialect) Width(query string) (int, error) {
	stmt, err := d.prepareLowered(query, nil)
	if err != nil {
		return 0, err
	}
	return len(stmt.plan.Columns), nil
}

func (d *mysqlDialect) reset() {
	d.state.Reset()
	d.xa = nil
}

// query runs the first statement of sql, and returns the rest, if there is
// any. As in MySQL, the statements of one query do not share a transaction.
func (d *mysqlDialect) query(sql string) (rest string, err error) {
	s := d.s
	parsed, rest, err := mysql.Parse(sql)
	if err != nil {
		return "", err
	}
	if parsed == nil {
		s.wire.EmptyQuery()
		return "", s.Sync()
	}
	if err := s.memory.Take(parsed.Footprint); err != nil {
		return "", err
	}
	stmt, err := d.prepare(sql, parsed, nil)
	if err != nil {
		return "", err
	}
	if mysql.IsBlank(rest) {
		rest = ""
	}
	return rest, s.runSimple(stmt, true)
}

// parse prepares the statement of a Parse message.
func (d *mysqlDialect) parse(sql string, oids []uint32) (*statement, error) {
	parsed, rest, err := mysql.Parse(sql)
	switch {
	case err != nil:
		return nil, err
	case parsed == nil:
		return d.s.prepare(sql, nil, nil)
	case !mysql.IsBlank(rest):
		return nil, errSeveralCommands()
	}
	if err := d.s.admit(nil); err != nil {
		return nil, err
	}
	params, err := d.s.declaredTypes(oids)
	if err != nil {
		return nil, err
	}
	return d.prepare(sql, parsed, params)
}

func (d *mysqlDialect) prepare(text string, parsed *mysql.Statement, params []*types.Type) (*statement, error) {
	stmt := &statement{text: text, mysql: &mysqlStatement{parsed: parsed, declared: params}}
	return stmt, d.lower(stmt)
}

// These stand in for the trees of statements that have none. A failed transaction accepts the first.
var (
	rollbackNode = &pg.Node{Node: &pg.Node_TransactionStmt{
		TransactionStmt: &pg.TransactionStmt{Kind: pg.TransactionStmtKind_TRANS_STMT_ROLLBACK},
	}}
	setNode = &pg.Node{Node: &pg.Node_VariableSetStmt{VariableSetStmt: &pg.VariableSetStmt{}}}
)

// lower brings a statement up to date with the catalog and the user's variables.
func (d *mysqlDialect) lower(stmt *statement) error {
	s, origin := d.s, stmt.mysql
	s.source = "" // offsets point into the lowered text
	standIn := setNode
	if origin.parsed.EndsFailure() {
		standIn = rollbackNode
	}
	if err := s.admit(standIn); err != nil {
		return err
	}
	lowered, err := origin.parsed.Lower(d)
	if err != nil {
		return err
	}
	if origin.Lowered == nil || lowered.SQL != origin.SQL || lowered.Action != origin.Action {
		if err := d.replan(stmt, lowered, standIn); err != nil {
			return err
		}
	}
	origin.Lowered = lowered
	return nil
}

// replan gives a statement the tree and plan of its new lowered form.
func (d *mysqlDialect) replan(stmt *statement, lowered *mysql.Lowered, standIn *pg.Node) (err error) {
	origin := stmt.mysql
	fresh := &statement{params: origin.declared}
	if lowered.SQL != "" {
		fresh, err = d.prepareLowered(lowered.SQL, origin.declared)
		if err != nil {
			return err
		}
	}
	if lowered.Action != mysql.Plain {
		fresh.runBySession = true
		fresh.node = standIn
		fresh.plan = nil
	}
	if origin.Lowered != nil && !sameColumnTypes(d.s.layout(stmt), d.s.layout(fresh)) {
		return pgerr.New(pgerr.FeatureNotSupported, "cached plan must not change result type")
	}
	stmt.node = fresh.node
	stmt.plan = fresh.plan
	stmt.runBySession = fresh.runBySession
	stmt.params = make([]*types.Type, len(fresh.params))
	for i, t := range fresh.params {
		stmt.params[i] = cmp.Or(t, types.Text)
	}
	origin.declared = stmt.params
	return nil
}

func sameColumnTypes(a, b Layout) bool {
	return slices.EqualFunc(a.Columns, b.Columns, func(x, y executor.Column) bool { return x.Type.OID == y.Type.OID })
}

func (d *mysqlDialect) prepareLowered(sql string, params []*types.Type) (*statement, error) {
	if err := d.s.claimParse(sql); err != nil {
		return nil, err
	}
	node, err := mysql.Tree(sql)
	if err != nil {
		return nil, err
	}
	return d.s.prepare(sql, node, slices.Clone(params))
}

// run runs a statement that did not lower to a single one.
func (d *mysqlDialect) run(stmt *statement, params []types.Value) (tag executor.Tag, err error) {
	m := stmt.mysql.Lowered
	if err := d.beginStatement(m); err != nil {
		return tag, err
	}
	switch m.Action {
	case mysql.Define:
		if err := d.commitImplicitly(); err != nil {
			return tag, err
		}
		d.s.ensureTransaction()
		fallthrough
	case mysql.Steps:
		tag, err = d.runSteps(m, stmt.params, params)
		if err == nil {
			err = d.changeSettings(m.Settings)
		}
	case mysql.Prepare:
		err = d.nameStatement(m.Name, m.Prepared)
	case mysql.Deallocate:
		d.state.DropStatement(m.Name)
	default:
		return tagged(d.runControl(m))
	}
	if m.Tag != "" {
		tag = executor.Tag{Command: m.Tag}
	}
	return tag, err
}

// runSteps returns the last step's tag, with the rows of all steps of that command.
func (d *mysqlDialect) runSteps(m *mysql.Lowered, paramTypes []*types.Type, params []types.Value) (tag executor.Tag, err error) {
	totals := map[string]int64{}
	for _, sql := range m.Steps {
		step, err := d.prepareLowered(sql, paramTypes)
		if err != nil {
			return tag, err
		}
		if len(step.params) > len(params) {
			return tag, errNoParameter(step)
		}
		tag, err = d.s.portals.runToEnd(&portal{stmt: step, params: params}, func([]types.Value) error { return nil })
		if err != nil {
			return tag, err
		}
		if m.OneRow && tag.Rows > 1 {
			return tag, pgerr.New(pgerr.CardinalityViolation, "SELECT INTO returned more than one row")
		}
		totals[tag.Command] += tag.Rows
	}
	tag.Rows = totals[tag.Command]
	d.state.EndStatement(tag)
	return tag, nil
}

// nameStatement runs PREPARE, which replaces any statement of the same name.
func (d *mysqlDialect) nameStatement(name string, stmt *mysql.Statement) error {
	d.state.DropStatement(name)
	if err := d.s.statements.checkRoom(d.state.StatementCount()); err != nil {
		return err
	}
	return d.state.AddStatement(name, stmt, &d.s.memory)
}
