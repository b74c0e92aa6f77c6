package isolab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/adya"
	"github.com/txdb/txdb/internal/isolab/history"
	"github.com/txdb/txdb/internal/isolab/level"
	"github.com/txdb/txdb/internal/isolab/report"
	"github.com/txdb/txdb/internal/isolab/stress"
	"github.com/txdb/txdb/internal/isolab/target"
)

// The largest values of --clients, and of --rows and --keys.
const (
	maxClients = 500
	maxRows    = 10_000_000
)

// Stress runs a random load and checks its history. After an interrupt it checks what has run.
func (l *Lab) Stress(ctx context.Context, options stress.Options, historyPath string) error {
	return l.execute(ctx, func(c *command) (*report.Report, error) {
		switch {
		case options.Clients < 1 || options.Clients > maxClients:
			return nil, fmt.Errorf("--clients must be from 1 to %d", maxClients)
		case options.Keys < 1 || options.Keys > maxRows:
			return nil, fmt.Errorf("--keys must be from 1 to %d", maxRows)
		case options.Transactions < 0 || options.Duration < 0 || options.Transactions == 0 && options.Duration == 0:
			return nil, errors.New("--transactions or --duration must be above zero")
		}
		asked, err := c.oneLevel("")
		if err != nil {
			return nil, err
		}
		if asked != "" {
			c.chosen[0] = asked.OnServer()
		}
		if err := c.connect(ctx); err != nil {
			return nil, err
		}
		fallback := level.Serializable
		if !slices.Contains(c.server.Levels, fallback) {
			fallback = c.server.Levels[len(c.server.Levels)-1]
		}
		at := cmp.Or(asked, fallback)
		entries, err := c.record(ctx, at.OnServer(), options, historyPath)
		if entries == nil {
			return nil, err
		}
		checked, checkErr := c.check(context.WithoutCancel(ctx), history.Of(entries), at, c.promised(at))
		if checked.Result == nil {
			return nil, checkErr
		}
		return report.Stress(c.source, checked, options.Clients, options.Seed), errors.Join(checkErr, err)
	})
}

// promised returns the level whose guarantees the server gives at a level. txdb's SERIALIZABLE is strict.
func (c *command) promised(at level.Level) level.Level {
	if c.server.IsTxdb && (at == level.Serializable || at == level.Serializable2PL) {
		return level.StrictSerializable
	}
	return c.server.EffectiveLevel(at)
}

// record runs the load, and writes its history to path unless that is empty.
// It creates the file first, so that a bad path does not waste a run.
func (c *command) record(ctx context.Context, at level.Level, options stress.Options, path string) (entries []history.Entry, err error) {
	if path != "" {
		file, createErr := os.Create(path)
		if createErr != nil {
			return nil, createErr
		}
		defer func() {
			asJSON := strings.EqualFold(filepath.Ext(path), ".json")
			writeErr := history.Write(file, entries, asJSON)
			err = errors.Join(err, writeErr, file.Close())
		}()
	}
	options.Progress = func(done int) { c.status.Update("Running transactions: %d done", done) }
	err = c.server.WithSandbox(ctx, at, func(box *target.Sandbox) (err error) {
		entries, err = stress.Run(ctx, box, options)
		return err
	})
	return entries, err
}

// Check checks a history file, or standard input for the path "-".
func (l *Lab) Check(ctx context.Context, path string) error {
	return l.execute(ctx, func(c *command) (*report.Report, error) {
		at, err := c.oneLevel(level.Serializable)
		if err != nil {
			return nil, err
		}
		source := io.NopCloser(l.Stdin)
		if path != "-" {
			source, err = os.Open(path)
			if err != nil {
				return nil, err
			}
		}
		defer func() { _ = source.Close() }() // it was only read
		c.status.Update("Checking the history")
		h, err := history.Read(path, source)
		if err != nil {
			return nil, err
		}
		if missing := adya.MissingOrder(h, at); missing != "" {
			return nil, fmt.Errorf("%s cannot be checked as %s: %s", path, at, missing)
		}
		checked, err := c.check(ctx, h, at, at)
		if checked.Result == nil {
			return nil, err
		}
		return report.Check(checked), err
	})
}

// check looks for anomalies in a history, and returns a Violation if the effective level forbids one.
func (c *command) check(ctx context.Context, h *history.History, at, effective level.Level) (report.Checked, error) {
	c.status.Update("Checking %d transactions", len(h.Txns))
	result, err := adya.Check(ctx, h)
	if err == nil && !result.Satisfies(effective) {
		err = &Violation{fmt.Sprintf("the history has an anomaly that %s forbids", at)}
	}
	return report.Checked{Result: result, Level: at, EffectiveLevel: effective}, err
}
