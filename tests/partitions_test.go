package tests

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/txdb/txdb"
)

const twoPartitions = `
	a: CREATE TABLE p (k int PRIMARY KEY, v int) PARTITION BY RANGE (k)
	a: CREATE TABLE low PARTITION OF p FOR VALUES FROM (0) TO (10)
	a: CREATE TABLE high (v int, k int NOT NULL); ALTER TABLE p ATTACH PARTITION high FOR VALUES FROM (10) TO (20)
	a: INSERT INTO p VALUES (1, 0), (11, 0)`

// referencingT has low's row refer to row 1 of t, and high's to row 2.
const referencingT = `
	a: UPDATE p SET v = k / 10 + 1; ALTER TABLE p ADD FOREIGN KEY (v) REFERENCES t DEFERRABLE`

// detachingHigh cancels a concurrent detachment halfway.
const detachingHigh = `
	a: BEGIN; SELECT count(*) FROM p
	b: ALTER TABLE p DETACH PARTITION high CONCURRENTLY => waits
	a: SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event_type = 'Lock' => t
	b: => 57014
	a: COMMIT`

func TestPartitionsUnderConcurrency(t *testing.T) {
	playAll(t, txdb.Config{Shards: 3}, map[string]string{
		"a waiter rechecks the newer row in its partition's layout": twoPartitions + `
			a: BEGIN; UPDATE p SET v = v + 5
			b: UPDATE p SET v = v * 2 WHERE k = 11 RETURNING k, v => waits
			c: SELECT k, v > 0, tableoid::regclass FROM p WHERE k > 10 FOR SHARE => waits
			a: COMMIT
			b: => 11,10
			c: => 11,t,high`,
		"a waiter keeps a child's own columns as they now are": `
			a: CREATE TABLE child (extra int) INHERITS (t); INSERT INTO child VALUES (9, 0, 0)
			a: BEGIN; UPDATE child SET extra = 7
			b: UPDATE t SET v = v + 1 WHERE k = 9 => waits
			a: COMMIT
			b: => UPDATE 1
			b: SELECT * FROM child => 9,1,7`,
		"an update is not lost when its row moves": twoPartitions + `
			a: BEGIN; UPDATE p SET k = 12 WHERE k = 1
			b: UPDATE p SET v = 1 WHERE k < 10 => waits
			a: COMMIT
			b: => 40001`,
		"a write locks only the partitions that it reaches": twoPartitions + `
			a: BEGIN; LOCK TABLE high
			b: INSERT INTO p VALUES (2, 0) => INSERT 0 1
			b: INSERT INTO p VALUES (12, 0) => waits
			a: CREATE UNIQUE INDEX ON high (v); COMMIT
			b: => 23505`,
		"a row is not left in the default partition by a racing attach": twoPartitions + `
			a: CREATE TABLE rest PARTITION OF p DEFAULT; CREATE TABLE top (LIKE p)
			a: BEGIN; ALTER TABLE p ATTACH PARTITION top FOR VALUES FROM (20) TO (30)
			b: INSERT INTO p VALUES (25, 0) => waits
			a: COMMIT
			b: => 23514
			b: INSERT INTO p VALUES (25, 0) RETURNING tableoid::regclass => top`,
		"write skew across partitions is refused": twoPartitions + `
			a: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM p WHERE k >= 10
			b: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM p WHERE k < 10
			a: INSERT INTO p VALUES (2, 0)
			b: INSERT INTO p VALUES (12, 0)
			a: COMMIT
			b: COMMIT => 40001`,
		"write skew through a partition that is attached meanwhile is refused": twoPartitions + `
			c: CREATE TABLE top (LIKE p)
			a: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM p WHERE k >= 20
			c: ALTER TABLE p ATTACH PARTITION top FOR VALUES FROM (20) TO (30)
			b: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT v FROM t WHERE k = 1; INSERT INTO p VALUES (25, 0)
			a: UPDATE t SET v = 0 WHERE k = 1; COMMIT
			b: COMMIT => 40001`,
		"a concurrent detach hides the partition from newer snapshots, and holds up nobody": twoPartitions + `
			a: BEGIN ISOLATION LEVEL SNAPSHOT; SELECT count(*) FROM p => 2
			b: ALTER TABLE p DETACH PARTITION high CONCURRENTLY => waits
			c: SELECT k FROM p => 1
			c: INSERT INTO p VALUES (12, 0) => 23514
			a: SELECT count(*) FROM p => 2
			a: COMMIT
			b: => ALTER TABLE
			b: INSERT INTO high VALUES (0, 99) => INSERT 0 1`,
		"a cancelled detach is finalized later": twoPartitions + detachingHigh + `
			b: SELECT inhdetachpending FROM pg_inherits WHERE inhrelid = 'high'::regclass => t
			b: ALTER TABLE p DETACH PARTITION high CONCURRENTLY => 55000
			b: ALTER TABLE p DETACH PARTITION high FINALIZE
			b: SELECT relispartition FROM pg_class WHERE relname = 'high' => f`,
		"a detached partition keeps what it references": twoPartitions + referencingT + `
			a: BEGIN; ALTER TABLE p DETACH PARTITION high
			b: DELETE FROM t WHERE k = 2 => waits
			a: COMMIT
			b: => 23503`,
		"a detach cannot overtake a deferred check": twoPartitions + referencingT + `
			b: BEGIN; SET CONSTRAINTS ALL DEFERRED; DELETE FROM t WHERE k = 2
			a: ALTER TABLE p DETACH PARTITION high => waits
			b: COMMIT => 40P01
			a: => ALTER TABLE`,
		"a partition that is being detached keeps what it references": twoPartitions + referencingT + detachingHigh + `
			a: DELETE FROM t WHERE k = 2 => 23503
			a: TRUNCATE t, p => 0A000
			a: TRUNCATE t CASCADE; SELECT count(*) FROM high => 0`,
		"a truncation spares a partition that is being detached": twoPartitions + detachingHigh + `
			a: TRUNCATE p; SELECT k FROM high => 11`,
		"a partition that is being detached stays hidden when it changes": twoPartitions + detachingHigh + `
			a: BEGIN ISOLATION LEVEL SNAPSHOT; SELECT count(*) FROM p => 1
			b: COMMENT ON TABLE high IS 'leaving'
			a: SELECT count(*) FROM p => 1`,
		"a cached plan stops routing to a subpartition that is being detached": twoPartitions + `
			c: CREATE TABLE top (LIKE p) PARTITION BY RANGE (k); ALTER TABLE top ATTACH PARTITION p FOR VALUES FROM (0) TO (20)
			c: PREPARE add AS INSERT INTO top VALUES ($1, 0)
			c: BEGIN ISOLATION LEVEL SNAPSHOT; SELECT count(*) FROM t` + detachingHigh + `
			c: EXECUTE add (12); COMMIT
			c: EXECUTE add (13) => 23514`,
	})
}

