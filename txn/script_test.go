package txn

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/txdb/txdb/sql/pgerr"
)

// The scripts in testdata show who blocks and who aborts. testdata/README.md describes them.

var rewrite = flag.Bool("rewrite", false, "replace the transcripts of the scripts in testdata by what happens now")

// transcriptSeparator ends the part of a script that people write.
const transcriptSeparator = "----\n"

// scriptLevels names the isolation levels in scripts, from the weakest to the strongest.
var scriptLevels = []struct {
	name  string
	level Level
}{
	{"read-uncommitted", DirtyRead},
	{"read-committed", ReadCommitted},
	{"cursor-stability", CursorStability},
	{"snapshot", Snapshot},
	{"repeatable-read-2pl", LockingRepeatableRead},
	{"repeatable-read", RepeatableRead},
	{"serializable", Serializable},
	{"serializable-2pl", Serializable},
}

type script struct {
	rows      []int    // keys and values, in turn
	steps     []string // "session: command", or a command of the runner
	anomaly   []string // results that together show the anomaly
	allowedAt []string // the levels at which they all appear
	details   bool     // errors come with their detail
	noSpill   bool
}

func parseScript(t *testing.T, text string) (s script) {
	if !strings.HasPrefix(text, "# ") {
		t.Fatal("a script must open by saying what it proves")
	}
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		directive, argument, _ := strings.Cut(line, " ")
		switch directive {
		case "":
		case "rows":
			for _, field := range strings.Fields(strings.ReplaceAll(argument, "=", " ")) {
				s.rows = append(s.rows, atoi(field))
			}
		case "anomaly":
			s.anomaly = append(s.anomaly, argument)
		case "allowed-at":
			s.allowedAt = strings.Fields(argument)
		case "details":
			s.details = true
		case "no-spill":
			s.noSpill = true
		default:
			s.steps = append(s.steps, line)
		}
	}
	return s
}

func TestScripts(t *testing.T) {
	paths, err := filepath.Glob("testdata/*/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no scripts: %v", err)
	}
	for _, path := range paths {
		name := strings.TrimSuffix(strings.TrimPrefix(path, "testdata/"), ".txt")
		t.Run(name, func(t *testing.T) { checkScript(t, path) })
	}
}

