// Package isolab is the isolation lab: the commands under "txdb lab". It reaches
// a server only as a client does, so it works on PostgreSQL too. It is internal
// to txdb.
//
// Its subpackages, from the bottom: sqltext, level, spec and history read the
// input; target provides a sandbox on a server; play runs a spec there, while
// inspect looks on and serial judges the outcome; matrix, explore, stress with
// adya, and cost are the experiments; report presents them.
package isolab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/txdb/txdb/internal/isolab/level"
	"github.com/txdb/txdb/internal/isolab/report"
	"github.com/txdb/txdb/internal/isolab/spec"
	"github.com/txdb/txdb/internal/isolab/sqltext"
	"github.com/txdb/txdb/internal/isolab/target"
	"github.com/txdb/txdb/internal/progress"
)

// The defaults of Lab's fields.
const (
	DefaultTimeout      = time.Minute
	DefaultBlockedAfter = 250 * time.Millisecond
)

// defaultWidth is that of a report that does not go to a terminal.
const defaultWidth = 120

// Lab holds what all commands share.
type Lab struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Format         string
	DSN            string
	Shards         int
	Settings       []string // as name=value
	Dialect        string
	Levels         []string
	Timeout        time.Duration
	BlockedAfter   time.Duration
}

// Violation is the error of a command that ran well and found a level at fault.
type Violation struct{ message string }

func (v *Violation) Error() string { return v.message }

// ExitStatus returns 1 for a Violation, 130 after an interrupt, and 2 for any other error.
func ExitStatus(err error) int {
	if _, found := errors.AsType[*Violation](err); found {
		return 1
	} else if errors.Is(err, errInterrupted) {
		return 130
	}
	return 2
}

var errInterrupted = errors.New("interrupted")

// session is one command's use of a server.
type session struct {
	*Lab
	status *progress.Line
	server *target.Target
	source report.Source
	// chosen holds the levels that the user asked for, and levels those or else all that the server has.
	chosen, levels []level.Level
}

// with checks the flags and runs a command. A report is written even if it comes with an error.
func (l *Lab) with(ctx context.Context, command func(*session) (*report.Report, error)) error {
	s := &session{Lab: l, status: progress.New(l.Stderr)}
	format := report.Format(strings.ToLower(l.Format))
	if !slices.Contains([]report.Format{report.Text, report.JSON, report.HTML}, format) {
		return fmt.Errorf("there is no format %q: choose text, json or html", l.Format)
	}
	for _, name := range l.Levels {
		chosen, err := level.Parse(name)
		if err != nil {
			return err
		}
		if !slices.Contains(s.chosen, chosen) {
			s.chosen = append(s.chosen, chosen)
		}
	}
	result, err := command(s)
	s.status.Clear()
	if _, violated := errors.AsType[*Violation](err); ctx.Err() != nil && err != nil && !violated {
		err = interruption(err)
	}
	if result != nil {
		err = errors.Join(err, result.Write(l.Stdout, format, cmp.Or(progress.Width(l.Stdout), defaultWidth)))
	}
	return err
}

// interruption hides the errors that an interrupt causes, but not a failure to tidy up.
func interruption(err error) error {
	if left, ok := errors.AsType[*target.Leftover](err); ok {
		return errors.Join(errInterrupted, left)
	}
	return errInterrupted
}

func (l *Lab) wants(format report.Format) bool { return strings.EqualFold(l.Format, string(format)) }

func (l *Lab) dialect() (sqltext.Dialect, error) {
	switch strings.ToLower(l.Dialect) {
	case "", "postgres", "postgresql":
		return sqltext.Postgres, nil
	case "mysql":
		return sqltext.MySQL, nil
	}
	return "", fmt.Errorf("there is no dialect %q: choose postgres or mysql", l.Dialect)
}

func (l *Lab) readSpec(path string) (*spec.Spec, error) {
	dialect, err := l.dialect()
	if err != nil {
		return nil, err
	}
	return spec.Read(path, dialect)
}

func (s *session) connect(ctx context.Context) (err error) {
	config := target.Config{DSN: s.DSN, Shards: s.Shards, Settings: map[string]string{}, Timeout: s.Timeout, BlockedAfter: s.BlockedAfter}
	config.Dialect, err = s.dialect()
	if err != nil {
		return err
	}
	if s.Shards < 1 || s.Timeout <= 0 || s.BlockedAfter <= 0 {
		return errors.New("--shards, --timeout and --blocked-after must be above zero")
	}
	for _, setting := range s.Settings {
		name, value, found := strings.Cut(setting, "=")
		if !found {
			return fmt.Errorf("--set takes name=value, not %q", setting)
		}
		config.Settings[name] = value
	}
	s.server, err = target.Open(ctx, config)
	if err != nil {
		return err
	}
	s.source = report.Source{Server: s.server.Name, Flags: repeatFlags(config)}
	if !s.server.KnowsBlockers() {
		_, _ = fmt.Fprintf(s.Stderr, "%s cannot say who is blocked, so a step counts as blocked after %v (--blocked-after).\n",
			s.server.Name, s.BlockedAfter)
		s.source.Server += fmt.Sprintf(" (a step counts as blocked after %v)", s.BlockedAfter)
	}
	s.levels = s.chosen
	if s.chosen == nil {
		s.levels = s.server.Levels
	}
	return s.server.Require(s.chosen...)
}

// repeatFlags leaves the connection string out of reports, as it may hold a password.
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
func (s *session) oneLevel(otherwise level.Level) (level.Level, error) {
	if len(s.chosen) > 1 {
		return "", errors.New("this command takes one --level")
	}
	return append(s.chosen, otherwise)[0], nil
}