// partitionedLayout spreads the rows over lists of ranges of hashes, with gaps that fall to default partitions.
const partitionedLayout = `
	CREATE TABLE flat (a int, b int, c int);
	CREATE TABLE parts (LIKE flat) PARTITION BY LIST (a);
	CREATE TABLE a0 PARTITION OF parts FOR VALUES IN (0, NULL, 5) PARTITION BY RANGE (b);
	CREATE TABLE a1 PARTITION OF parts FOR VALUES IN (1, 2) PARTITION BY RANGE (b, c);
	CREATE TABLE a2 PARTITION OF parts DEFAULT PARTITION BY HASH (c);
	CREATE TABLE a00 PARTITION OF a0 FOR VALUES FROM (MINVALUE) TO (2);
	CREATE TABLE a01 PARTITION OF a0 FOR VALUES FROM (2) TO (4);
	CREATE TABLE a02 PARTITION OF a0 DEFAULT;
	CREATE TABLE a10 PARTITION OF a1 FOR VALUES FROM (0, 3) TO (2, 1);
	CREATE TABLE a11 PARTITION OF a1 FOR VALUES FROM (2, 1) TO (4, MAXVALUE);
	CREATE TABLE a12 PARTITION OF a1 DEFAULT;
	CREATE TABLE a20 PARTITION OF a2 FOR VALUES WITH (MODULUS 2, REMAINDER 0);
	CREATE TABLE a21 PARTITION OF a2 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
	CREATE INDEX ON parts (b);
	INSERT INTO flat SELECT nullif(n / 49, 6), nullif(n / 7 % 7, 6), nullif(n % 7, 6) FROM generate_series(0, 342) n;
	INSERT INTO parts TABLE flat`

func randomKeyCondition(random *rand.Rand, depth int) string {
	column := string(rune('a' + random.IntN(3)))
	value := func() string {
		return fmt.Sprintf([]string{"%d", "%d", "%d::int8", "(SELECT %d)", "nullif(%d, 3)", "%d.5"}[random.IntN(6)], random.IntN(7))
	}
	switch choice := random.IntN(10); {
	case choice < 6 && depth > 0:
		operator := []string{"AND", "AND", "OR"}[choice%3]
		return fmt.Sprintf("(%s %s %s)", randomKeyCondition(random, depth-1), operator, randomKeyCondition(random, depth-1))
	case choice == 6:
		return column + " IS NULL"
	case choice == 7:
		return fmt.Sprintf("%s IN (%s, %s)", column, value(), value())
	}
	return column + " " + []string{"=", "=", "<", "<=", ">", ">=", "<>"}[random.IntN(7)] + " " + value()
}

func TestPartitionsChangeNoResult(t *testing.T) {
	c := connect(t, start(t, txdb.Config{Shards: 3}))
	c.do(partitionedLayout)
	random := rand.New(rand.NewPCG(3, 4))
	for i := range 400 {
		condition := randomKeyCondition(random, 2)
		sql := "SELECT * FROM %s WHERE " + condition + " ORDER BY a, b, c"
		switch i % 8 {
		case 0:
			sql = "UPDATE %s SET a = b, b = c, c = a WHERE " + condition
		case 1:
			sql = "SELECT b FROM %s WHERE a = 0 AND b < 4 AND " + condition + " ORDER BY b DESC LIMIT 9"
		}
		if got, want := c.try(fmt.Sprintf(sql, "parts")), c.try(fmt.Sprintf(sql, "flat")); got != want {
			t.Fatalf("%s gave\n%s\nand not\n%s", sql, got, want)
		}
	}
	equal(t, c.try("SELECT count(*) FROM (TABLE parts INTERSECT ALL TABLE flat) same"), "343")
}
