package sqllogictest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/txdb/txdb/sqllogictest/internal/script"
)

// maxConcurrent bounds the rounds of a concurrent loop, each of which takes a connection.
const maxConcurrent = 1000

// player runs steps one after another. A file has one, and one more for each round of a concurrent loop.
type player struct {
	*fileRun
	variables   map[string]string
	connections map[string]*connection
	// background holds, by the name of a record that has not been awaited, its connection.
	background map[string]*connection
	excluded   map[string]map[int]bool // by path
}

// play runs steps on connections of their own.
func (f *fileRun) play(ctx context.Context, steps []script.Step, variables map[string]string) error {
	p := &player{
		fileRun: f, variables: map[string]string{}, connections: map[string]*connection{},
		background: map[string]*connection{}, excluded: map[string]map[int]bool{},
	}
	maps.Copy(p.variables, variables)
	defer p.disconnect(ctx)
	return p.run(ctx, steps)
}

// disconnect closes the idle connections first, since a record in the background may wait for their locks.
func (p *player) disconnect(ctx context.Context) {
	ctx = context.WithoutCancel(ctx)
	for _, c := range p.connections {
		if c.pending == nil {
			_ = c.Close(ctx) // it may be broken already
		}
	}
	var closing sync.WaitGroup
	for _, c := range p.connections {
		closing.Go(func() {
			c.awaitPending()
			_ = c.Close(ctx)
		})
	}
	closing.Wait()
	clear(p.connections)
}

func (p *player) run(ctx context.Context, steps []script.Step) (err error) {
	for _, step := range steps {
		if p.stopping() {
			return nil
		}
		switch step := step.(type) {
		case *script.Record:
			err = p.record(ctx, step)
		case *script.Loop:
			err = p.loop(ctx, step)
		case script.Pause:
			pause(ctx, time.Duration(step))
		case script.Await:
			err = p.await(step)
		case script.ResetLabel:
			p.resetLabel(string(step))
		case script.Reopen:
			p.disconnect(ctx)
			if step.Load {
				err = p.load(ctx, step)
			}
		}
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
	}
	return nil
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}

func (p *player) loop(ctx context.Context, l *script.Loop) error {
	var rounds []map[string]string
	for values := range l.Values {
		for i, name := range l.Variables {
			p.variables[name] = values[i]
		}
		switch {
		case len(rounds) == maxConcurrent:
			return fmt.Errorf("a concurrent loop may have at most %d rounds", maxConcurrent)
		case l.Concurrent:
			rounds = append(rounds, maps.Clone(p.variables))
		default:
			if err := p.run(ctx, l.Body); err != nil || p.stopping() {
				return err
			}
		}
	}
	var running sync.WaitGroup
	errs := make([]error, len(rounds))
	for i, variables := range rounds {
		running.Go(func() { errs[i] = p.play(ctx, l.Body, variables) })
	}
	running.Wait()
	for _, name := range l.Variables {
		delete(p.variables, name)
	}
	return errors.Join(errs...)
}

func (p *player) await(step script.Await) error {
	c := p.background[step.Name]
	if c == nil {
		return fmt.Errorf("line %d awaits %q, which is not running", step.Line, step.Name)
	}
	c.awaitPending()
	delete(p.background, step.Name)
	return nil
}

// connection returns the one that a record names, once it is idle. It opens one on first use, and after the old one has ended.
func (p *player) connection(ctx context.Context, r *script.Record) (*connection, error) {
	name := r.Connection
	if name == "default" {
		name = ""
	}
	if c := p.connections[name]; c != nil {
		c.awaitPending()
		if !c.IsClosed() {
			return c, nil
		}
	}
	c, err := connect(ctx, p.config, r.User)
	if err != nil {
		return nil, err
	}
	p.connections[name] = c
	return c, nil
}

func (p *player) isExcluded(r *script.Record) bool {
	if p.excluded[r.Path] == nil {
		p.excluded[r.Path] = p.Exclusions.linesOf(r.Path)
	}
	return p.excluded[r.Path][r.Line]
}
