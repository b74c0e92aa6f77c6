package explore

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/txdb/txdb/internal/isolab/level"
	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/spec"
	"github.com/txdb/txdb/internal/isolab/sqltext"
	"github.com/txdb/txdb/internal/isolab/target"
)

var (
	randomSpecs = flag.Int("specs", 30, "random specs on which to compare the searches")
	firstSeed   = flag.Int("first", 0, "seed of the first of them")
	mostOrders  = flag.Int64("orders", 40, "most orders that the steps of one may have")
	dsn         = flag.String("dsn", "", "server to compare them on")
)

const randomSchema = `setup {
	CREATE TABLE t (k int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 1), (2, 2);
	CREATE TABLE u (k int PRIMARY KEY, n int); INSERT INTO u VALUES (1, 2), (2, 4);
	CREATE TABLE child (k int REFERENCES u %s, n int);
	CREATE TABLE still (n int); INSERT INTO still VALUES (7);
	CREATE TABLE log (id serial PRIMARY KEY, n int);
	CREATE VIEW both_sums AS SELECT (SELECT sum(n) FROM t) + (SELECT sum(n) FROM u) AS n;
	CREATE FUNCTION bump() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN UPDATE t SET n = n + 100 WHERE k = 2; RETURN NEW; END $$;
	%s
}
`

// In these, $T is a table, $K a key and $N a number.
var commonSteps = []string{
	"{ SELECT n FROM $T WHERE k = $K } into v", "{ SELECT sum(n) FROM $T } into v",
	"{ UPDATE $T SET n = coalesce(:v, 0) + $N WHERE k = $K }", "{ UPDATE $T SET n = (SELECT sum(n) FROM u) + $N WHERE k = $K }",
}

var randomSteps = []string{
	"{ SELECT n FROM both_sums } into v", "{ SELECT n FROM still }", "{ SELECT count(*) FROM child } into v",
	"{ SELECT n FROM $T WHERE k = $K FOR UPDATE } into v", "{ SELECT n FROM $T WHERE k = $K FOR SHARE }",
	"{ SELECT k FROM $T ORDER BY k LIMIT 1 FOR UPDATE SKIP LOCKED } into v", "{ SELECT n FROM $T WHERE k = $K FOR UPDATE NOWAIT }",
	"{ UPDATE $T SET n = n * 2 + $N WHERE k = $K }",
	"{ UPDATE $T SET n = $N WHERE n < 3 } into v", "if { :v > 2 } { UPDATE $T SET n = $N WHERE k = $K }",
	"{ UPDATE t SET n = (SELECT sum(n) FROM u) WHERE k = $K }", "{ DELETE FROM $T WHERE k = $K }",
	"{ INSERT INTO $T VALUES (3, $N) }", "{ INSERT INTO $T VALUES ($K + 1, $N) ON CONFLICT DO NOTHING }",
	"{ INSERT INTO $T VALUES ($K + 1, $N) ON CONFLICT (k) DO UPDATE SET n = excluded.n }", "{ INSERT INTO child VALUES ($K + 1, $N) }",
	"{ UPDATE $T SET k = 3 WHERE k = $K }", "{ INSERT INTO child VALUES ($K, $N) }", "{ SELECT count(*) FROM child WHERE k = $K } into v",
	"{ UPDATE $T SET n = $K WHERE n = 2 }", "{ SELECT k FROM $T WHERE n = $K } into v", "{ INSERT INTO $T VALUES ($K, 1) }",
	"{ DELETE FROM $T WHERE n = $K }", "{ SELECT n FROM $T WHERE k = 3 } into v",
	"{ INSERT INTO log (n) VALUES ($N) }", "{ INSERT INTO log (n) VALUES ($N) }", "{ SELECT n FROM log ORDER BY id LIMIT 1 } into v",
	"{ SELECT pg_try_advisory_xact_lock(1)::int } into v", "{ SELECT pg_advisory_xact_lock(1) }",
	"{ SAVEPOINT s; UPDATE $T SET n = $N WHERE k = $K }", "{ SAVEPOINT s; DELETE FROM $T WHERE k = $K; ROLLBACK TO s }",
}

