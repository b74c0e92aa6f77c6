package tests

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/txdb/txdb"
)

// rereads returns the sum of t before and after it waits for an advisory lock.
const rereads = `() RETURNS text LANGUAGE plpgsql AS $$ DECLARE first bigint := (SELECT sum(v) FROM t); ` +
	`BEGIN PERFORM pg_advisory_xact_lock(1); RETURN first || ' ' || (SELECT sum(v) FROM t); END $$`

var storedCodeScripts = map[string]string{
	"a volatile function takes a snapshot for each statement": `
		a: CREATE FUNCTION f` + rereads + ` VOLATILE
		a: BEGIN; SELECT pg_advisory_xact_lock(1); UPDATE t SET v = 0 WHERE k = 1
		b: SELECT f() => waits
		a: COMMIT
		b: => 60 50`,
	"a stable function reads at its caller's snapshot": `
		a: CREATE FUNCTION f` + rereads + ` STABLE
		a: BEGIN; SELECT pg_advisory_xact_lock(1); UPDATE t SET v = 0 WHERE k = 1
		b: SELECT f() => waits
		a: COMMIT
		b: => 60 60`,
	"a handler gives back the block's locks": `
		a: BEGIN; DO $$ BEGIN UPDATE t SET v = 0 WHERE k = 1; RAISE 'undo'; EXCEPTION WHEN raise_exception THEN END $$
		b: SELECT v FROM t WHERE k = 1 FOR UPDATE NOWAIT => 10`,
	"a handler catches the duplicate that it waited for": `
		a: BEGIN; INSERT INTO t VALUES (4, 1)
		b: DO $$ BEGIN INSERT INTO t VALUES (4, 2); EXCEPTION WHEN unique_violation THEN UPDATE t SET v = 3 WHERE k = 4; END $$ => waits
		a: COMMIT
		b: => DO
		b: SELECT v FROM t WHERE k = 4 => 3`,
	"reads in a function count for serializable": `
		a: CREATE FUNCTION total() RETURNS bigint LANGUAGE sql STABLE AS 'SELECT sum(v) FROM t'
		a: BEGIN ISOLATION LEVEL SERIALIZABLE; UPDATE t SET v = total() WHERE k = 1
		b: BEGIN ISOLATION LEVEL SERIALIZABLE; UPDATE t SET v = total() WHERE k = 2
		a: COMMIT
		b: COMMIT => 40001`,
	"a BEFORE trigger fires once, on the row that a wait ends with": `
		a: CREATE TABLE log (v int)
		a: CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO log VALUES (OLD.v); RETURN NEW; END'
		a: CREATE TRIGGER f BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION f()
		a: BEGIN; UPDATE t SET v = 11 WHERE k = 1
		b: UPDATE t SET v = v + 1 WHERE k = 1 RETURNING v => waits
		a: COMMIT
		b: => 12
		b: SELECT array_agg(v ORDER BY v) FROM log => {10,11}`,
	"a trigger that changes a key waits for those who refer to it": `
		a: CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.k := 9; RETURN NEW; END'
		a: CREATE TRIGGER f BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION f(); CREATE TABLE child (k int REFERENCES t)
		a: BEGIN; INSERT INTO child VALUES (1)
		b: UPDATE t SET v = 0 WHERE k = 1 => waits
		a: COMMIT
		b: => 23503`,
	"others call a new body once it is committed": `
		a: CREATE FUNCTION f() RETURNS int LANGUAGE sql AS 'SELECT 1'
		b: PREPARE p AS SELECT f()
		a: BEGIN; CREATE OR REPLACE FUNCTION f() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN 2; END'
		b: EXECUTE p => 1
		a: COMMIT
		b: EXECUTE p => 2`,
	"a function cannot be dropped from under a new view": `
		a: CREATE FUNCTION f() RETURNS int LANGUAGE sql AS 'SELECT 1'
		a: BEGIN; CREATE VIEW w AS SELECT f()
		b: DROP FUNCTION f => waits
		a: COMMIT
		b: => 2BP01`,
}

func TestStoredCodeUnderConcurrency(t *testing.T) {
	onShards(t, func(t *testing.T, shards int) { playAll(t, txdb.Config{Shards: shards}, storedCodeScripts) })
}

func TestTransfersInAFunctionKeepTheirSum(t *testing.T) {
	config := txdb.Config{Shards: 3, Dir: t.TempDir()}
	t.Run("transfers", func(t *testing.T) {
		url := start(t, config)
		connect(t, url).do(`
			CREATE TABLE account (id int PRIMARY KEY, balance int CHECK (balance >= 0));
			INSERT INTO account SELECT id, 10 FROM generate_series(0, 4) id;
			CREATE FUNCTION transfer(source int, target int, amount int) RETURNS bool LANGUAGE plpgsql AS $$
			BEGIN
				PERFORM FROM account WHERE id IN (source, target) ORDER BY id FOR UPDATE;
				UPDATE account SET balance = balance + amount WHERE id = target;
				UPDATE account SET balance = balance - amount WHERE id = source;
				RETURN true;
			EXCEPTION WHEN check_violation THEN
				RETURN false;
			END $$`)
		var clients sync.WaitGroup
		for seed := range uint64(4) {
			c, random := connect(t, url), rand.New(rand.NewPCG(seed, 0))
			clients.Go(func() {
				for range 100 {
					got := c.try(fmt.Sprintf("SELECT transfer(%d, %d, %d)", random.IntN(5), random.IntN(5), random.IntN(12)))
					if got != "t" && got != "f" {
						t.Errorf("seed %d: got %s", seed, got)
					}
				}
			})
		}
		clients.Wait()
	})
	requireSound(t, config.Dir)
	connect(t, start(t, config)).expect("SELECT transfer(0, 1, 51)", "f", "SELECT sum(balance) FROM account", "50")
}

func TestCopyFiresTriggers(t *testing.T) {
	c := connect(t, start(t, txdb.Config{Shards: 3}))
	c.do(`SET work_mem = '64kB'; CREATE TABLE t (n int); CREATE TABLE log (n int);
		CREATE FUNCTION even() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN CASE WHEN NEW.n % 2 = 0 THEN NEW END; END';
		CREATE FUNCTION log() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO log VALUES (NEW.n); RETURN NULL; END';
		CREATE TRIGGER even BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION even();
		CREATE TRIGGER log AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION log()`)
	c.load("t", strings.Repeat("1\n2\n", 5000))
	c.expect("SELECT sum(n) FROM t", "10000", "SELECT sum(n) FROM log", "10000")
}
