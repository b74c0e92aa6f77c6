package session

import (
	"strings"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/mysql"
	"github.com/txdb/txdb/sql/parser"
)

// Query runs a query of the simple protocol. Its statements commit or fail
// together, unless they say otherwise.
func (s *Session) Query(sql string) (err error) {
	s.activity.beginStatement(sql, s.config.current)
	s.remote.noteRequest(sql)
	s.portals.unnamed.close()
	s.statements.drop("")
	if s.login.Replication {
		isCommand, err := s.runReplicationCommand(sql)
		if isCommand {
			return err
		}
	}
	for {
		s.memory.EndStatement()
		s.source = sql
		if s.config.current.MySQL {
			sql, err = s.mysql.query(sql)
		} else {
			sql, err = s.queryPostgres(sql)
		}
		if err != nil || sql == "" {
			return err
		}
		s.activity.nextStatement(s.config.current)
	}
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

// queryPostgres returns the text that is left if a statement changes the dialect.
func (s *Session) queryPostgres(sql string) (rest string, err error) {
	cached, run, err := s.cache.start(sql)
	if err != nil {
		return "", err
	}
	if cached != nil {
		return "", s.finishSimple(cached, run, true)
	}
	var tree quota.Claim // outlives each statement's own memory
	defer tree.Release()
	if err := tree.Resize(&s.memory, parser.Footprint(sql)); err != nil {
		return "", err
	}
	parsed, whole, err := parseUntilSwitch(sql)
	if err != nil {
		return "", err
	}
	if len(parsed) == 0 {
		s.wire.EmptyQuery()
		return "", s.endQuery()
	}
	s.parseShare = tree.Bytes() / int64(len(parsed))
	defer func() { s.parseShare = 0 }()
	for i, raw := range parsed {
		if i > 0 {
			s.memory.EndStatement()
			s.activity.nextStatement(s.config.current)
			s.source = sql
		}
		if len(parsed) > 1 && s.tx.block != explicitBlock {
			s.tx.block = implicitBlock
		}
		stmt, err := s.prepare(sql, raw.Stmt, nil)
		if err != nil {
			return "", err
		}
		stmt.ownText = statementText(sql, raw)
		if err := s.runSimple(stmt, i == len(parsed)-1); err != nil {
			return "", err
		}
		if (s.config.current.MySQL || !whole) && raw.StmtLen > 0 {
			rest = sql[raw.StmtLocation+raw.StmtLen+1:]
			if mysql.IsBlank(rest) {
				rest = ""
			}
			return rest, s.Sync()
		}
	}
	return "", nil
}

// endQuery commits, unless a block is open. As in PostgreSQL, a lone statement that
// arrives before a pipeline's Sync joins the pipeline's transaction, and leaves it open.
func (s *Session) endQuery() error {
	if s.tx.block == pipelineBlock && !s.config.current.MySQL {
		return nil
	}
	return s.Sync()
}

func statementText(sql string, raw *pg.RawStmt) string {
	sql = sql[raw.StmtLocation:]
	if raw.StmtLen > 0 {
		return sql[:raw.StmtLen]
	}
	return sql
}

func (s *Session) runSimple(stmt *statement, last bool) (err error) {
	if len(stmt.params) > 0 {
		return errNoParameter(stmt)
	}
	var run *executor.Run
	if !stmt.runBySession {
		run, err = s.start(stmt, nil)
		if err != nil {
			return err
		}
	}
	return s.finishSimple(stmt, run, last)
}

// finishSimple sends a statement's result. The last statement of a query is
// reported complete only once its commit has succeeded.
func (s *Session) finishSimple(stmt *statement, run *executor.Run, last bool) (err error) {
	s.sending = s.layout(stmt)
	if s.sending.ReturnsRows {
		s.wire.RowDescription(s.sending)
	}
	started := s.startTiming()
	var tag executor.Tag
	if stmt.runBySession {
		tag, err = s.runCommand(stmt, nil, s.sendRow)
	} else {
		tag, err = s.finish(run, s.sendRow)
		run.Close()
	}
	if err == nil && !started.IsZero() {
		s.recordRun(stmt, progress{time.Since(started), tag.Rows})
	}
	if err == nil && last {
		err = s.endQuery()
	}
	if err == nil {
		s.wire.CommandComplete(tag)
	}
	return err
}
