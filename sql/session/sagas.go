package session

import (
	"context"

	"github.com/txdb/txdb/sql/admin"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/saga"
)

var _ saga.Session = environment{}

func (e environment) Callers() []catalog.OID { return e.s.config.callers }

func (w *worker) RunOnce(ctx context.Context, job admin.Job) error {
	run, started := job.Run, false
	job.Run = func(other admin.Worker) error {
		started = true
		defer context.AfterFunc(ctx, other.Terminate)()
		return run(other)
	}
	if err := w.s.manager.runWorker(job, nil); started || err != nil {
		return err
	}
	return pgerr.New(pgerr.UndefinedObject, "role %d has been dropped", job.Role)
}
