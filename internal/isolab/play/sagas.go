package play

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/txdb/txdb/internal/isolab/spec"
	"github.com/txdb/txdb/internal/isolab/target"
)

// txdb runs the compensations of a saga in the background. So that a run does not
// depend on timing, they count as part of the step that has made them due or unblocked them.

const (
	// compensationsSettled holds if each saga that is being undone has failed, or its worker waits for a lock.
	compensationsSettled = `SELECT (SELECT count(*) FROM txdb_sagas WHERE state <> 'running' AND attempts = 0) <=
		(SELECT count(*) FROM pg_stat_activity
		WHERE backend_type = 'saga worker' AND datname = current_database() AND pg_blocking_pids(pid) <> '{}')`
	// endSagas runs no more compensations than are under way, and holds once no saga is left.
	endSagas = `SELECT count(CASE WHEN state = 'running' THEN txdb_saga_finish(name) WHEN attempts > 0 THEN txdb_saga_skip(name, step) END)
		+ count(*) = 0 FROM txdb_sagas`
)

func usesSagas(s *spec.Spec) bool {
	blocks := slices.Clone(s.Setup)
	for _, session := range s.Sessions {
		blocks = append(blocks, session.Blocks()...)
	}
	return slices.ContainsFunc(blocks, func(b *spec.Block) bool { return strings.Contains(strings.ToLower(b.SQL), "txdb_saga_") })
}

// awaitSagas repeats a query until it returns true, and reports whether it had to. It does nothing for a spec without sagas.
func (p *Player) awaitSagas(ctx context.Context, query string) (waited bool, err error) {
	for start := time.Now(); p.usesSagas; waited = true {
		holds, err := p.Sandbox.Control().Value(ctx, query)
		switch {
		case holds == "t":
			return waited, nil
		case err != nil && target.Code(err) == "": // an error of the server's comes from a race with a worker
			return waited, err
		case time.Since(start) > p.Sandbox.Timeout:
			return waited, errors.Join(errors.New("the compensations of a saga did not end; --timeout allows more"), err)
		}
		time.Sleep(firstPoll)
	}
	return false, nil
}
