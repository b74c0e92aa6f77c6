package tests

import (
	"testing"

	"github.com/txdb/txdb"
)

var foreignKeyScripts = map[string]string{
	"an undone insert waits for no parent": `
		a: CREATE TABLE child (k int REFERENCES t DEFERRABLE INITIALLY DEFERRED)
		a: BEGIN; SET lock_timeout = '5s'; SAVEPOINT s; INSERT INTO child VALUES (1); ROLLBACK TO s
		b: BEGIN; SELECT FROM t WHERE k = 1 FOR UPDATE
		a: COMMIT`,
	"an undone delete waits for no parent": `
		a: CREATE TABLE child (k int REFERENCES t DEFERRABLE INITIALLY DEFERRED)
		a: BEGIN; SET lock_timeout = '5s'; SAVEPOINT s; DELETE FROM t WHERE k = 1; ROLLBACK TO s
		b: BEGIN; SELECT FROM t WHERE k = 1 FOR UPDATE
		a: COMMIT`,
	"an undone insert conflicts with nothing": `
		a: CREATE TABLE child (k int REFERENCES t DEFERRABLE INITIALLY DEFERRED)
		a: BEGIN ISOLATION LEVEL SERIALIZABLE; SAVEPOINT s; INSERT INTO child VALUES (1); ROLLBACK TO s
		b: DELETE FROM t WHERE k = 1
		a: COMMIT`,
	"an undone insert is not blamed for an old orphan": `
		a: CREATE TABLE child (k int); INSERT INTO child VALUES (9)
		a: ALTER TABLE child ADD FOREIGN KEY (k) REFERENCES t DEFERRABLE INITIALLY DEFERRED NOT VALID
		a: BEGIN; SAVEPOINT s; INSERT INTO child VALUES (9); SAVEPOINT r; INSERT INTO child VALUES (9); ROLLBACK TO r
		a: INSERT INTO child VALUES (9); ROLLBACK TO s; INSERT INTO child VALUES (1); SET CONSTRAINTS ALL IMMEDIATE; COMMIT`,
	"checks before, between and after undone ones still run": `
		a: CREATE TABLE child (k int REFERENCES t DEFERRABLE INITIALLY DEFERRED)
		a: BEGIN; INSERT INTO child VALUES (9); SAVEPOINT s; INSERT INTO child VALUES (1); ROLLBACK TO s
		a: COMMIT => 23503
		a: BEGIN; SAVEPOINT s; INSERT INTO child VALUES (1); ROLLBACK TO s; INSERT INTO child VALUES (9)
		a: SAVEPOINT r; INSERT INTO child VALUES (2); ROLLBACK TO r
		a: COMMIT => 23503
		a: BEGIN; SAVEPOINT s; INSERT INTO child VALUES (9); ROLLBACK TO s; ROLLBACK TO s; INSERT INTO child VALUES (9)
		a: COMMIT => 23503
		a: INSERT INTO child VALUES (9) => 23503`,
	"a cascade fails on a child that changed since the snapshot": `
		a: CREATE TABLE child (k int REFERENCES t ON DELETE CASCADE); INSERT INTO child VALUES (1)
		a: BEGIN ISOLATION LEVEL SNAPSHOT; TABLE t
		b: UPDATE child SET k = 2
		a: DELETE FROM t WHERE k = 1 => 40001`,
	"a parent may go once the child that was awaited has gone": `
		a: CREATE TABLE child (k int REFERENCES t); INSERT INTO child VALUES (1)
		b: BEGIN; DELETE FROM child
		a: BEGIN ISOLATION LEVEL SNAPSHOT
		a: DELETE FROM t WHERE k = 1 RETURNING k => waits
		b: COMMIT
		a: => 1`,
}

func TestForeignKeysAcrossTransactions(t *testing.T) {
	onShards(t, func(t *testing.T, shards int) { playAll(t, txdb.Config{Shards: shards}, foreignKeyScripts) })
}
