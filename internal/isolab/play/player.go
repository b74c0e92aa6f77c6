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
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/txdb/txdb/internal/isolab/spec"
	"github.com/txdb/txdb/internal/isolab/target"
)

// Player runs one spec in one sandbox, each time from a clean state.
type Player struct {
	Sandbox  *target.Sandbox
	Spec     *spec.Spec
	Database *Database
	// KeepSchema says that no step changes the schema, so that the setup and the teardown need run only once.
	KeepSchema bool
	// Encore lists the sessions that run once more after each run whose final state is asked for.
	Encore []int

	options  []target.Option
	sessions []*client
	snapshot *target.Snapshot // of the setup's data, if KeepSchema has been used
	// setsTimeout says that the spec or --set names a timeout, so that a wait may end by itself.
	setsTimeout bool
	usesSagas   bool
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
	// Reseed gives the sessions other random values than in the other runs.
	Reseed bool
	// Watch, if set, is called after the file's setup and after each moment.
	Watch func(context.Context, *Trace) error
}

var (
	timeoutSetting = regexp.MustCompile(`(?i)(lock|statement|transaction|session|lock_wait)_timeout|max_execution_time`)
	sleepCall      = regexp.MustCompile(`(?i)\b(pg_)?sleep(_for|_until)?\s*\(`)
)

// New returns a player whose connections are made with the options.
func New(box *target.Sandbox, s *spec.Spec, options ...target.Option) *Player {
	p := &Player{Sandbox: box, Spec: s, options: append(slices.Clone(options), box.InDialect)}
	p.usesSagas = box.IsTxdb && usesSagas(s)
	if box.IsEmbedded() {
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
	p.Database = NewDatabase(box, p.optionsOf(spec.NoSession)...)
	return p
}

// optionsOf returns the options for the connection of a session, which may be spec.NoSession.
// Each has a second and random values of its own, so that a value tells who wrote it.
func (p *Player) optionsOf(session int) []target.Option {
	options := slices.Clip(p.options)
	if p.FixesClock() {
		at := p.start.Add(time.Duration(session+1) * time.Second)
		options = append(options, target.Setting("txdb.fixed_time", at.Format(time.RFC3339)))
	}
	if p.Sandbox.IsEmbedded() {
		options = append(options, target.Setting("txdb.random_seed", fmt.Sprint(session)))
	}
	return options
}

// FixesClock reports whether a session's now() is the same in every run.
func (p *Player) FixesClock() bool { return !p.start.IsZero() }

// LetClockRun gives later runs the real time.
func (p *Player) LetClockRun(ctx context.Context) {
	p.Close(ctx)
	p.start = time.Time{}
	p.Database = NewDatabase(p.Sandbox, p.optionsOf(spec.NoSession)...)
}

// Close runs a teardown that KeepSchema has put off, and ends the player's connections.
func (p *Player) Close(ctx context.Context) {
	if p.snapshot != nil {
		p.abandon(ctx)
	}
	p.closeSessions()
	p.Database.Close()
}

func (p *Player) closeSessions() {
	for _, c := range p.sessions {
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
	if err := p.connect(ctx); err != nil {
		return nil, err
	}
	started := time.Now()
	if err := p.setUp(ctx); err != nil {
		return nil, err
	}
	values := variables{}
	trace, err := p.playSessions(ctx, script, values)
	if err == nil && script.Tables {
		err = p.conclude(ctx, script, trace, values)
	}
	if err != nil {
		p.abandon(ctx)
		return nil, err
	}
	trace.Started = started // the setup may have read the clock
	if p.Spec.Teardown != nil && p.snapshot == nil {
		trace.Teardown = p.Database.run(ctx, p.Spec.Teardown)
	}
	return trace, ctx.Err()
}

func (p *Player) setUp(ctx context.Context) (err error) {
	if p.snapshot != nil {
		return p.snapshot.Restore(ctx)
	}
	if _, err := p.awaitSagas(ctx, endSagas); err != nil {
		return err
	}
	if err := p.Database.SetUp(ctx, p.Spec.Setup); err != nil || !p.KeepSchema || p.usesSagas { // a snapshot would lack the setup's sagas
		return err
	}
	p.snapshot, err = p.Sandbox.Snapshot(ctx)
	p.KeepSchema = p.snapshot != nil
	return err
}

// playSessions runs a script on the data as it is, and then gives up all that the sessions still hold.
func (p *Player) playSessions(ctx context.Context, script Script, values variables) (*Trace, error) {
	for i, c := range p.sessions {
		if script.Reseed && p.Sandbox.IsEmbedded() {
			if err := c.Do(ctx, fmt.Sprintf("SET txdb.random_seed = 'other %d'", i)); err != nil {
				return nil, err
			}
		}
	}
	r := newRun(p, script, values)
	if err := r.perform(ctx); err != nil {
		return nil, err
	}
	r.trace.Ended = time.Now()
	p.Sandbox.RollBackPrepared(ctx)
	for _, c := range p.sessions {
		p.Sandbox.Discard(ctx, c.Conn)
	}
	return r.trace, p.connect(ctx)
}

// connect gives every session a working connection.
func (p *Player) connect(ctx context.Context) error {
	for i, c := range p.sessions {
		if c.Conn == nil || c.IsClosed() {
			conn, err := p.Sandbox.Connect(ctx, p.Sandbox.Level, append(p.optionsOf(i), c.listen)...)
			if err != nil {
				return err
			}
			c.Conn = conn
		}
		c.takeMessages()
	}
	return ctx.Err()
}

// abandon cleans up after an error or an interrupt. The teardown still runs,
// since it may remove things outside the sandbox.
func (p *Player) abandon(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), target.CleanupTimeout)
	defer cancel()
	p.closeSessions()
	p.snapshot = nil
	if p.Sandbox.ReconnectControl(ctx) == nil && p.Spec.Teardown != nil {
		p.Sandbox.RollBackPrepared(ctx)
		_ = p.Database.run(ctx, p.Spec.Teardown) // the error that led here matters more
	}
}
