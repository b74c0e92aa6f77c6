package saga

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/txdb/txdb/sql/admin"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
)

// The pause after a compensation has failed doubles from the first to the last.
const (
	firstRetryDelay = 100 * time.Millisecond
	lastRetryDelay  = time.Minute
)

const (
	// lockTimeout makes a compensation that is blocked give its worker to others, and show in the view.
	lockTimeout     = "5s"
	maxMessageBytes = 1 << 10
)

// attempt is one try at the last compensation of a saga. It does nothing if the saga is no longer as the launcher saw it.
type attempt struct {
	launcher admin.Worker
	seen     *saga
	undo     *compensation // nil for a saga without steps
}

// run fails only if a failure could not be stored.
func (a attempt) run(ctx context.Context) error {
	role, settings := catalog.Superuser, [][2]string{{"lock_timeout", lockTimeout}}
	if a.undo != nil {
		role = a.undo.Role
		settings = append(settings, a.undo.Settings...)
	}
	err := a.inWorker(ctx, role, settings, a.compensate)
	if err == nil || ctx.Err() != nil {
		return nil
	}
	// In another session, since the first may have been terminated or have never started.
	return a.inWorker(ctx, catalog.Superuser, nil, func(w admin.Worker) error { return a.storeFailure(w, pgerr.From(err)) })
}

// inWorker runs one transaction in a new session of a role. So nothing that one compensation leaves in a session reaches another.
func (a attempt) inWorker(ctx context.Context, role catalog.OID, settings [][2]string, work func(admin.Worker) error) error {
	activity := fmt.Sprintf(`saga "%s", step %d`, a.seen.name, a.seen.Steps)
	return a.launcher.RunOnce(ctx, admin.Job{
		Name: activity, BackendType: "saga worker", Database: a.launcher.Executor().DatabaseOID(), Role: role, Settings: settings,
		Run: func(w admin.Worker) error { return w.Transact(activity, func() error { return work(w) }) },
	})
}

// change locks the saga as it was seen, and passes it to apply. If it was running, being due means that it has expired.
func (a attempt) change(w admin.Worker, apply func(store, *saga) error) (changed bool, err error) {
	err = writing(w, func(st store) error {
		s, err := st.lockIfUnchanged(a.seen)
		if s == nil {
			return err
		}
		if s.State == running {
			s.State = expired
		}
		changed = true
		return apply(st, s)
	})
	return changed, err
}

// compensate removes the compensation before it runs it, so that its own code finds the saga as it will be.
func (a attempt) compensate(w admin.Worker) error {
	// In a block, a procedure cannot commit the removal apart from its effects, or roll back only that.
	if _, err := w.Query("BEGIN", nil); err != nil {
		return err
	}
	if changed, err := a.change(w, store.pop); !changed || err != nil || a.undo == nil {
		return err
	}
	// This forbids SET ROLE, as it was forbidden to a SECURITY DEFINER routine that recorded the step.
	// It is never undone, and so holds for the deferred triggers too.
	searchPath, err := w.Show("search_path")
	if err != nil {
		return err
	}
	if _, err := w.ActAs(a.undo.Role, searchPath); err != nil {
		return err
	}
	return a.undo.run(w.Executor())
}

func (a attempt) storeFailure(w admin.Worker, cause *pgerr.Error) error {
	message := strings.ToValidUTF8(cause.Message[:min(len(cause.Message), maxMessageBytes)], "")
	changed, err := a.change(w, func(st store, s *saga) error {
		s.Failure = failure{Attempts: s.Failure.Attempts + 1, Code: string(cause.Code), Message: message}
		s.Due = time.Now().Add(retryDelay(s.Failure.Attempts))
		return st.save(s)
	})
	if changed {
		w.Log().Warn("a compensation failed, and will be tried again", "code", cause.Code, "error", message)
	}
	return err
}

func retryDelay(attempts int) (delay time.Duration) {
	for ; attempts > 0 && delay < lastRetryDelay; attempts-- {
		delay = cmp.Or(2*delay, firstRetryDelay)
	}
	return min(delay, lastRetryDelay)
}
