package sqllogictest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/txdb/txdb/sqllogictest/internal/script"
)

// record runs a record and counts it. Its error ends the file.
func (p *player) record(ctx context.Context, written *script.Record) error {
	if !p.passesGuards(written) {
		return nil
	}
	excluded := p.isExcluded(written)
	if excluded && written.Kind == script.Query { // later records may need a statement's effect
		p.count(written, "", true)
		return nil
	}
	if written.Kind == script.System {
		p.count(written, retrying(ctx, written, func(bool) string { return p.shell(ctx, written) }), excluded)
		return nil
	}
	r, err := p.substituted(written)
	if err != nil {
		p.count(written, p.check(written, outcome{err: err}, nil), excluded)
		return nil
	}
	c, err := p.connection(ctx, r)
	if err != nil {
		return err
	}
	finish := func() (lost bool) {
		problem := retrying(ctx, r, func(isLast bool) string { return p.attempt(ctx, c, r, written, isLast) })
		if ctx.Err() == nil {
			p.count(r, problem, excluded && !c.IsClosed())
		}
		return c.IsClosed() && problem != ""
	}
	if r.Async != "" {
		p.inBackground(c, r.Async, finish)
	} else if finish() {
		return fmt.Errorf("the connection ended at line %d, so the rest was not run", r.Line)
	}
	return nil
}

// headStart is how long a record in the background has to finish or to block, before the script goes on.
const headStart = 100 * time.Millisecond

func (p *player) inBackground(c *connection, name string, finish func() bool) {
	done := make(chan struct{})
	c.pending = done
	p.background[name] = c
	go func() {
		defer close(done)
		finish()
	}()
	select {
	case <-done:
	case <-time.After(headStart):
	}
}

// retrying makes attempts until one has no problem, and returns that of the last.
func retrying(ctx context.Context, r *script.Record, attempt func(isLast bool) string) string {
	for made := 1; ; made++ {
		problem := attempt(made == r.Attempts)
		if problem == "" || made == r.Attempts || ctx.Err() != nil {
			return problem
		}
		pause(ctx, r.Backoff)
	}
}

// attempt sends the SQL of r, which is a written record after substitution, and says what is wrong with the outcome.
func (p *player) attempt(ctx context.Context, c *connection, r, written *script.Record, isLast bool) string {
	ctx, cancel := context.WithTimeout(ctx, p.Timeout)
	defer cancel()
	o := c.send(ctx, r.Text, p.Extended)
	if r.Kind == script.Let && o.err == nil {
		return p.assign(r.Variables, o.result.Rows)
	}
	if p.Rewrite && r.Rewritable && isLast {
		return p.check(r, o, func(lines []string) { p.rewrite(written, lines) })
	}
	return p.check(r, o, nil)
}

// shell runs a command, and says what is wrong with the outcome. Variables reach it through the environment, so they stay text.
func (p *player) shell(ctx context.Context, r *script.Record) string {
	ctx, cancel := context.WithTimeout(ctx, p.Timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "bash", "-c", r.Text)
	cmd.WaitDelay = time.Second // a program that it leaves running may hold its output open
	if r.Substitute {
		variables, err := p.environment()
		if err != nil {
			return err.Error()
		}
		cmd.Env = append(os.Environ(), variables...)
	}
	var stdout, stderr bytes.Buffer
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return strings.TrimSpace(fmt.Sprintf("the command failed: %v\n%s", err, &stderr))
	}
	got, want := strings.TrimSpace(stdout.String()), strings.TrimSpace(strings.Join(r.Expected, "\n"))
	if r.HasResults && got != want {
		return diff(strings.Split(want, "\n"), strings.Split(got, "\n"))
	}
	return ""
}
