package session

import (
	"cmp"
	"strings"
	"time"

	"github.com/txdb/txdb/pgwire/auth"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/querystats"
)

// digest is a statement as pg_stat_statements knows it.
type digest struct {
	id   int64
	text string
}

// progress is the time and the rows that a statement has taken and given so far.
type progress struct {
	took time.Duration
	rows int64
}

// startTiming returns the zero time unless the database records its statements.
func (s *Session) startTiming() time.Time {
	if s.conn.Catalog().Extension(querystats.Extension) == nil {
		return time.Time{}
	}
	return time.Now()
}

// recordRun adds a statement that has succeeded to pg_stat_statements. An EXECUTE counts as the statement that it names.
func (s *Session) recordRun(stmt *statement, done progress) {
	if n := stmt.node.GetExecuteStmt(); n != nil {
		stmt = cmp.Or(s.statements.byName[n.Name], stmt)
	}
	if stmt.mysql != nil || stmt.node == nil {
		return
	}
	if stmt.digest == nil {
		text, id := parser.Normalize(cmp.Or(stmt.ownText, stmt.text), !executor.IsPlanned(stmt.node))
		text = auth.Redact(strings.ToValidUTF8(text[:min(len(text), querystats.MaxTextBytes)], ""))
		stmt.digest = &digest{id, strings.Clone(text)}
	}
	key := querystats.Key{Role: s.config.current.Planner.User, Database: s.conn.DatabaseOID(), QueryID: stmt.digest.id}
	s.manager.statements.Record(key, stmt.digest.text, done.took, done.rows)
}
