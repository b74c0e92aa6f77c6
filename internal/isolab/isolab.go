// Package isolab is the isolation lab: the commands under "txdb lab". Fill in a
// Lab and call the method for a command. The lab reaches a server only as a client
// does, so it works on PostgreSQL too. It is internal to txdb.
//
// Its subpackages, from the bottom up:
//
//   - sqltext, level, spec and history read the input.
//   - target provides a sandbox on a server.
//   - play runs a spec in a sandbox, and proxy holds the statements of real programs. inspect records
//     the versions and locks during a run.
//   - outcome compares two runs, and serial decides with it whether a spec's run was serializable.
//   - por and footprint pick the interleavings that are worth running.
//   - matrix, explore, race, stress and cost are the experiments. adya checks the
//     histories that stress records.
//   - report presents the results.
package isolab

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/txdb/txdb/internal/isolab/report"
	"github.com/txdb/txdb/internal/isolab/spec"
	"github.com/txdb/txdb/internal/isolab/sqltext"
)

// The defaults of Lab's fields.
const (
	DefaultTimeout      = time.Minute
	DefaultRaceTimeout  = 30 * time.Second
	DefaultRaceLimit    = 2000
	DefaultBlockedAfter = 250 * time.Millisecond
)

// Lab holds the streams and the flags that all commands share. docs/lab.md describes the flags.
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
