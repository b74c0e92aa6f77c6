package isolab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/adya"
	"github.com/txdb/txdb/internal/isolab/cost"
	"github.com/txdb/txdb/internal/isolab/history"
	"github.com/txdb/txdb/internal/isolab/level"
	"github.com/txdb/txdb/internal/isolab/report"
	"github.com/txdb/txdb/internal/isolab/stress"
	"github.com/txdb/txdb/internal/isolab/target"
)

const (
	maxClients = 500
	maxRows    = 10_000_000
)

// Stress runs a random load and checks its history. After an interrupt it checks what has run.
func (l *Lab) Stress(ctx context.Context, options stress.Options, historyPath string) error {
	return l.with(ctx, func(s *session) (*report.Report, error) {
		switch {
		case options.Clients < 1 || options.Clients > maxClients:
			return nil, fmt.Errorf("--clients must be from 1 to %d", maxClients)
		case options.Keys < 1 || options.Keys > maxRows:
			return nil, fmt.Errorf("--keys must be from 1 to %d", maxRows)
		case options.Transactions < 0 || options.Duration < 0 || options.Transactions == 0 && options.Duration == 0:
			return nil, errors.New("--transactions or --duration must be above zero")
		}
		if err := s.connect(ctx); err != nil {
			return nil, err
		}
		fallback := level.Serializable
		if !slices.Contains(s.server.Levels, fallback) {
			fallback = s.server.Levels[len(s.server.Levels)-1]
		}
		at, err := s.oneLevel(fallback)
		if err != nil {
			return nil, err
		}
		entries, err := s.record(ctx, at, options, historyPath)
		if entries == nil {
			return nil, err
		}
		checked, checkErr := s.check(context.WithoutCancel(ctx), history.Of(entries), at, s.server.Meaning(at))
		if checked.Result == nil {
			return nil, checkErr
		}
		return report.Stress(s.source, checked, options.Clients, options.Seed), errors.Join(checkErr, err)
	})
}

// record creates the history file first, so that a bad path does not waste a run.
func (s *session) record(ctx context.Context, at level.Level, options stress.Options, path string) (entries []history.Entry, err error) {
	if path != "" {
		file, createErr := os.Create(path)
		if createErr != nil {
			return nil, createErr
		}
		defer func() {
			err = errors.Join(err, history.Write(file, entries, strings.EqualFold(filepath.Ext(path), ".json")), file.Close())
		}()
	}
	options.Progress = func(done int) { s.status.Update("Running transactions: %d done", done) }
	err = s.server.With(ctx, at, func(box *target.Sandbox) (err error) {
		entries, err = stress.Run(ctx, box, options)
		return err
	})
	return entries, err
}

// Check checks a history file, or standard input for the path "-".
func (l *Lab) Check(ctx context.Context, path string) error {
	return l.with(ctx, func(s *session) (*report.Report, error) {
		at, err := s.oneLevel(level.Serializable)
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
		s.status.Update("Checking the history")
		h, err := history.Read(path, source)
		if err != nil {
			return nil, err
		}
		checked, err := s.check(ctx, h, at, at)
		if checked.Result == nil {
			return nil, err
		}
		return report.Check(checked), err
	})
}

func (s *session) check(ctx context.Context, h *history.History, at, meaning level.Level) (report.Checked, error) {
	s.status.Update("Checking %d transactions", len(h.Txns))
	result, err := adya.Check(ctx, h)
	if err == nil && !result.Satisfies(meaning) {
		err = &Violation{fmt.Sprintf("the history has an anomaly that %s forbids", at)}
	}
	return report.Checked{Result: result, Level: at, Meaning: meaning}, err
}

// Cost measures the levels. After an interrupt it reports the points that are complete.
func (l *Lab) Cost(ctx context.Context, options cost.Options) error {
	return l.with(ctx, func(s *session) (*report.Report, error) {
		switch {
		case options.Clients < 1 || options.Clients > maxClients:
			return nil, fmt.Errorf("--clients must be from 1 to %d", maxClients)
		case len(options.Rows) == 0 || slices.Min(options.Rows) < 1 || slices.Max(options.Rows) > maxRows:
			return nil, fmt.Errorf("each of --rows must be from 1 to %d", maxRows)
		case options.Duration <= 0:
			return nil, errors.New("--duration must be above zero")
		}
		if err := s.connect(ctx); err != nil {
			return nil, err
		}
		started := 0
		options.Levels, options.Progress = s.levels, func(at level.Level, rows int) {
			started++
			s.status.Update("Measuring %d of %d: %s on %d rows", started, len(s.levels)*len(options.Rows), at, rows)
		}
		result, err := cost.Run(ctx, s.server, options)
		if len(result.Points) == 0 {
			return nil, err
		}
		return report.Cost(s.source, result), err
	})
}
