package proxy

import (
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/sqltext"
)

// MaxRows is the most rows of a result that a Statement keeps. The client gets them all.
const MaxRows = 200

// Statement is what a client sends for one statement. Messages that run none, as when one is prepared, are a Statement too.
type Statement struct {
	Conn *Conn
	// SQL is empty if it runs nothing. Parsed has no statement then, and more than one only in a Parse that the server will refuse.
	SQL    string
	Parsed []sqltext.Statement
	Params []Value
	Origin Origin
	// InTransaction says that a transaction is open before it. Continued says that later statements share its implicit one.
	InTransaction, Continued bool

	// These are set once it has finished.
	Finished bool
	Results  []Result
	Error    *pgconn.PgError
	Notices  []string
	LeftOpen bool

	plan       chan Plan
	delivered  chan struct{}
	current    Result // the one whose rows are coming
	copied     bool   // the server has asked for COPY's data
	isReplaced bool   // by Plan.SQL
}

// Origin says why a statement is sent.
type Origin int

// The origins. A statement that is not FromClient stands for what the server does by itself at that point.
const (
	FromClient Origin = iota
	ImplicitCommit
	AtDisconnect
)

// Value is a parameter or a column. Bytes is nil for NULL, and Type is 0 if it is not known.
type Value struct {
	Type   uint32
	Binary bool
	Bytes  []byte
}

// Result is the answer to a statement.
type Result struct {
	Tag     string
	Columns []string // nil unless the statement returns rows
	Rows    [][]Value

	fields []pgproto3.FieldDescription
	count  int // of all rows
}

// Plan says how to run a statement.
type Plan struct {
	// SplitCommit makes the commit a Statement of its own, if the statement is outside a transaction block.
	SplitCommit bool
	// Detour, if set, is where the statement runs. The client's connection still seems to have its own transaction status.
	Detour *Detour
	// SQL, if set, replaces the statement on a detour.
	SQL string
}

func newStatement(c *Conn, sql string, origin Origin) *Statement {
	return &Statement{
		Conn: c, SQL: sql, Parsed: sqltext.Postgres.Split(sql), Origin: origin, InTransaction: c.inTransaction(),
		plan: make(chan Plan, 1), delivered: make(chan struct{}),
	}
}

// Run sends a statement that has arrived to the server, and returns the process that runs it.
func (s *Statement) Run(plan Plan) (pid int) {
	pid = s.Conn.serverFor(plan).PID
	s.plan <- plan
	return pid
}

// Deliver lets the client have the answer to a statement that has finished.
func (s *Statement) Deliver() { close(s.delivered) }

// hold runs a statement when it is told to, and returns when its answer may be delivered.
func (c *Conn) hold(s *Statement, run func(Plan) error) error {
	p := c.Listener.proxy
	p.started.Add(1)
	defer p.ended.Add(1)
	if !p.holding.Load() {
		return run(Plan{})
	}
	plan, err := announce(c, s, s.plan)
	if err != nil {
		return err
	}
	failure := run(plan)
	if failure != nil && s.Error == nil {
		s.Error = &pgconn.PgError{Code: play.ConnectionFailure, Message: "the connection is lost"}
	}
	s.Finished = true
	s.LeftOpen = failure == nil && c.inTransaction()
	if _, err := announce(c, s, s.delivered); err != nil {
		return err
	}
	return failure
}

// announce puts a statement on Proxy.Events, and waits for the reply.
func announce[T any](c *Conn, s *Statement, replies <-chan T) (reply T, err error) {
	select {
	case c.Listener.proxy.Events <- s:
	case <-c.ctx.Done():
	}
	select {
	case reply = <-replies:
	case <-c.ctx.Done():
	}
	return reply, c.ctx.Err()
}

func (s *Statement) describe(fields []pgproto3.FieldDescription) {
	s.current = Result{fields: fields}
	for _, field := range fields {
		s.current.Columns = append(s.current.Columns, string(field.Name))
	}
}

func (s *Statement) addRow(m message) {
	r := &s.current
	r.count++
	if len(r.Rows) == MaxRows {
		return
	}
	var row []Value
	for i, bytes := range decode[pgproto3.DataRow](m).Values {
		if i == len(r.fields) { // the client never asked for a description
			r.fields = append(r.fields, pgproto3.FieldDescription{})
			r.Columns = append(r.Columns, "?")
		}
		row = append(row, Value{r.fields[i].DataTypeOID, r.fields[i].Format == pgproto3.BinaryFormat, bytes})
	}
	r.Rows = append(r.Rows, row)
}

func (s *Statement) complete(tag string) {
	s.current.Tag = tag
	s.Results = append(s.Results, s.current)
	s.current = Result{}
}
