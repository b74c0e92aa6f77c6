package tests

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/txdb/txdb"
)

const slots = `
	a: CREATE TABLE slot (id int PRIMARY KEY, pos int UNIQUE DEFERRABLE INITIALLY DEFERRED)
	a: INSERT INTO slot VALUES (1, 1), (2, 2)`

// deferredScripts hold at every level, which replaces LEVEL.
var deferredScripts = map[string]string{
	"the second writer of a value waits at commit, and loses": slots + `
		a: BEGIN ISOLATION LEVEL LEVEL; UPDATE slot SET pos = 9 WHERE id = 1
		b: BEGIN ISOLATION LEVEL LEVEL; UPDATE slot SET pos = 9 WHERE id = 2
		b: COMMIT => waits
		a: COMMIT
		b: => 23505`,
	"the second writer wins if the first rolls back": slots + `
		a: BEGIN ISOLATION LEVEL LEVEL; SAVEPOINT s; INSERT INTO slot VALUES (3, 9)
		b: BEGIN ISOLATION LEVEL LEVEL; INSERT INTO slot VALUES (4, 9)
		b: COMMIT; SELECT 1 => waits
		a: ROLLBACK TO s
		b: => 1
		a: INSERT INTO slot VALUES (3, 9)
		a: COMMIT => 23505`,
	"a value that was given up again waits for nobody": slots + `
		a: BEGIN ISOLATION LEVEL LEVEL; UPDATE slot SET pos = 9 WHERE id = 1
		b: BEGIN ISOLATION LEVEL LEVEL; UPDATE slot SET pos = 9 WHERE id = 2; UPDATE slot SET pos = 8 WHERE id = 2; COMMIT
		a: COMMIT`,
	"a check waits for the deletion of its duplicate": slots + `
		a: BEGIN ISOLATION LEVEL LEVEL; DELETE FROM slot WHERE id = 1
		b: BEGIN ISOLATION LEVEL LEVEL; INSERT INTO slot VALUES (3, 1)
		b: COMMIT; SELECT 1 => waits
		a: COMMIT
		b: => 1`,
	"a prepared transaction keeps its value": slots + `
		a: BEGIN ISOLATION LEVEL LEVEL; INSERT INTO slot VALUES (3, 9); PREPARE TRANSACTION 'slot'
		b: BEGIN ISOLATION LEVEL LEVEL; INSERT INTO slot VALUES (4, 9)
		b: COMMIT => waits
		a: COMMIT PREPARED 'slot'
		b: => 23505`,
	"a child that points elsewhere does not need its first parent": `
		a: CREATE TABLE child (k int REFERENCES t DEFERRABLE INITIALLY DEFERRED)
		a: BEGIN ISOLATION LEVEL LEVEL; SET lock_timeout = '5s'; INSERT INTO child VALUES (1); UPDATE child SET k = NULL
		b: BEGIN; DELETE FROM t WHERE k = 1
		a: SET CONSTRAINTS ALL IMMEDIATE
		a: ROLLBACK
		b: ROLLBACK
		a: BEGIN ISOLATION LEVEL LEVEL; INSERT INTO child VALUES (1); DELETE FROM child
		b: DELETE FROM t WHERE k = 1
		a: COMMIT`,
}

var isolationLevels = []string{"READ COMMITTED", "SNAPSHOT", "REPEATABLE READ", "SERIALIZABLE"}

func TestDeferredChecksAcrossTransactions(t *testing.T) {
	scripts := map[string]string{"a serializable writer that had looked for the value is told to retry": slots + `
		a: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT FROM slot WHERE pos = 9
		b: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT FROM slot WHERE pos = 9
		a: INSERT INTO slot VALUES (3, 9)
		b: INSERT INTO slot VALUES (4, 9)
		a: COMMIT
		b: COMMIT => 40001`,
		"a change of type runs the checks that no validation replaces": `
		a: CREATE TABLE child (k int); ALTER TABLE child ADD FOREIGN KEY (k) REFERENCES t DEFERRABLE INITIALLY DEFERRED NOT VALID
		a: BEGIN; INSERT INTO child VALUES (9)
		a: ALTER TABLE child ALTER k TYPE bigint => 23503`,
		"a pending check outlives a rewrite": `
		a: CREATE TABLE child (id int, k int REFERENCES t DEFERRABLE INITIALLY DEFERRED)
		a: BEGIN; INSERT INTO child VALUES (1, 9); ALTER TABLE child ADD PRIMARY KEY (id)
		a: COMMIT => 23503`,
	}
	for _, level := range isolationLevels {
		for name, script := range deferredScripts {
			scripts[name+" at "+level] = strings.ReplaceAll(script, "LEVEL LEVEL", "LEVEL "+level)
		}
	}
	onShards(t, func(t *testing.T, shards int) { playAll(t, txdb.Config{Shards: shards}, scripts) })
}

// The server is on disk, so that a commit releases some locks well before it is visible.
func TestRivalsForADeferredKeyLeaveOneRow(t *testing.T) {
	onShards(t, func(t *testing.T, shards int) {
		const values = 100
		url := start(t, txdb.Config{Shards: shards, Dir: t.TempDir()})
		connect(t, url).do("CREATE TABLE slot (pos int UNIQUE DEFERRABLE INITIALLY DEFERRED)")
		var rivals sync.WaitGroup
		for _, level := range isolationLevels {
			c := connect(t, url)
			rivals.Go(func() {
				for pos := range values {
					c.try(fmt.Sprintf("BEGIN ISOLATION LEVEL %s; INSERT INTO slot VALUES (%d); COMMIT", level, pos))
				}
			})
		}
		rivals.Wait()
		equal(t, connect(t, url).try("SELECT count(*) || '/' || count(DISTINCT pos) FROM slot"), fmt.Sprintf("%d/%d", values, values))
	})
}