func randomSpec(random *rand.Rand) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	text := fmt.Sprintf(randomSchema, pick("", "ON DELETE CASCADE", "DEFERRABLE INITIALLY DEFERRED"),
		pick("", "", "CREATE TRIGGER bump AFTER INSERT ON log FOR EACH ROW EXECUTE FUNCTION bump()"))
	choices := slices.Concat(randomSteps, slices.Repeat(commonSteps, []int{1, 4, 40}[random.IntN(3)]))
	lengths := [][]int{{2, 2}, {3, 3}, {4, 2}, {2, 1, 1}, {2, 2, 1}}[random.IntN(5)]
	for session, length := range lengths {
		var steps string
		inBlock := random.IntN(4) > 0
		if inBlock {
			steps = "setup { BEGIN }\n"
		} else {
			length = min(length, 2)
		}
		for i := range length {
			step := pick(choices...)
			for !inBlock && strings.Contains(step, "SAVEPOINT") {
				step = pick(choices...)
			}
			step = strings.NewReplacer("$T", pick("t", "u", "u"), "$K", pick("1", "2"), "$N", fmt.Sprint(10*session+i)).Replace(step)
			steps += fmt.Sprintf("step s%d_%d %s\n", session, i, step)
		}
		if inBlock {
			steps += fmt.Sprintf("step s%d_end { %s }\n", session, pick("COMMIT", "COMMIT", "COMMIT", "COMMIT", "ROLLBACK"))
		}
		if !strings.Contains(steps, "into v") {
			steps = strings.ReplaceAll(steps, ":v", "3")
		}
		text += fmt.Sprintf("session s%d\n%s", session, steps)
	}
	return text
}

func smallSpec(t *testing.T, random *rand.Rand) (*spec.Spec, string) {
	for {
		text := randomSpec(random)
		s, err := spec.Parse("random.spec", []byte(text), sqltext.Postgres)
		if err != nil {
			t.Fatal(err, text)
		}
		if s = s.WithCommitSteps(); s.Interleavings().Int64() <= *mostOrders {
			return s, text
		}
	}
}

// result has all that a verdict can depend on: what the transactions that count saw, and the tables without their ids.
func result(e *Example) string {
	var lines []string
	for _, t := range e.Trace.Transactions {
		for _, part := range t.Parts {
			for _, answer := range part.Answers() {
				if t.Counts() && !t.SessionOnly() {
					lines = append(lines, part.Name+" "+play.Summary(answer))
				}
			}
		}
	}
	for _, table := range e.Trace.Tables {
		for _, row := range table.Rows {
			if table.Name == "log" {
				row = row[1:]
			}
			lines = append(lines, table.Name+" "+row.String())
		}
	}
	slices.Sort(lines)
	return fmt.Sprint("unsafe=", e.Unsafe, " ", strings.Join(lines, "; "))
}

// results runs a search, and returns a permutation for each result.
func results(ctx context.Context, e *explorer, source schedules) (found map[string]string, err error) {
	found = map[string]string{}
	for source.more() {
		example, err := e.next(ctx, source)
		if err != nil {
			return nil, err
		}
		if example != nil {
			found[result(example)] = example.Trace.Permutation.String()
		}
	}
	return found, nil
}

// The reduced search must not only give the same verdict as the full one, but reach every result.
func TestReductionMissesNothing(t *testing.T) {
	server, err := target.Open(t.Context(), target.Config{DSN: *dsn, Shards: 1, Dialect: sqltext.Postgres, Timeout: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	fullRuns, reducedRuns, unsafe := 0, 0, 0
	for seed := *firstSeed; seed < *firstSeed+*randomSpecs; seed++ {
		s, text := smallSpec(t, rand.New(rand.NewPCG(uint64(seed), 0)))
		levels := append(slices.Clone(server.Levels), level.ReadCommitted, level.Serializable)
		err = server.WithSandbox(t.Context(), levels[seed%len(levels)], func(box *target.Sandbox) error {
			e, err := newExplorer(t.Context(), box, s, Options{})
			if err != nil {
				return err
			}
			defer e.player.Close(t.Context())
			e.judge.model.CountAllAborts()
			want, err := results(t.Context(), e, &everySchedule{})
			if err != nil {
				return err
			}
			runs := e.Interleavings
			got, err := results(t.Context(), e, &distinctSchedules{search: e.judge.model.NewSearch(nil), missed: &e.Missed})
			fullRuns += runs
			reducedRuns += e.Interleavings - runs
			unsafe += min(1, e.Unsafe)
			maps.DeleteFunc(want, func(result, _ string) bool { return got[result] != "" })
			if len(want) > 0 || e.Missed > 0 {
				t.Errorf("seed %d at %s: %d schedules were not followed, and these results are missed:\n%q\n%s", seed, box.Level,
					e.Missed, want, text)
			}
			return err
		})
		if err != nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, text)
		}
	}
	t.Logf("%d of %d specs are unsafe; %d runs in place of %d", unsafe, *randomSpecs, reducedRuns, fullRuns)
	if unsafe == 0 || unsafe == *randomSpecs || reducedRuns*2 > fullRuns {
		t.Error("the specs do not test the reduction")
	}
}
