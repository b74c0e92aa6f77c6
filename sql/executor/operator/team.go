package operator

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

// A large scan shares its work among several cores. The statement's own goroutine, the leader, does all the reading,
// so snapshots, locks and read marks are exactly those of a plain scan. It cuts the rows into tasks, which it and some
// helpers process, each with a copy of the program: see parallelfilter.go and parallelagg.go.
//
// A worker never reports an error. It marks its task as failed, and the leader does that work again in the plain way.

// Parallelism holds the settings max_parallel_workers_per_gather and debug_parallel_query.
type Parallelism struct {
	Helpers int
	// Forced shares even the smallest scans, in tiny tasks.
	Forced bool
}

const (
	// minParallelRows is the estimate from which a scan is shared.
	minParallelRows = 20_000
	// A task ends at taskRows or taskBytes. The leader reads at most maxPendingTasks or maxPendingBytes ahead.
	taskRows        = 2048
	taskBytes       = 512 << 10
	maxPendingTasks = 16
	maxPendingBytes = 4 << 20
)

// busyHelpers counts the helpers of all statements. They get the cores but one, so under load each leader works alone.
var busyHelpers atomic.Int32

func spareCores() int { return min(runtime.NumCPU(), runtime.GOMAXPROCS(0)) - 1 }

// task is some consecutive rows of a scan.
type task struct {
	scanner *scanner
	rows    txn.Rows
	bytes   int
	// passed holds, for a filter, the positions of the rows that may pass.
	passed []int32
	failed bool
	done   chan struct{}
}

var taskPool = sync.Pool{New: func() any { return &task{done: make(chan struct{}, 1)} }}

// worker is a copy of the program, which one goroutine uses at a time.
type worker struct {
	*Program
	env     *workerEnv
	process func(*task) error
}

func (w *worker) do(t *task) {
	defer func() { t.done <- struct{}{} }()
	t.failed = true
	defer pgerr.OnPanic(func(*pgerr.Panic) {}) // the leader meets it again, and reports it
	t.failed = w.process(t) != nil
}

// team runs the tasks of one filter or aggregation.
type team struct {
	p *Program
	// compile returns what a new worker does with a task. finish takes each task that is done, in order, on the leader.
	compile func(*Program) func(*task) error
	finish  func(*task) error

	settings     Parallelism
	workers      []*worker // the first is the leader's
	filling      *task
	pending      []*task
	pendingBytes int
	helping      sync.WaitGroup

	mu    sync.Mutex
	queue []*task   // the pending tasks that nobody has taken
	idle  []*worker // the helpers that have no goroutine
}

func (p *Program) team(compile func(*Program) func(*task) error, finish func(*task) error) *team {
	t := &team{p: p, compile: compile, finish: finish, settings: p.conn.Parallelism()}
	t.settings.Helpers = min(t.settings.Helpers, max(1, spareCores()))
	t.newWorker()
	return t
}

// sharesScan reports whether a scan is large enough to be shared, if its expressions allow that.
func (p *Program) sharesScan(n *plan.Scan) bool {
	settings := p.conn.Parallelism()
	isLarge := n.Entries >= minParallelRows && (n.Limit == 0 || n.Limit >= minParallelRows)
	if settings.Helpers == 0 || !isLarge && !settings.Forced {
		return false
	}
	fetches := n.Search != nil || n.Arms != nil || n.Index != nil && !n.Index.Clustered() && !n.IndexOnly
	return n.Table.FileNode != 0 && !fetches && !n.WillLock && !n.Needed.Overlaps(n.Table.SystemRead)
}

// isParallelSafe reports whether a worker can compute e, which may be nil.
func isParallelSafe(e *plan.Expr) bool { return e == nil || !e.Volatile() && e.Sessionless() }

// newWorker compiles one more copy of the program. The workers divide half of the memory that the connection has left.
func (t *team) newWorker() *worker {
	env := newWorkerEnv(t.p.Env, 2*(t.settings.Helpers+1))
	p := &Program{columns: t.p.columns, memory: env.Memory()}
	p.Compiler = eval.Compiler{Env: env, Slots: slices.Clone(t.p.Slots), Params: slices.Clone(t.p.Params)}
	w := &worker{Program: p, env: env, process: t.compile(p)}
	t.workers = append(t.workers, w)
	return w
}

