// Package play sends the steps of a spec in a given order, and records who
// waits for whom and what each statement returns. It is internal to txdb.
//
// After sending a step it lets the server settle: every step under way has
// either finished or is blocked by another session. So a run depends on timing
// only where one step releases several others at once.
package play

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/txdb/txdb/internal/isolab/spec"
	"github.com/txdb/txdb/internal/isolab/sqltext"
	"github.com/txdb/txdb/internal/isolab/target"
)

// MaxTableRows is the most rows that a table of the final state may have.
const MaxTableRows = 100_000

// Player runs one spec in one sandbox, each time from a clean state.
type Player struct {
	Box  *target.Sandbox
	Spec *spec.Spec

	options  []target.Option
	admin    *client // runs the file's own setup and teardown
	sessions []*client
	// timeouts says that the spec sets one, so that a wait may end by itself.
	timeouts bool
}

// Script says what to do in one run.
type Script struct {
	Moves spec.Permutation
	// Choose, if set, picks the next step from each ready session's next, by index.
	Choose func(ready []*spec.Block) int
	// Bare leaves out the sessions' setups and teardowns, and gives up a wait at once.
	Bare bool
	// Tables asks for the final state.
	Tables bool
	// Watch, if set, is called after the file's setup and after each moment.
	Watch func(context.Context, *Trace) error
}

var timeoutSetting = regexp.MustCompile(`(?i)(lock|statement|transaction|session|lock_wait)_timeout|max_execution_time`)

// New returns a player whose connections are made with the options.
func New(box *target.Sandbox, s *spec.Spec, options ...target.Option) *Player {
	p := &Player{Box: box, Spec: s, options: append(slices.Clone(options), box.InDialect), admin: &client{}}
	for _, session := range s.Sessions {
		p.sessions = append(p.sessions, &client{})
		p.timeouts = p.timeouts || slices.ContainsFunc(session.Blocks(), func(b *spec.Block) bool { return timeoutSetting.MatchString(b.SQL) })
	}
	for name := range box.Settings {
		p.timeouts = p.timeouts || timeoutSetting.MatchString(name)
	}
	return p
}

// Close ends the player's connections.
func (p *Player) Close() {
	for _, c := range append(p.sessions, p.admin) {
		if c.Conn != nil {
			c.Close()
		}
	}
}

// Session returns the number of the session that a process serves, or -1.
func (p *Player) Session(pid int) int {
	return slices.IndexFunc(p.sessions, func(c *client) bool { return c.PID == pid })
}

// Play runs a script between the file's setup and teardown.
func (p *Player) Play(ctx context.Context, script Script) (*Trace, error) {
	if err := p.prepare(ctx); err != nil {
		return nil, err
	}
	trace := &Trace{}
	for _, session := range p.Spec.Sessions {
		trace.Sessions = append(trace.Sessions, session.Name)
	}
	trace.ledger = ledger{trace, map[int]*Transaction{}, map[int]int{}, map[string]*Transaction{}, p.Box.Prepared}
	err := p.administer(ctx, p.Spec.Setup...)
	if err != nil {
		return nil, err
	}
	err = newRun(p, script, trace).perform(ctx)
	if err == nil {
		err = p.release(ctx)
	}
	if err == nil && script.Tables {
		err = p.readTables(ctx, trace)
	}
	if err != nil {
		p.abandon(ctx)
		return nil, err
	}
	if p.Spec.Teardown != nil {
		trace.Teardown = p.administer(ctx, p.Spec.Teardown)
	}
	return trace, ctx.Err()
}

func (p *Player) prepare(ctx context.Context) error {
	if p.admin.Conn != nil {
		p.reset(ctx, p.admin)
	}
	for _, c := range append(p.sessions, p.admin) {
		if c.Conn == nil || c.IsClosed() {
			conn, err := p.Box.Connect(ctx, p.Box.Level, append(p.options, c.listen)...)
			if err != nil {
				return err
			}
			c.Conn = conn
		}
		c.takeMessages()
	}
	return p.Box.Clear(ctx)
}

// release gives up all that the sessions still hold.
func (p *Player) release(ctx context.Context) error {
	p.Box.RollBackPrepared(ctx)
	for _, c := range p.sessions {
		p.reset(ctx, c)
	}
	return ctx.Err()
}

// reset makes a connection as good as new, or closes it so that it is replaced.
func (p *Player) reset(ctx context.Context, c *client) {
	queries := []string{"DISCARD ALL"}
	if p.Spec.Dialect == sqltext.MySQL {
		queries = []string{"SET txdb.dialect = 'postgres'", "DISCARD ALL"}
	}
	if c.Do(ctx, queries...) != nil {
		c.Close()
	}
}