func checkScript(t *testing.T, path string) {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	source, want, _ := strings.Cut(string(text), transcriptSeparator)
	s := parseScript(t, source)
	var got string
	if len(s.anomaly) > 0 {
		got = s.runAtEveryLevel(t)
	} else {
		got = s.runOnEveryLayout(t, "read-committed").transcript.String()
	}
	if *rewrite {
		if err := os.WriteFile(path, []byte(source+transcriptSeparator+got), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

// runAtEveryLevel checks that the anomaly happens at exactly the levels that allow it.
// Levels that have the same transcript share one copy of it.
func (s script) runAtEveryLevel(t *testing.T) string {
	var sections []string
	levelsOf := map[string][]string{}
	for _, level := range scriptLevels {
		run := s.runOnEveryLayout(t, level.name)
		isMissing := func(result string) bool { return !slices.Contains(run.results, result) }
		happened := !slices.ContainsFunc(s.anomaly, isMissing)
		if allowed := slices.Contains(s.allowedAt, level.name); happened != allowed {
			t.Errorf("at %s, the anomaly happened: %t, but is allowed: %t", level.name, happened, allowed)
		}
		if run.aborts > 1 {
			t.Errorf("at %s, %d transactions failed where one would do", level.name, run.aborts)
		}
		verdict := "prevented"
		if happened {
			verdict = "ANOMALY"
		}
		section := verdict + "\n" + run.transcript.String()
		if levelsOf[section] == nil {
			sections = append(sections, section)
		}
		levelsOf[section] = append(levelsOf[section], level.name)
	}
	for i, section := range sections {
		sections[i] = "== " + strings.Join(levelsOf[section], ", ") + ": " + section
	}
	return strings.Join(sections, "\n")
}

// runOnEveryLayout checks that neither the number of shards nor spilling changes the transcript.
func (s script) runOnEveryLayout(t *testing.T, level string) *scriptRun {
	layouts := []Config{{Shards: 3}}
	if !s.noSpill {
		layouts = append(layouts, Config{Shards: 3, SpillBytes: 1}) // every write goes to the store at once
	}
	first := s.run(t, level, Config{Shards: 1})
	for _, cfg := range layouts {
		got, want := s.run(t, level, cfg).transcript.String(), first.transcript.String()
		if got != want {
			t.Errorf("at %s, on %d shards with SpillBytes %d:\n%s\nbut on one shard:\n%s", level, cfg.Shards, cfg.SpillBytes, got, want)
		}
	}
	return first
}

// scriptRun is one run of a script. It starts one command at a time, and goes on once
// every session is idle or waits for another.
type scriptRun struct {
	*env
	script
	level    string
	sessions []*scriptSession // in order of first use
	// waitEvents counts the starts and ends of all sessions' waits.
	waitEvents atomic.Int64

	transcript strings.Builder
	results    []string // each finished step with its result
	aborts     int
}

func (s script) run(t *testing.T, level string, cfg Config) *scriptRun {
	cfg.FS = vfs.NewCrashableMem()
	cfg.LockingSerializable = level == "serializable-2pl"
	r := &scriptRun{env: open(t, cfg), script: s, level: level}
	r.load(s.rows...)
	for _, step := range s.steps {
		name, command, isSession := strings.Cut(step, ": ")
		if !isSession {
			r.record("", step, r.runnerCommand(step))
			continue
		}
		session := r.session(name)
		session.queue = append(session.queue, command)
		r.runQueuedCommands()
	}
	for _, session := range r.sessions {
		if session.command != "" {
			t.Errorf("at %s, %s still waits at the end:\n%s", level, session.name, &r.transcript)
			session.client.Interrupt(errors.New("the script has ended"))
			<-session.done
		}
	}
	if len(s.rows) > 0 {
		r.record("", "table", cmp.Or(r.begin(Snapshot).list(), "empty"))
	}
	r.close()
	return r
}

func (r *scriptRun) session(name string) *scriptSession {
	for _, s := range r.sessions {
		if s.name == name {
			return s
		}
	}
	s := &scriptSession{conn: r.connect(), name: name, level: r.level, savepoints: map[string]Savepoint{}, done: make(chan stepResult, 1)}
	s.client.OnWait(func(waiting bool) {
		r.waitEvents.Add(1)
		s.waiting.Store(waiting)
	})
	r.sessions = append(r.sessions, s)
	return s
}

// runQueuedCommands starts commands until every session has none left or is blocked.
func (r *scriptRun) runQueuedCommands() {
	for {
		next := slices.IndexFunc(r.sessions, func(s *scriptSession) bool { return s.command == "" && len(s.queue) > 0 })
		if next < 0 {
			return
		}
		started := r.sessions[next]
		started.startNext()
		r.until(r.isQuiescent)
		r.report(started, "")
		for _, other := range r.sessions {
			if other != started {
				r.report(other, "  ")
			}
		}
	}
}

// isQuiescent reports whether every running command has finished or is blocked. A session
// that starts or ends a wait during the check may have unblocked one that was checked before it.
func (r *scriptRun) isQuiescent() bool {
	eventsBefore, finishedBefore := r.waitEvents.Load(), r.countFinished()
	for _, s := range r.sessions {
		running := s.command != "" && len(s.done) == 0
		blocked := s.waiting.Load() && len(r.BlockedBy(s.pid)) > 0
		if running && !blocked {
			return false
		}
	}
	return r.waitEvents.Load() == eventsBefore && r.countFinished() == finishedBefore
}

func (r *scriptRun) countFinished() (count int) {
	for _, s := range r.sessions {
		count += len(s.done)
	}
	return count
}

// report adds what is new about a session's command to the transcript.
func (r *scriptRun) report(s *scriptSession, indent string) {
	if s.command == "" {
		return
	}
	step := s.name + ": " + s.command
	if len(s.done) == 0 {
		blockers := r.describeBlockers(s.pid)
		if blockers != s.blockers {
			fmt.Fprintf(&r.transcript, "%s%s => waits for %s\n", indent, step, blockers)
			s.blockers = blockers
		}
		return
	}
	result := <-s.done
	s.command = ""
	s.blockers = ""
	if result.aborted {
		r.aborts++
	}
	r.record(indent, step, r.describeResult(result))
}

func (r *scriptRun) record(indent, step, result string) {
	line := step + " => " + result
	r.results = append(r.results, line)
	r.transcript.WriteString(indent + line + "\n")
}

func (r *scriptRun) describeResult(result stepResult) string {
	switch {
	case result.err == nil:
		return cmp.Or(result.text, "ok")
	case errors.Is(result.err, ErrNotAvailable):
		return "not available"
	}
	e := pgerr.From(result.err)
	text := fmt.Sprintf("ERROR %s %s", e.Code, e.Message)
	if r.details {
		for line := range strings.SplitSeq(e.Detail, "\n") {
			text += "\n    " + r.nameProcesses(line)
		}
	}
	return text
}

// nameProcesses replaces "process 2" by the name of that session.
func (r *scriptRun) nameProcesses(text string) string {
	return regexp.MustCompile(`[Pp]rocess \d+`).ReplaceAllStringFunc(text, func(match string) string {
		return r.nameOf(int32(atoi(strings.Fields(match)[1])))
	})
}

func (r *scriptRun) nameOf(pid int32) string {
	for _, s := range r.sessions {
		if s.pid == pid {
			return s.name
		}
	}
	return "a prepared transaction"
}

func (r *scriptRun) describeBlockers(pid int32) string {
	var names []string
	for _, blocker := range r.BlockedBy(pid) {
		names = append(names, r.nameOf(blocker))
	}
	return strings.Join(names, ", ")
}

// runnerCommand runs a step that belongs to no session.
func (r *scriptRun) runnerCommand(command string) string {
	var items []string
	switch command {
	case "crash":
		r.sessions = nil
		r.crash()
		return "ok"
	case "waits":
		for _, w := range r.Waits() {
			items = append(items, r.nameOf(w.Lock.PID)+" for "+r.nameOf(w.Blocker))
		}
	case "prepared":
		for _, p := range r.Prepared() {
			items = append(items, p.GID)
		}
	default:
		r.Fatalf("unknown step %q", command)
	}
	return cmp.Or(strings.Join(items, ", "), "none")
}
