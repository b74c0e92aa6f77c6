package session

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/mysql"
	"github.com/txdb/txdb/sql/parser"
)

// Query runs a query of the simple protocol. Its statements commit or fail
// together, unless they say otherwise.
func (s *Session) Query(sql string) (err error) {
	s.activity.beginStatement(sql, s.values)
	s.unnamed.close()
	s.dropStatement("")
	for {
		s.memory.EndStatement()
		s.source = sql
		if s.values.MySQL {
			sql, err = s.queryMySQL(sql)
		} else {
			sql, err = s.queryPostgres(sql)
		}
		if err != nil || sql == "" {
			return err
		}
		s.activity.nextStatement(s.values)
	}
}

// queryPostgres returns the text that is left if a statement changes the dialect.
func (s *Session) queryPostgres(sql string) (rest string, err error) {
	if stmt, run, err := s.startCached(sql); err != nil {
		return "", err
	} else if stmt != nil {
		return "", s.finishSimple(stmt, run, true)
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
	s.share = tree.Bytes() / int64(len(parsed))
	defer func() { s.share = 0 }()
	for i, raw := range parsed {
		if i > 0 {
			s.memory.EndStatement()
			s.activity.nextStatement(s.values)
			s.source = sql
		}
		if len(parsed) > 1 && s.tx.block != explicitBlock {
			s.tx.block = implicitBlock
		}
		stmt, err := s.prepare(sql, raw.Stmt, nil)
		if err == nil {
			if raw.Stmt.GetPrepareStmt() != nil {
				stmt.alone = statementText(sql, raw)
			}
			err = s.runSimple(stmt, i == len(parsed)-1)
		}
		if err != nil {
			return "", err
		}
		if (s.values.MySQL || !whole) && raw.StmtLen > 0 {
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
	if s.tx.block == pipelineBlock && !s.values.MySQL {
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
	if !stmt.own {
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
	var tag executor.Tag
	if stmt.own {
		tag, err = s.runOwn(stmt, nil, s.sendRow)
	} else {
		tag, err = s.rows(run, s.sendRow)
		run.Close()
	}
	if err == nil && last {
		err = s.endQuery()
	}
	if err == nil {
		s.wire.CommandComplete(tag)
	}
	return err
}
