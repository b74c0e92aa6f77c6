package session

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/mysql"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// lowered is the origin of a statement that was written in MySQL's dialect.
type lowered struct {
	*mysql.Lowered
	parsed   *mysql.Statement
	declared []*types.Type // by the client, for its parameters
}

// parseUntilSwitch parses a simple query. If it starts by changing the dialect,
// the rest need not suit PostgreSQL's grammar.
func parseUntilSwitch(sql string) (parsed []*pg.RawStmt, whole bool, err error) {
	parsed, err = parser.Parse(sql)
	if end := strings.IndexByte(sql, ';'); err != nil && end > 0 {
		head, _ := parser.Parse(sql[:end+1])
		if len(head) == 1 && strings.EqualFold(head[0].Stmt.GetVariableSetStmt().GetName(), mysql.DialectSetting) {
			return head, false, nil
		}
	}
	return parsed, true, err
}

// queryMySQL runs the first statement of sql, and returns the rest, if there is
// any. As in MySQL, the statements of one query do not share a transaction.
func (s *Session) queryMySQL(sql string) (rest string, err error) {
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
	stmt, err := s.prepareMySQL(sql, parsed, nil)
	if err == nil {
		err = s.runSimple(stmt, true)
	}
	if mysql.IsBlank(rest) {
		rest = ""
	}
	return rest, err
}

func (s *Session) parseMySQL(sql string, oids []uint32) (*statement, error) {
	parsed, rest, err := mysql.Parse(sql)
	switch {
	case err != nil:
		return nil, err
	case parsed == nil:
		return s.prepare(sql, nil, nil)
	case !mysql.IsBlank(rest):
		return nil, errSeveralCommands()
	}
	if err := s.admit(nil); err != nil {
		return nil, err
	}
	params, err := s.declaredTypes(oids)
	if err != nil {
		return nil, err
	}
	return s.prepareMySQL(sql, parsed, params)
}

func (s *Session) prepareMySQL(text string, parsed *mysql.Statement, params []*types.Type) (*statement, error) {
	stmt := &statement{text: text, mysql: &lowered{parsed: parsed, declared: params}}
	return stmt, s.lower(stmt)
}

// Stand-ins for the trees of statements that have none, one of which a failed transaction accepts.
var (
	endingNode = &pg.Node{Node: &pg.Node_TransactionStmt{TransactionStmt: &pg.TransactionStmt{Kind: pg.TransactionStmtKind_TRANS_STMT_ROLLBACK}}}
	otherNode  = &pg.Node{Node: &pg.Node_VariableSetStmt{VariableSetStmt: &pg.VariableSetStmt{}}}
)

// lower brings a statement up to date with the catalog and the user's variables.
func (s *Session) lower(stmt *statement) error {
	s.source = "" // offsets point into the lowered text
	m, standIn := stmt.mysql, otherNode
	if m.parsed.EndsFailure() {
		standIn = endingNode
	}
	if err := s.admit(standIn); err != nil {
		return err
	}
	now, err := m.parsed.Lower(mysqlEnv{s})
	if err != nil {
		return err
	}
	if m.Lowered == nil || now.SQL != m.SQL || now.Action != m.Action {
		fresh := &statement{params: m.declared}
		if now.SQL != "" {
			fresh, err = s.prepareLowered(now.SQL, m.declared)
			if err != nil {
				return err
			}
		}
		if now.Action != mysql.Plain {
			fresh.own, fresh.node, fresh.plan = true, standIn, nil
		}
		if m.Lowered != nil && !sameColumns(s.layout(stmt), s.layout(fresh)) {
			return pgerr.New(pgerr.FeatureNotSupported, "cached plan must not change result type")
		}
		stmt.node, stmt.plan, stmt.own, stmt.params = fresh.node, fresh.plan, fresh.own, make([]*types.Type, len(fresh.params))
		for i, t := range fresh.params {
			stmt.params[i] = cmp.Or(t, types.Text)
		}
		m.declared = stmt.params
	}
	m.Lowered = now
	return nil
}

func sameColumns(a, b Layout) bool {
	return slices.EqualFunc(a.Columns, b.Columns, func(x, y executor.Column) bool { return x.Type.OID == y.Type.OID })
}

func (s *Session) prepareLowered(sql string, params []*types.Type) (*statement, error) {
	if err := s.claimParse(sql); err != nil {
		return nil, err
	}
	node, err := mysql.Tree(sql)
	if err != nil {
		return nil, err
	}
	return s.prepare(sql, node, slices.Clone(params))
}

// runMySQL runs a statement that did not lower to a single one.
func (s *Session) runMySQL(stmt *statement, params []types.Value) (tag executor.Tag, err error) {
	m := stmt.mysql.Lowered
	if err := s.beforeMySQL(m); err != nil {
		return tag, err
	}
	switch m.Action {
	case mysql.Define:
		if err := s.commitImplicitly(); err != nil {
			return tag, err
		}
		s.ensureTransaction()
		fallthrough
	case mysql.Steps:
		tag, err = s.runSteps(m, stmt.params, params)
		if err == nil {
			err = s.setForGood(m.Settings)
		}
	case mysql.Prepare:
		err = s.keepMySQL(m.Name, m.Prepared)
	case mysql.Deallocate:
		s.forgetMySQL(m.Name)
	default:
		return s.controlMySQL(m)
	}
	if m.Tag != "" {
		tag = executor.Tag{Command: m.Tag}
	}
	return tag, err
}

func (s *Session) runSteps(m *mysql.Lowered, paramTypes []*types.Type, params []types.Value) (tag executor.Tag, err error) {
	totals := map[string]int64{}
	for _, sql := range m.Steps {
		step, err := s.prepareLowered(sql, paramTypes)
		if err != nil {
			return tag, err
		}
		if len(step.params) > len(params) {
			return tag, errNoParameter(step)
		}
		p := &portal{stmt: step, params: params}
		tag, err = s.runWhole(p, func([]types.Value) error { return nil })
		if err != nil {
			return tag, err
		}
		if m.OneRow && tag.Rows > 1 {
			return tag, pgerr.New(pgerr.CardinalityViolation, "SELECT INTO returned more than one row")
		}
		totals[tag.Command] += tag.Rows
	}
	tag.Rows = totals[tag.Command]
	s.mysql.count(tag)
	return tag, nil
}