// add takes a scan's next rows.
func (t *team) add(s *scanner, rows txn.Rows) error {
	if t.filling != nil && t.filling.scanner != s {
		t.submit()
	}
	size := taskRows
	if t.settings.Forced {
		size = 3
	}
	for len(rows) > 0 {
		if t.filling == nil {
			t.filling = taskPool.Get().(*task)
			t.filling.scanner = s
		}
		k := t.filling
		taken := rows[:min(len(rows), size-len(k.rows))]
		rows = rows[len(taken):]
		k.rows = append(k.rows, taken...)
		k.bytes += taken.Bytes()
		if len(k.rows) < size && k.bytes < taskBytes {
			break
		}
		t.submit()
		t.callHelper()
		for len(t.pending) > maxPendingTasks || t.pendingBytes > maxPendingBytes {
			if err := t.finishOldest(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *team) submit() {
	t.pending = append(t.pending, t.filling)
	t.pendingBytes += t.filling.bytes
	t.mu.Lock()
	t.queue = append(t.queue, t.filling)
	t.mu.Unlock()
	t.filling = nil
}

// callHelper starts a helper, if the scan may have another and a core is spare. The helper ends once the queue is empty.
func (t *team) callHelper() {
	if int(busyHelpers.Add(1)) > spareCores() && !t.settings.Forced {
		busyHelpers.Add(-1)
		return
	}
	w := t.idleHelper()
	if w == nil {
		busyHelpers.Add(-1)
		return
	}
	t.helping.Go(func() {
		defer busyHelpers.Add(-1)
		for k := t.take(w); k != nil; k = t.take(w) {
			w.do(k)
		}
	})
}

// idleHelper returns nil if the scan has all its helpers at work.
func (t *team) idleHelper() (w *worker) {
	t.mu.Lock()
	if last := len(t.idle) - 1; last >= 0 {
		w = t.idle[last]
		t.idle = t.idle[:last]
	}
	t.mu.Unlock()
	if w == nil && len(t.workers) <= t.settings.Helpers {
		return t.newWorker()
	}
	return w
}

// take returns the next task of the queue. If there is none, the helper, which is nil for the leader, becomes idle.
func (t *team) take(helper *worker) *task {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.queue) > 0 {
		k := t.queue[0]
		t.queue = t.queue[1:]
		return k
	}
	if helper != nil {
		t.idle = append(t.idle, helper)
	}
	return nil
}

// finishOldest works on the queue until the oldest task is done, and passes that on.
func (t *team) finishOldest() error {
	oldest := t.pending[0]
	for len(oldest.done) == 0 {
		k := t.take(nil)
		if k == nil {
			break
		}
		t.workers[0].do(k)
	}
	<-oldest.done
	t.pending = t.pending[1:]
	t.pendingBytes -= oldest.bytes
	err := t.finish(oldest)
	clear(oldest.rows)
	*oldest = task{rows: oldest.rows[:0], passed: oldest.passed[:0], done: oldest.done}
	taskPool.Put(oldest)
	return err
}

// drain finishes all rows so far.
func (t *team) drain() error {
	if t.filling != nil {
		t.submit()
	}
	for len(t.pending) > 0 {
		if err := t.finishOldest(); err != nil {
			return err
		}
	}
	return nil
}

// close abandons the tasks that are left, waits for the helpers, and frees the workers' memory.
func (t *team) close() {
	t.mu.Lock()
	t.queue = nil
	t.mu.Unlock()
	t.helping.Wait()
	for _, w := range t.workers {
		w.env.close()
	}
}

// columnDecoder returns the function that fills the slots from the value of one of a scan's rows or index entries.
func (p *Program) columnDecoder(n *plan.Scan) func(value []byte) {
	if n.IndexOnly {
		return table.NewEntryDecoder(n.Table, n.Index, n.Needed, p.Slots).Columns
	}
	return table.NewDecoder(n.Table, n.Needed, p.Slots).Columns
}