// abandon tidies up after an error or an interrupt. The teardown still runs,
// since it may remove things outside the sandbox.
func (p *Player) abandon(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), target.CleanupTimeout)
	defer cancel()
	for _, c := range p.sessions {
		c.Close()
	}
	if p.Box.Revive(ctx) == nil && p.Spec.Teardown != nil {
		p.Box.RollBackPrepared(ctx)
		_ = p.administer(ctx, p.Spec.Teardown) // the error that led here matters more
	}
}

// administer runs the file's own blocks.
func (p *Player) administer(ctx context.Context, blocks ...*spec.Block) error {
	for _, block := range blocks {
		limited, cancel := context.WithTimeout(ctx, p.Box.Timeout)
		results, err := p.admin.Run(limited, block.SQL)
		cancel()
		if failure := describe(err, block, len(results)); failure != nil {
			return p.Mistake(block, failure)
		} else if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			return p.tooSlow(block)
		} else if err != nil {
			return err
		}
	}
	if p.admin.InTransaction() {
		_ = p.admin.Do(ctx, "ROLLBACK") // if this fails, so does the reset, which then reconnects
		last := blocks[len(blocks)-1]
		return &spec.Error{Path: p.Spec.Path, Line: last.Line, Message: "the file's " + last.Name + " leaves a transaction open: end it with COMMIT, or move BEGIN into a session"}
	}
	return nil
}

// Mistake reports a block's failure at its line in the spec.
func (p *Player) Mistake(block *spec.Block, f *Failure) error {
	return &spec.Error{Path: p.Spec.Path, Line: f.Line, Message: fmt.Sprintf("%s failed with %s: %s", block.Name, f.Code, f.Message)}
}

func (p *Player) tooSlow(block *spec.Block) error {
	return &spec.Error{Path: p.Spec.Path, Line: block.Line,
		Message: fmt.Sprintf("%s ran for %v without waiting for another session; --timeout allows more", block.Name, p.Box.Timeout)}
}

// describe returns the server's error for a block of which some statements
// succeeded, or nil if the error is not the server's.
func describe(err error, block *spec.Block, succeeded int) *Failure {
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return nil
	}
	before := ""
	if text := []rune(block.SQL); e.Position > 0 {
		before = string(text[:min(int(e.Position)-1, len(text))])
	} else if succeeded < len(block.Statements) {
		before = block.SQL[:block.Statements[succeeded].Offset]
	}
	return &Failure{e.Code, e.Message, e.Detail, e.Hint, block.Line + strings.Count(before, "\n")}
}

func (p *Player) readTables(ctx context.Context, trace *Trace) error {
	tables, err := p.Box.Relations(ctx, 'r')
	if err != nil {
		return err
	}
	for _, table := range tables {
		rows, err := p.Box.Control().Query(ctx, fmt.Sprintf("SELECT * FROM %s LIMIT %d", table.SQL(sqltext.Postgres), MaxTableRows+1))
		if err != nil {
			return err
		} else if len(rows.Rows) > MaxTableRows {
			trace.Tables, trace.Oversized = nil, p.Box.Label(table)
			return nil
		}
		rows.Tag = ""
		SortRows(rows.Rows)
		trace.Tables = append(trace.Tables, Table{p.Box.Label(table), rows})
	}
	return nil
}

// SortRows orders rows by their text, shorter values first so that whole numbers rise.
func SortRows(rows []target.Row) {
	slices.SortFunc(rows, func(a, b target.Row) int {
		return slices.CompareFunc(a, b, func(a, b *string) int {
			x, y := target.Text(a), target.Text(b)
			if strings.Trim(x+y, "0123456789") == "" && len(x) != len(y) {
				return len(x) - len(y)
			}
			return strings.Compare(x, y)
		})
	})
}

// client is a connection with the messages that arrive beside results.
type client struct {
	*target.Conn

	mu       sync.Mutex
	messages []message
	notices  int // ever received
}

type message struct {
	text   string
	sender int // of a notification
}

func (c *client) listen(config *pgconn.Config) {
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.messages, c.notices = append(c.messages, message{text: n.Severity + ": " + n.Message}), c.notices+1
	}
	config.OnNotification = func(_ *pgconn.PgConn, n *pgconn.Notification) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.messages = append(c.messages, message{fmt.Sprintf("NOTIFY %q with payload %q", n.Channel, n.Payload), int(n.PID)})
	}
}

func (c *client) takeMessages() (messages []message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	messages, c.messages = c.messages, nil
	return messages
}

func (c *client) noticeCount() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.notices
}
