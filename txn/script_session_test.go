package txn

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/txdb/txdb/sql/pgerr"
)

// scriptSession is one connection of a script. Each command runs on a goroutine of its own.
type scriptSession struct {
	*conn
	name  string
	level string // of a transaction that starts without "begin"

	// These belong to the runner.
	queue    []string // commands that have not started
	command  string   // the one that is running, if any
	blockers string   // whom the transcript last showed it waiting for

	waiting atomic.Bool
	done    chan stepResult

	// These belong to the running command.
	failed     bool // the transaction was aborted, and the script has not ended it yet
	savepoints map[string]Savepoint
}

type stepResult struct {
	text    string
	err     error
	aborted bool
}

func (s *scriptSession) startNext() {
	s.command = s.queue[0]
	s.queue = s.queue[1:]
	words := strings.Fields(s.command)
	go func() { s.done <- s.step(words[0], words[1:]) }()
}

// step runs a command. After a serialization failure or a deadlock it rolls back, as a
// client would, and skips the rest of the transaction.
func (s *scriptSession) step(verb string, args []string) stepResult {
	endsTxn := verb == "commit" || verb == "rollback" || verb == "prepare"
	if s.failed {
		s.failed = !endsTxn
		return stepResult{text: "skipped"}
	}
	text, err := s.execute(verb, args)
	aborted := pgerr.Is(err, pgerr.SerializationFailure) || pgerr.Is(err, pgerr.DeadlockDetected)
	if aborted {
		s.Rollback()
		s.failed = !endsTxn
	}
	return stepResult{text: text, err: err, aborted: aborted}
}

func (s *scriptSession) execute(verb string, args []string) (string, error) {
	switch verb {
	case "begin":
		readOnly, deferrable := slices.Contains(args, "read-only"), slices.Contains(args, "deferrable")
		s.begin(Options{Level: levelNamed(args[0]), ReadOnly: readOnly, Deferrable: deferrable})
		return "", nil
	case "commit-prepared", "rollback-prepared":
		return "", s.env.FinishPrepared(args[0], verb == "commit-prepared")
	}
	if s.Txn == nil || !s.active {
		s.begin(Options{Level: levelNamed(s.level)})
	}
	switch verb {
	case "get":
		return s.getText(atoi(args[0]))
	case "scan":
		return s.scanText()
	case "insert":
		return "", s.insert(atoi(args[0]), atoi(args[1]))
	case "set":
		return "", s.set(atoi(args[0]), atoi(args[1]))
	case "add":
		return "", s.add(atoi(args[0]), atoi(args[1]))
	case "move":
		return "", s.move(atoi(args[0]), atoi(args[1]))
	case "delete":
		return "", s.delete(atoi(args[0]))
	case "lock-row":
		outcome, err := s.lock(atoi(args[0]), rowModeNamed(args[1]), waitPolicyIn(args))
		return outcomeTexts[outcome], err
	case "lock-table":
		return "", s.LockTable(uint32(atoi(args[0])), tableModeNamed(args[1]), waitPolicyIn(args))
	case "lock-advisory":
		lock := s.LockAdvisory
		if slices.Contains(args, "session") {
			lock = s.client.LockAdvisory
		}
		return "", lock(AdvisoryKey{Key: int64(atoi(args[0]))}, slices.Contains(args, "shared"), waitPolicyIn(args))
	case "savepoint":
		s.savepoints[args[0]] = s.Savepoint()
		return "", nil
	case "rollback-to":
		s.RollbackTo(s.savepoints[args[0]])
		return "", nil
	case "prepare":
		return "", s.Prepare(args[0], nil)
	case "commit":
		return "", s.Commit()
	case "rollback":
		s.Rollback()
		return "", nil
	}
	panic("unknown command " + verb)
}

func (s *scriptSession) getText(key int) (string, error) {
	value, err := s.read(key)
	if value == absent {
		return "no row", err
	}
	return strconv.Itoa(value), err
}

func (s *scriptSession) scanText() (string, error) {
	var pairs []string
	err := s.scan(accounts.all(), func(key, value int) { pairs = append(pairs, fmt.Sprintf("%d=%d", key, value)) })
	return cmp.Or(strings.Join(pairs, " "), "no rows"), err
}

var outcomeTexts = map[Outcome]string{
	Unchanged:     "locked",
	Changed:       "locked a newer version",
	Deleted:       "no row",
	Skipped:       "passed over",
	SelfModified:  "written by this statement",
	ModifiedLater: "written by a later statement",
}

func atoi(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		panic(err)
	}
	return n
}

func levelNamed(name string) Level {
	for _, l := range scriptLevels {
		if l.name == name {
			return l.level
		}
	}
	panic("unknown level " + name)
}

func rowModeNamed(name string) RowMode {
	return RowMode(modeNamed(rowModeNames[:], name))
}

func tableModeNamed(name string) TableMode {
	return TableMode(modeNamed(tableModeNames[:], name))
}

// modeNamed finds a mode by its name in pg_locks, less the "Lock" at the end.
func modeNamed(names []string, name string) int {
	mode := slices.Index(names, name+"Lock")
	if mode < 0 {
		panic("unknown lock mode " + name)
	}
	return mode
}

func waitPolicyIn(args []string) WaitPolicy {
	switch {
	case slices.Contains(args, "nowait"):
		return NoWait
	case slices.Contains(args, "skip-locked"):
		return SkipLocked
	}
	return Wait
}
