//go:build conformance

package conformance

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"strconv"
	"sync"
	"syscall"
	"testing"

	"github.com/txdb/txdb/internal/testutil/harness"
)

const (
	queuedJobs      = 64
	workerProcesses = 2
	workersEach     = 4
	// failingJob fails once, and must be tried again.
	failingJob = "0"
)

// jobQueue is a program with two commands. "enqueue N" migrates, and adds the jobs 0 to N-1, one of them twice under a unique key.
// "work N URL" runs N workers, which do a job by getting URL/JOB.
type jobQueue struct {
	dir     string
	program []string
	// unfinished counts the jobs that the queue has not recorded as done.
	unfinished string
}

func TestAppQueues(t *testing.T) {
	queues := map[string]func(*testing.T) jobQueue{
		"river": func(t *testing.T) jobQueue {
			return jobQueue{goApps, []string{buildGoApp(t, "./river")}, "SELECT count(*) FROM river_job WHERE state <> 'completed'"}
		},
		"pg-boss": func(*testing.T) jobQueue {
			const unfinished = "SELECT count(*) FROM pgboss.job WHERE name = 'report' AND state <> 'completed'"
			return jobQueue{nodeApps, []string{"node", "pg-boss.js"}, unfinished}
		},
		"graphile-worker": func(*testing.T) jobQueue {
			return jobQueue{nodeApps, []string{"node", "graphile-worker.js"}, "SELECT count(*) FROM graphile_worker.jobs"}
		},
	}
	for name, build := range queues {
		t.Run(name, func(t *testing.T) {
			queue := build(t)
			withPair(t, func(t *testing.T, p *pair) {
				p.check(t, "restart", func(d database) {
					if d.server == p.txdb {
						queue.test(d, syscall.SIGKILL)
					} else {
						queue.test(d, syscall.SIGQUIT) // this ends its children too
					}
				})
			})
		})
	}
}

// jobLog counts how often each job is done, apart from the database. Half way, it holds the workers until resume is closed.
type jobLog struct {
	resume chan struct{}

	mu         sync.Mutex
	attempts   map[string]int
	done, held int
}

func (l *jobLog) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	fails, holds := l.record(r.URL.Path[1:])
	if fails {
		w.WriteHeader(http.StatusInternalServerError)
	}
	if holds {
		select {
		case <-l.resume:
		case <-r.Context().Done():
		}
	}
}

func (l *jobLog) record(job string) (fails, holds bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.attempts[job]++
	switch {
	case job == failingJob && l.attempts[job] == 1:
		return true, false
	case l.done < queuedJobs/2:
		l.done++
		return false, false
	}
	l.held++
	return false, true
}

func (l *jobLog) holdsEveryWorker(context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.held < workerProcesses*workersEach {
		return fmt.Errorf("%d jobs are done, and %d workers are held", l.done, l.held)
	}
	return nil
}

func (l *jobLog) requireEachOnce(t *testing.T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range queuedJobs {
		job, want := strconv.Itoa(i), 1
		if job == failingJob {
			want = 2
		}
		if l.attempts[job] != want {
			t.Errorf("job %s was tried %d times, not %d", job, l.attempts[job], want)
		}
	}
}

// refusedSQL matches the errors that a queue's upkeep would only log.
var refusedSQL = regexp.MustCompile(`(SQLSTATE |code: ')(0A|22|42|XX)\w{3}`)

// test crashes the server while every worker is inside a job. A claim or a completion that was under way then would
// make any of these queues wait for minutes or hours, on any server.
func (q jobQueue) test(d database, crash syscall.Signal) {
	command := func(args ...string) *exec.Cmd {
		return d.command(q.dir, q.program[0], append(q.program[1:], args...)...)
	}
	awaitUnfinished := func(want int) {
		d.Helper()
		d.await(func(ctx context.Context) error {
			var count int
			err := harness.QueryRow(ctx, d.server.URL(d.name), q.unfinished, &count)
			if err == nil && count != want {
				err = fmt.Errorf("%d jobs are unfinished, not %d", count, want)
			}
			return err
		})
	}
	d.output(command("enqueue", strconv.Itoa(queuedJobs)))
	awaitUnfinished(queuedJobs)

	log := &jobLog{resume: make(chan struct{}), attempts: map[string]int{}}
	web := httptest.NewServer(log)
	d.Cleanup(web.Close)
	var outputs []func() string
	for range workerProcesses {
		outputs = append(outputs, d.background(command("work", strconv.Itoa(workersEach), web.URL)))
	}
	d.await(log.holdsEveryWorker)
	awaitUnfinished(queuedJobs / 2)
	if err := d.server.Restart(d.Context(), crash); err != nil {
		d.Fatal(err)
	}
	awaitUnfinished(queuedJobs / 2)
	close(log.resume)
	awaitUnfinished(0)
	log.requireEachOnce(d.T)
	for _, output := range outputs {
		if refused := refusedSQL.FindString(output()); refused != "" {
			d.Errorf("a worker logged %s", refused)
		}
	}
}
