// Package play sends the steps of a spec in a given order, and records who
// waits for whom and what each statement returns. Make a Player with New, and
// call Play for each run, which returns a Trace. It is internal to txdb.
//
// After sending a step the player waits until the server has settled: every step
// under way has either finished or is blocked by another session. Each such state
// is a moment, and moments are numbered from 1. So a run depends on timing only
// where one step unblocks several others at once.
package play

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/txdb/txdb/internal/isolab/spec"
	"github.com/txdb/txdb/internal/isolab/sqltext"
	"github.com/txdb/txdb/internal/isolab/target"
)

// Player runs one spec in one sandbox, each time from a clean state.
type Player struct {
	Sandbox *target.Sandbox
	Spec    *spec.Spec

	options  []target.Option
	admin    *client // runs the file's own setup and teardown
	sessions []*client
	// setsTimeout says that the spec or --set names a timeout, so that a wait may end by itself.
	setsTimeout bool
	// start is when the file's setup takes place in every run, or zero if the clock runs.
	start time.Time
}

// Script says what to do in one run.
type Script struct {
	Moves spec.Permutation
	// Choose, if set, decides the order. It is given the next step of each idle session, and returns the index of one.
	Choose func(ready []*spec.Block) int
	// SerialReplay leaves out the sessions' setups and teardowns, and cancels a blocked step without waiting for a timeout.
	SerialReplay bool
	// Tables asks for the final state.
	Tables bool
	// Watch, if set, is called after the file's setup and after each moment.
	Watch func(context.Context, *Trace) error
}

var (
	timeoutSetting = regexp.MustCompile(`(?i)(lock|statement|transaction|session|lock_wait)_timeout|max_execution_time`)
	sleepCall      = regexp.MustCompile(`(?i)\b(pg_)?sleep(_for|_until)?\s*\(`)
)

// New returns a player whose connections are made with the options.
func New(box *target.Sandbox, s *spec.Spec, options ...target.Option) *Player {
	p := &Player{Sandbox: box, Spec: s, options: append(slices.Clone(options), box.InDialect), admin: &client{}}
	if box.DSN == "" {
		p.start = time.Now().Truncate(time.Second)
	}
	for _, session := range s.Sessions {
		p.sessions = append(p.sessions, &client{})
		for _, block := range session.Blocks() {
			p.setsTimeout = p.setsTimeout || timeoutSetting.MatchString(block.SQL)
			if sleepCall.MatchString(block.SQL) { // the spec means time to pass
				p.start = time.Time{}
			}
		}
	}
	for name := range box.Settings {
		p.setsTimeout = p.setsTimeout || timeoutSetting.MatchString(name)
	}
	return p
}

// FixesClock reports whether a session's now() is the same in every run.
func (p *Player) FixesClock() bool { return !p.start.IsZero() }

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
	if err := p.runFileBlocks(ctx, p.Spec.Setup...); err != nil {
		return nil, err
	}
	trace, err := p.playSessions(ctx, script)
	if err != nil {
		p.abandon(ctx)
		return nil, err
	}
	if p.Spec.Teardown != nil {
		trace.Teardown = p.runFileBlocks(ctx, p.Spec.Teardown)
	}
	return trace, ctx.Err()
}

func (p *Player) playSessions(ctx context.Context, script Script) (*Trace, error) {
	trace := &Trace{}
	for _, session := range p.Spec.Sessions {
		trace.Sessions = append(trace.Sessions, session.Name)
	}
	if err := newRun(p, script, trace).perform(ctx); err != nil {
		return nil, err
	}
	if err := p.release(ctx); err != nil {
		return nil, err
	}
	if !script.Tables {
		return trace, nil
	}
	return trace, p.readTables(ctx, trace)
}

// prepare gives every session a working connection, and empties the sandbox.
func (p *Player) prepare(ctx context.Context) error {
	if p.admin.Conn != nil {
		p.reset(ctx, p.admin)
	}
	for i, c := range append([]*client{p.admin}, p.sessions...) {
		if c.Conn == nil || c.IsClosed() {
			options := append(slices.Clip(p.options), c.listen)
			if p.FixesClock() { // each session has a second of its own, so that a time tells who wrote it
				options = append(options, target.Setting("txdb.fixed_time", p.start.Add(time.Duration(i)*time.Second).Format(time.RFC3339)))
			}
			conn, err := p.Sandbox.Connect(ctx, p.Sandbox.Level, options...)
			if err != nil {
				return err
			}
			c.Conn = conn
		}
		c.takeMessages()
	}
	return p.Sandbox.Clear(ctx)
}

// release gives up all that the sessions still hold.
func (p *Player) release(ctx context.Context) error {
	p.Sandbox.RollBackPrepared(ctx)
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

// abandon cleans up after an error or an interrupt. The teardown still runs,
// since it may remove things outside the sandbox.
func (p *Player) abandon(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), target.CleanupTimeout)
	defer cancel()
	for _, c := range p.sessions {
		c.Close()
	}
	if p.Sandbox.ReconnectControl(ctx) == nil && p.Spec.Teardown != nil {
		p.Sandbox.RollBackPrepared(ctx)
		_ = p.runFileBlocks(ctx, p.Spec.Teardown) // the error that led here matters more
	}
}

// runFileBlocks runs the file's own setup or teardown, outside the sessions.
func (p *Player) runFileBlocks(ctx context.Context, blocks ...*spec.Block) error {
	for _, block := range blocks {
		limited, cancel := context.WithTimeout(ctx, p.Sandbox.Timeout)
		results, err := p.admin.Run(limited, block.SQL)
		cancel()
		if failure := failureOf(err, block, len(results)); failure != nil {
			return p.SpecError(block, failure)
		}
		if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			return p.tooSlow(block)
		}
		if err != nil {
			return err
		}
	}
	if p.admin.InTransaction() {
		_ = p.admin.Do(ctx, "ROLLBACK") // if this fails, so does the reset, which then reconnects
		last := blocks[len(blocks)-1]
		message := "the file's " + last.Name + " leaves a transaction open: end it with COMMIT, or move BEGIN into a session"
		return &spec.Error{Path: p.Spec.Path, Line: last.Line, Message: message}
	}
	return nil
}

// SpecError reports a block's failure at its line in the spec.
func (p *Player) SpecError(block *spec.Block, f *Failure) error {
	return &spec.Error{Path: p.Spec.Path, Line: f.Line, Message: fmt.Sprintf("%s failed with %s: %s", block.Name, f.Code, f.Message)}
}

func (p *Player) tooSlow(block *spec.Block) error {
	return &spec.Error{Path: p.Spec.Path, Line: block.Line,
		Message: fmt.Sprintf("%s ran for %v without waiting for another session; --timeout allows more", block.Name, p.Sandbox.Timeout)}
}

// failureOf turns the error of a block into a Failure, with the line in the spec at which it arose.
// succeeded counts the statements before the one that failed. It returns nil if the error is not the server's.
func failureOf(err error, block *spec.Block, succeeded int) *Failure {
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
	return &Failure{Code: e.Code, Message: e.Message, Detail: e.Detail, Hint: e.Hint, Line: block.Line + strings.Count(before, "\n")}
}
