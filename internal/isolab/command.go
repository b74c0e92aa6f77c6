package isolab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/level"
	"github.com/txdb/txdb/internal/isolab/report"
	"github.com/txdb/txdb/internal/isolab/sqltext"
	"github.com/txdb/txdb/internal/isolab/target"
	"github.com/txdb/txdb/internal/progress"
)

// defaultWidth is the width in columns of a report that does not go to a terminal.
const defaultWidth = 120

// command is the state of one running command.
type command struct {
	*Lab
	status *progress.Line
	chosen []level.Level // the levels that the user asked for

	// These are set by connect.
	server *target.Target
	source report.Source
	levels []level.Level // chosen, or else all that the server has
}

// execute checks the flags and runs a command. A report is written even if it comes with an error.
func (l *Lab) execute(ctx context.Context, run func(*command) (*report.Report, error)) error {
	c := &command{Lab: l, status: progress.New(l.Stderr)}
	format := report.Format(strings.ToLower(l.Format))
	if !slices.Contains([]report.Format{report.Text, report.JSON, report.HTML}, format) {
		return fmt.Errorf("there is no format %q: choose text, json or html", l.Format)
	}
	for _, name := range l.Levels {
		chosen, err := level.Parse(name)
		if err != nil {
			return err
		}
		if !slices.Contains(c.chosen, chosen) {
			c.chosen = append(c.chosen, chosen)
		}
	}
	result, err := run(c)
	c.status.Clear()
	if ctx.Err() != nil && err != nil && !isViolation(err) {
		err = interruption(err)
	}
	if result != nil {
		width := cmp.Or(progress.Width(l.Stdout), defaultWidth)
		err = errors.Join(err, result.Write(l.Stdout, format, width))
	}
	return err
}

// connect checks the server's flags, and finds out what the server offers.
func (c *command) connect(ctx context.Context) (err error) {
	config := target.Config{DSN: c.DSN, Shards: c.Shards, Settings: map[string]string{}, Timeout: c.Timeout, BlockedAfter: c.BlockedAfter}
	config.Dialect, err = c.dialect()
	if err != nil {
		return err
	}
	if c.Shards < 1 || c.Timeout <= 0 || c.BlockedAfter <= 0 {
		return errors.New("--shards, --timeout and --blocked-after must be above zero")
	}
	for _, setting := range c.Settings {
		name, value, found := strings.Cut(setting, "=")
		if !found {
			return fmt.Errorf("--set takes name=value, not %q", setting)
		}
		config.Settings[name] = value
	}
	c.server, err = target.Open(ctx, config)
	if err != nil {
		return err
	}
	c.source = report.Source{Server: c.server.Name, Flags: repeatFlags(config)}
	if !c.server.KnowsBlockers() {
		_, _ = fmt.Fprintf(c.Stderr, "%s cannot say who is blocked, so a step counts as blocked after %v (--blocked-after).\n",
			c.server.Name, c.BlockedAfter)
		c.source.Server += fmt.Sprintf(" (a step counts as blocked after %v)", c.BlockedAfter)
	}
	c.levels = c.chosen
	if c.chosen == nil {
		c.levels = c.server.Levels
	}
	return c.server.Require(c.chosen...)
}

// repeatFlags returns the flags that select the same server again, for the commands that a report suggests.
// It leaves out the connection string, which may hold a password.
func repeatFlags(config target.Config) (flags string) {
	if config.DSN != "" {
		flags += ` --dsn "$DSN"`
	} else if config.Shards > 1 {
		flags += fmt.Sprintf(" --shards %d", config.Shards)
	}
	if config.Dialect == sqltext.MySQL {
		flags += " --dialect mysql"
	}
	for _, name := range slices.Sorted(maps.Keys(config.Settings)) {
		flags += " --set " + report.ShellQuote(name+"="+config.Settings[name])
	}
	return flags
}

// oneLevel returns the level that the user chose, or else a default.
func (c *command) oneLevel(otherwise level.Level) (level.Level, error) {
	switch len(c.chosen) {
	case 0:
		return otherwise, nil
	case 1:
		return c.chosen[0], nil
	}
	return "", errors.New("this command takes one --level")
}
