package tests

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/txdb/txdb"
)

// How a level deals with an anomaly.
const (
	allowed  = "allowed"
	unseen   = "unseen" // nobody waits or fails, and it does not happen
	waits    = "waits"
	conflict = "40001"
	deadlock = "40P01"
)

var levels = [...]struct{ name, method string }{
	{"READ UNCOMMITTED", "ssi"}, // with dirty reads
	{"READ COMMITTED", "ssi"},
	{"REPEATABLE READ", "locking"},
	{"SNAPSHOT", "ssi"},
	{"REPEATABLE READ", "ssi"},
	{"SERIALIZABLE", "ssi"},
	{"SERIALIZABLE", "locking"},
}

// Rows x and y start at 10 and 20, on different shards if there are several.
// The anomaly has happened if nothing fails and the reads return witness.
var anomalies = []struct {
	name, steps, witness string
	want                 [len(levels)]string
}{
	{"dirty write", "a: x=11; b: x=12; b: y=22; a: y=21; a: COMMIT; b: COMMIT; c: x; c: y", "12 21",
		[...]string{waits, waits, waits, conflict, conflict, conflict, waits}},
	{"dirty read", "a: x=11; b: x; a: ROLLBACK; b: COMMIT", "11",
		[...]string{allowed, unseen, waits, unseen, unseen, unseen, waits}},
	{"circular information flow", "a: x=11; b: y=22; a: y; b: x; a: COMMIT; b: COMMIT", "22 11",
		[...]string{allowed, unseen, deadlock, unseen, conflict, conflict, deadlock}},
	{"observed transaction vanishes", "a: x=11; a: y=21; a: COMMIT; b: x=12; c: x; c: y; b: y=22; b: COMMIT; c: COMMIT", "12 21",
		[...]string{allowed, unseen, waits, unseen, unseen, unseen, waits}},
	{"fuzzy read", "a: x; b: x=11; b: COMMIT; a: x; a: COMMIT", "10 11",
		[...]string{allowed, allowed, waits, unseen, unseen, unseen, waits}},
	{"lost update", "a: x; b: x; a: x=11; b: x=11; a: COMMIT; b: COMMIT", "10 10",
		[...]string{allowed, allowed, deadlock, conflict, conflict, conflict, deadlock}},
	{"read skew", "a: x; b: x=5; b: y=25; b: COMMIT; a: y; a: COMMIT", "10 25",
		[...]string{allowed, allowed, waits, unseen, unseen, unseen, waits}},
	{"write skew", "a: y; b: x; a: x=0; b: y=0; a: COMMIT; b: COMMIT", "20 10",
		[...]string{allowed, allowed, deadlock, allowed, conflict, conflict, deadlock}},
	{"phantom",
		"a: SELECT count(*) FROM t WHERE v > 25; b: INSERT INTO t VALUES (-1, 30); b: COMMIT; " +
			"a: SELECT count(*) FROM t WHERE v > 25; a: COMMIT",
		"0 1",
		[...]string{allowed, allowed, allowed, unseen, unseen, unseen, waits}},
	{"write skew on a predicate", "a: SELECT count(*) FROM t WHERE v > 25; b: SELECT count(*) FROM t WHERE v > 25; " +
		"a: INSERT INTO t VALUES (-1, 30); b: INSERT INTO t VALUES (-2, 30); a: COMMIT; b: COMMIT", "0 0",
		[...]string{allowed, allowed, allowed, allowed, allowed, conflict, deadlock}},
	{"read-only anomaly", "a: y; b: y=25; b: COMMIT; c: y; c: x; c: COMMIT; a: x=0; a: COMMIT", "20 25 10",
		[...]string{allowed, allowed, waits, allowed, conflict, conflict, waits}},
}

func TestAnomalies(t *testing.T) {
	onShards(t, func(t *testing.T, shards int) {
		for i, level := range levels {
			t.Run(level.name+"/"+level.method, func(t *testing.T) {
				settings := map[string]string{
					"txdb.read_uncommitted": "dirty", "txdb.repeatable_read": level.method, "txdb.serializable": level.method,
				}
				url := start(t, txdb.Config{Shards: shards, Settings: settings})
				monitor := connect(t, url)
				monitor.do("CREATE TABLE t (k int PRIMARY KEY, v int)")
				y := "2"
				if shards > 1 {
					y = monitor.try("SELECT min(k) FROM generate_series(2, 99) k WHERE txdb_shard_of('t', k) <> txdb_shard_of('t', 1)")
				}
				for _, anomaly := range anomalies {
					t.Run(anomaly.name, func(t *testing.T) {
						monitor.do("DELETE FROM t; INSERT INTO t VALUES (1, 10), (" + y + ", 20)")
						steps := expandSteps(anomaly.steps, map[string]string{"x": "1", "y": y})
						equal(t, interleave(t, url, monitor, level.name, steps, anomaly.witness), anomaly.want[i])
					})
				}
			})
		}
	})
}

type step struct {
	actor       int
	sql, result string
}

// expandSteps turns "x" into a read of that row and "x=1" into a write.
func expandSteps(text string, keys map[string]string) (steps []*step) {
	for each := range strings.SplitSeq(text, "; ") {
		name, sql, _ := strings.Cut(each, ": ")
		if row, value, writes := strings.Cut(sql, "="); writes && keys[row] != "" {
			sql = "UPDATE t SET v = " + value + " WHERE k = " + keys[row]
		} else if keys[row] != "" {
			sql = "SELECT v FROM t WHERE k = " + keys[row]
		}
		steps = append(steps, &step{actor: int(name[0] - 'a'), sql: sql})
	}
	return steps
}

// actor is a transaction whose steps queue up while it is blocked.
type actor struct {
	*client
	queue   []*step
	running chan string
}

// advance reports whether the actor has nothing left that it can do now.
func (a *actor) advance(monitor *client) (settled bool) {
	switch {
	case len(a.queue) == 0:
		return true
	case a.running == nil:
		a.running = a.send(a.queue[0].sql)
	case len(a.running) > 0:
		a.queue[0].result = <-a.running
		a.queue = a.queue[1:]
		a.running = nil
	default:
		return monitor.seesBlocked(a.client)
	}
	return false
}

var sqlState = regexp.MustCompile(`^(\d\w{4}|XX000|error.*)$`)

// interleave offers the steps in order and says what became of the anomaly.
func interleave(t *testing.T, url string, monitor *client, level string, steps []*step, witness string) string {
	actors := make([]*actor, 3)
	for i := range actors {
		actors[i] = &actor{client: connect(t, url)}
		actors[i].do("BEGIN ISOLATION LEVEL " + level)
		defer actors[i].do("ROLLBACK")
	}
	verdict := unseen
	for i, s := range steps {
		actors[s.actor].queue = append(actors[s.actor].queue, s)
		eventually(t, "every connection is idle or blocked", func() bool {
			return !slices.ContainsFunc(actors, func(a *actor) bool { return !a.advance(monitor) || i == len(steps)-1 && len(a.queue) > 0 })
		})
		if s.result == "" {
			verdict = waits
		}
	}
	var reads, failures []string
	for _, s := range steps {
		if sqlState.MatchString(s.result) && s.result != "25P02" {
			failures = append(failures, s.result)
		} else if strings.HasPrefix(s.sql, "SELECT") {
			reads = append(reads, s.result)
		}
	}
	switch {
	case failures != nil:
		return strings.Join(failures, " ") // exactly one transaction may be the victim
	case strings.Join(reads, " ") == witness:
		return allowed
	}
	return verdict
}
