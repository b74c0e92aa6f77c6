package session

import (
	"cmp"
	"math"
	"unsafe"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session/settings"
	"github.com/txdb/txdb/sql/types"
)

// Estimates of what the session holds for each thing, besides its contents.
const (
	statementBytes = 2 << 10
	portalBytes    = 4 << 10
	savepointBytes = 256
)

func diskPool(limits settings.Limits) *quota.Pool {
	return &quota.Pool{Limit: limits.TotalTempFiles, Refusal: func(own bool, limit int64) error {
		setting := "txdb.total_temp_files"
		if own {
			setting = "temp_file_limit"
		}
		return pgerr.New(pgerr.ConfigurationLimitExceeded, `temporary file size exceeds "%s" (%dkB)`, setting, limit>>10)
	}}
}

// Memory returns the account of the connection's memory.
func (s *Session) Memory() *quota.Account { return &s.memory }

// TempFiles returns the account of the connection's temporary files.
func (s *Session) TempFiles() *quota.Account { return &s.tempFiles }

func (s *Session) applyLimits() {
	s.memory.Limit, s.tempFiles.Limit = cmp.Or(s.values.QueryMemory, math.MaxInt64), s.values.TempFiles
}

// claimParse claims what a query's tree and plan will take, until the statement ends.
func (s *Session) claimParse(sql string) error { return s.memory.Take(parser.Footprint(sql)) }

// dropStatement forgets a prepared statement, if it exists.
func (s *Session) dropStatement(name string) {
	if stmt := s.statements[name]; stmt != nil {
		stmt.memory.Release()
		delete(s.statements, name)
		s.touch(statementRecord, name)
	}
}

func (s *Session) dropNamedStatements() {
	for name := range s.statements {
		if name != "" {
			s.dropStatement(name)
		}
	}
}

// checkStatementCount refuses one more prepared statement than may be.
func (s *Session) checkStatementCount(count int) error {
	if limit := s.values.MaxPreparedStatements; count >= limit {
		return pgerr.New(pgerr.ProgramLimitExceeded, "a connection may have at most %d prepared statements", limit)
	}
	return nil
}

// TerminateUnread ends a session whose client has stopped reading. Any goroutine may call it.
func (s *Session) TerminateUnread() {
	s.activity.terminate(fatal(pgerr.ConnectionFailure, "terminating connection because the client stopped reading"))
}

// argumentFootprint estimates what decoding a parameter takes.
func argumentFootprint(t *types.Type, data []byte, binary bool) int64 {
	const leastElement = 4 // a NULL in an array's binary form
	switch {
	case binary && t.Elem != nil:
		return int64(len(data) * (1 + types.ValueSize/leastElement))
	case t.Elem != nil || t == types.JSON || t == types.JSONB:
		return quota.Input(unsafe.String(unsafe.SliceData(data), len(data)))
	}
	return quota.Copies * int64(len(data))
}

// pause makes a named portal answer for what the statement has claimed so far. The
// unnamed one needs no claim: there is one, and the next statement ends it.
func (s *Session) pause(p *portal) {
	if p.name != "" && p.stmt != nil {
		s.memory.Keep(&p.memory)
	}
}
