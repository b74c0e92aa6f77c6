package session

import (
	"fmt"
	"time"
	"unsafe"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// The methods of this file are the messages of the extended protocol. They keep
// none of the slices that they are given.

// Parse prepares a statement. A zero OID asks for that parameter's type to be inferred.
func (s *Session) Parse(name []byte, sql string, oids []uint32) error {
	s.beginStatement(sql)
	s.memory.EndStatement()
	if len(name) > 0 {
		stmt, err := s.parse(sql, oids)
		if err != nil {
			return err
		}
		return s.statements.add(string(name), stmt)
	}
	s.statements.drop("")
	stmt, err := s.cache.parse(sql, oids)
	if err != nil {
		return err
	}
	s.statements.byName[""] = stmt
	if s.memory.StatementBytes() >= executor.LargeStatement {
		s.memory.Keep(&stmt.memory)
	}
	return nil
}

func (s *Session) parse(sql string, oids []uint32) (*statement, error) {
	if s.config.current.MySQL {
		return s.mysql.parse(sql, oids)
	}
	return s.parsePostgres(sql, oids)
}

func (s *Session) parsePostgres(sql string, oids []uint32) (*statement, error) {
	if err := s.claimParse(sql); err != nil {
		return nil, err
	}
	parsed, err := parser.Parse(sql)
	if err != nil {
		return nil, err
	}
	if len(parsed) > 1 {
		return nil, errSeveralCommands()
	}
	var node *pg.Node
	if len(parsed) == 1 {
		node = parsed[0].Stmt
	}
	if err := s.admit(node); err != nil {
		return nil, err
	}
	params, err := s.declaredTypes(oids)
	if err != nil {
		return nil, err
	}
	return s.prepare(sql, node, params)
}

func errSeveralCommands() error {
	return pgerr.New(pgerr.SyntaxError, "cannot insert multiple commands into a prepared statement")
}

// declaredTypes has nil for each type that is to be inferred.
func (s *Session) declaredTypes(oids []uint32) ([]*types.Type, error) {
	params := make([]*types.Type, len(oids))
	for i, oid := range oids {
		if oid == 0 || oid == types.Unknown.OID || s.tx.failed {
			continue
		}
		params[i] = s.conn.TypeByOID(oid)
		if params[i] == nil {
			return nil, pgerr.Unsupported("a parameter of the type with OID %d", oid)
		}
	}
	return params, nil
}

// errNoParameter is for a simple query that refers to parameters.
func errNoParameter(stmt *statement) error {
	return pgerr.New(pgerr.UndefinedParameter, "there is no parameter $%d", len(stmt.params))
}

// Binding is the content of a Bind message. A nil argument is NULL.
type Binding struct {
	Portal, Statement         []byte
	Args                      [][]byte
	ArgFormats, ResultFormats Formats
}

// Bind makes a portal. A SELECT takes its locks and its snapshot now.
func (s *Session) Bind(b *Binding) error {
	stmt, err := s.statements.find(b.Statement)
	if err != nil {
		return err
	}
	s.beginStatement(stmt.text)
	if stmt.mysql != nil {
		if err := s.mysql.lower(stmt); err != nil {
			return err
		}
	}
	layout := s.layout(stmt)
	if err := b.check(len(stmt.params), layout); err != nil {
		return err
	}
	if err := s.admit(stmt.node); err != nil {
		return err
	}
	p, err := s.portals.open(string(b.Portal), stmt)
	if err != nil {
		return err
	}
	layout.Formats = append(p.layout.Formats, b.ResultFormats...)
	p.layout = layout
	for i, t := range stmt.params {
		v, err := s.decodeArg(t, b.Args[i], b.ArgFormats.Binary(i))
		if err != nil {
			e := pgerr.From(err)
			e.Where = fmt.Sprintf("unnamed portal parameter $%d", i+1)
			if p.name != "" {
				e.Where = fmt.Sprintf(`portal "%s" parameter $%d`, p.name, i+1)
			}
			return e
		}
		p.params = append(p.params, v)
	}
	if stmt.node.GetSelectStmt() != nil {
		p.rows.run, err = s.start(stmt, p.params)
	} else if layout.ReturnsRows {
		err = s.statements.revalidate(stmt)
	}
	s.portals.suspend(p)
	return err
}

func (b *Binding) check(params int, layout Layout) error {
	switch {
	case len(b.ArgFormats) > 1 && len(b.ArgFormats) != len(b.Args):
		return pgerr.New(pgerr.ProtocolViolation, "bind message has %d parameter formats but %d parameters",
			len(b.ArgFormats), len(b.Args))
	case len(b.Args) != params:
		return pgerr.New(pgerr.ProtocolViolation, `bind message supplies %d parameters, but prepared statement "%s" requires %d`,
			len(b.Args), b.Statement, params)
	case layout.ReturnsRows && len(b.ResultFormats) > 1 && len(b.ResultFormats) != len(layout.Columns):
		return pgerr.New(pgerr.ProtocolViolation, "bind message has %d result formats but query has %d columns",
			len(b.ResultFormats), len(layout.Columns))
	}
	for _, formats := range [...]Formats{b.ArgFormats, b.ResultFormats} {
		for _, code := range formats {
			if code != textFormat && code != binaryFormat {
				return pgerr.New(pgerr.InvalidParameterValue, "unsupported format code: %d", code)
			}
		}
	}
	return nil
}

func (s *Session) decodeArg(t *types.Type, data []byte, binary bool) (types.Value, error) {
	if data == nil {
		return types.Null, t.Check(s.config.current.Style, types.Null)
	}
	if err := s.memory.Take(argumentFootprint(t, data, binary)); err != nil {
		return types.Null, err
	}
	if t.OID >= catalog.FirstUserOID {
		// A type may have gained labels or attributes since the statement was prepared.
		if current := s.conn.TypeByOID(t.OID); current != nil {
			t = current
		}
	}
	if binary {
		return t.ParseBinary(s.config.current.Style, data)
	}
	text := string(data)
	if err := parser.CheckText(text); err != nil {
		return types.Null, err
	}
	return t.Parse(s.config.current.Style, text)
}

// argumentFootprint estimates what decoding a parameter takes.
func argumentFootprint(t *types.Type, data []byte, binary bool) int64 {
	const leastElement = 4 // a NULL in an array's binary form
	switch {
	case binary && (t.Underlying().Elem != nil || t.HoldsComposites()):
		return int64(len(data) * (1 + types.ValueSize/leastElement))
	case t.Elem != nil || t == types.JSON || t == types.JSONB || t.Base != nil || t.IsComposite():
		return quota.Input(unsafe.String(unsafe.SliceData(data), len(data)))
	}
	return quota.Copies * int64(len(data))
}

// ParameterTypes returns those of a prepared statement. It is the first half of the answer to Describe.
func (s *Session) ParameterTypes(name []byte) ([]*types.Type, error) {
	stmt := s.statements.byName[string(name)]
	if stmt == nil {
		return nil, errNoStatement(string(name))
	}
	if stmt.resumed != nil && !s.tx.failed {
		var err error
		stmt, err = s.remote.analyse(string(name), stmt)
		if err != nil {
			return nil, err
		}
	}
	if s.tx.failed && s.layout(stmt).ReturnsRows {
		return nil, s.tx.errFailed()
	}
	return stmt.params, nil
}

// DescribeStatement returns the shape of the result of a statement that ParameterTypes has accepted.
func (s *Session) DescribeStatement(name []byte) (Layout, error) {
	stmt := s.statements.byName[string(name)]
	if !s.layout(stmt).ReturnsRows {
		return Layout{}, nil
	}
	s.beginStatement(stmt.text)
	if stmt.mysql != nil {
		if err := s.mysql.lower(stmt); err != nil {
			return Layout{}, err
		}
	}
	if err := s.admit(stmt.node); err != nil {
		return Layout{}, err
	}
	if err := s.statements.revalidate(stmt); err != nil {
		return Layout{}, err
	}
	layout := s.layout(stmt)
	layout.Formats = nil
	return layout, nil
}

// DescribePortal returns the shape of a portal's or cursor's result.
func (s *Session) DescribePortal(name []byte) (Layout, error) {
	p, err := s.portals.find(name)
	if err != nil {
		return Layout{}, err
	}
	if p.layout.ReturnsRows && s.tx.failed {
		return Layout{}, s.tx.errFailed()
	}
	return p.layout, nil
}

// Execute runs a portal. With a positive limit it stops after that many rows,
// and reports the portal suspended.
func (s *Session) Execute(name []byte, limit int64) (suspended bool, err error) {
	p, err := s.portals.find(name)
	if err != nil {
		return false, err
	}
	if p.stmt.node == nil {
		s.wire.EmptyQuery()
		return false, nil
	}
	s.beginStatement(p.stmt.text)
	s.remote.noteRequest(p.stmt.text)
	if p.stmt.mysql != nil {
		s.source = "" // offsets point into the lowered text
	}
	if err := s.admit(p.stmt.node); err != nil {
		return false, err
	}
	s.sending = p.layout
	stmt, done := p.stmt, p.done // the statement may close its portal
	ended := p.begun && done == progress{}
	started := s.startTiming()
	tag, suspended, err := s.portals.run(p, limit)
	if err == nil && !started.IsZero() && !ended {
		done = progress{done.took + time.Since(started), done.rows + tag.Rows}
		p.done = progress{}
		if suspended {
			p.done = done
		} else {
			s.recordRun(stmt, done)
		}
	}
	if err == nil {
		err = s.continuePipeline(stmt.node)
	}
	if err == nil {
		if !suspended {
			s.wire.CommandComplete(tag)
		}
		s.logIfSlow()
	}
	if suspended {
		s.portals.suspend(p)
	}
	s.memory.EndStatement()
	s.activity.endExecute()
	return suspended, err
}

// continuePipeline follows a statement that Execute ran. Outside a block, what comes before the next
// Sync shares its transaction as a block would, unless the statement is one that no block may hold.
func (s *Session) continuePipeline(node *pg.Node) error {
	if s.tx.txn == nil || s.tx.block != noBlock {
		return nil
	}
	if commitsAtOnce(node) {
		return s.commit()
	}
	s.tx.block = pipelineBlock
	return nil
}

func commitsAtOnce(node *pg.Node) bool {
	switch n := node.Node.(type) {
	case *pg.Node_CreatedbStmt, *pg.Node_DropdbStmt, *pg.Node_TransactionStmt:
		return true
	case *pg.Node_IndexStmt:
		return n.IndexStmt.Concurrent
	case *pg.Node_DropStmt:
		return n.DropStmt.Concurrent
	case *pg.Node_DiscardStmt:
		return n.DiscardStmt.Target == pg.DiscardMode_DISCARD_ALL
	}
	return false
}

// CloseStatement drops a prepared statement, if it exists.
func (s *Session) CloseStatement(name []byte) { s.statements.drop(string(name)) }

// ClosePortal drops a portal, if it exists.
func (s *Session) ClosePortal(name []byte) {
	if p, err := s.portals.find(name); err == nil {
		s.portals.close(p)
	}
}

// Sync commits, unless a transaction block is open.
func (s *Session) Sync() error {
	if s.tx.block == explicitBlock {
		return nil
	}
	err := s.commit()
	s.tx.block = noBlock
	return err
}
