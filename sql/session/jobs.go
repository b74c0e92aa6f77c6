package session

import (
	"context"
	"sync"
	"time"

	"github.com/txdb/txdb/sql/admin"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/saga"
	"github.com/txdb/txdb/sql/subscriber"
)

// The pause before a job that has failed runs again doubles from the first to the last, while it keeps failing at once.
const (
	firstRestartDelay = 100 * time.Millisecond
	lastRestartDelay  = 5 * time.Second
)

// jobTable holds a Manager's background jobs. Each has a goroutine, which runs it in one worker after another.
type jobTable struct {
	running sync.WaitGroup

	mu     sync.Mutex
	ctx    context.Context // nil until StartWorkers
	stop   context.CancelCauseFunc
	byName map[string]*job
}

type job struct {
	// Job is replaced by each launch. jobTable.mu guards it.
	admin.Job
	// launched holds a launch that the job has not yet seen.
	launched chan struct{}
}

// StartWorkers lets jobs run, and launches those that have stored work. It is for an engine that can write.
func (m *Manager) StartWorkers() {
	if !m.defaults.BackgroundWorkers {
		return
	}
	t := &m.jobs
	t.mu.Lock()
	t.ctx, t.stop = context.WithCancelCause(context.Background())
	t.byName = map[string]*job{}
	t.mu.Unlock()
	saga.Resume(m.engine, m.Launch)
	m.subscribers.Start(server{m: m})
}

// StopWorkers terminates the workers and waits for them. It must precede the closing of the engine.
func (m *Manager) StopWorkers() {
	t := &m.jobs
	t.mu.Lock()
	if t.ctx != nil {
		t.stop(errTerminated)
	}
	t.mu.Unlock()
	t.running.Wait()
}

// Launch implements admin.Server.
func (m *Manager) Launch(spec admin.Job) {
	t := &m.jobs
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ctx == nil || t.ctx.Err() != nil {
		return
	}
	j := t.byName[spec.Name]
	if j == nil {
		j = &job{launched: make(chan struct{}, 1)}
		t.byName[spec.Name] = j
		t.running.Go(func() { m.supervise(j) })
	}
	j.Job = spec
	select {
	case j.launched <- struct{}{}:
	default:
	}
}

// supervise runs a job until it is done or the workers stop.
func (m *Manager) supervise(j *job) {
	t := &m.jobs
	for delay := firstRestartDelay; ; {
		spec, started := t.take(j), time.Now()
		err := m.runWorker(spec, j.launched)
		if t.ctx.Err() != nil || err == nil && t.finish(j) {
			return
		}
		if err == nil {
			continue
		}
		e := pgerr.From(err)
		m.log.Warn("background job failed", "job", spec.Name, "code", e.Code, "error", e.Message, "detail", e.Detail, "context", e.Where)
		if time.Since(started) > lastRestartDelay {
			delay = firstRestartDelay
		}
		select {
		case <-t.ctx.Done():
			return
		case <-j.launched:
		case <-time.After(delay):
		}
		delay = min(2*delay, lastRestartDelay)
	}
}

// take returns what the job was last launched as. The run that follows answers every launch so far.
func (t *jobTable) take(j *job) admin.Job {
	t.mu.Lock()
	defer t.mu.Unlock()
	select {
	case <-j.launched:
	default:
	}
	return j.Job
}

// finish forgets a job, unless it has a launch to answer.
func (t *jobTable) finish(j *job) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(j.launched) > 0 {
		return false
	}
	delete(t.byName, j.Name)
	return true
}

// Subscribers implements subscriber.Session.
func (e environment) Subscribers() *subscriber.Set { return &e.s.manager.subscribers }

// RestartSubscriber implements executor.Session.
func (e environment) RestartSubscriber(sub *catalog.Subscription) { e.Subscribers().Restart(sub) }

// EndWorkers implements executor.Session.
func (e environment) EndWorkers(database catalog.OID) {
	for _, s := range e.s.manager.list() {
		if s.isWorker() && s.activity.snapshot().databaseOID == database {
			s.Terminate()
		}
	}
}
