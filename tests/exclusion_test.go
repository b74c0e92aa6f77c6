package tests

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/txdb/txdb"
)

const bookings = `
	a: CREATE EXTENSION btree_gist
	a: CREATE TABLE booking (id int PRIMARY KEY, room int, during int4range, EXCLUDE USING gist (room WITH =, during WITH &&))
	a: INSERT INTO booking VALUES (1, 1, '[0,10)')`

// exclusionScripts hold at every level, which replaces LEVEL.
var exclusionScripts = map[string]string{
	"the second of two conflicting writers waits, and loses": `
		a: BEGIN ISOLATION LEVEL LEVEL; INSERT INTO booking VALUES (2, 1, '[10,20)')
		b: BEGIN ISOLATION LEVEL LEVEL; INSERT INTO booking VALUES (3, 1, '[19,5000)') => waits
		a: INSERT INTO booking VALUES (4, 1, '[20,30)'); COMMIT
		b: => 23P01`,
	"writers that do not conflict do not wait": `
		a: BEGIN ISOLATION LEVEL LEVEL; INSERT INTO booking VALUES (2, 1, '[10,20)'); DELETE FROM booking WHERE id = 1
		b: BEGIN ISOLATION LEVEL LEVEL; INSERT INTO booking VALUES (3, 1, '[20,21)'), (4, 2, '[0,20)'); COMMIT
		a: COMMIT => COMMIT`,
	"a rollback to a savepoint lets the waiter in": `
		a: BEGIN ISOLATION LEVEL LEVEL; SAVEPOINT s; INSERT INTO booking VALUES (2, 1, '[10,20)')
		b: BEGIN ISOLATION LEVEL LEVEL; INSERT INTO booking VALUES (3, 1, '[15,16)') => waits
		a: ROLLBACK TO s
		b: => INSERT 0 1`,
	"a row that a savepoint can bring back still counts": `
		a: BEGIN ISOLATION LEVEL LEVEL; INSERT INTO booking VALUES (2, 1, '[10,20)'); SAVEPOINT s; DELETE FROM booking WHERE id = 2
		b: BEGIN ISOLATION LEVEL LEVEL; INSERT INTO booking VALUES (3, 1, '[15,16)') => waits
		a: ROLLBACK TO s; COMMIT
		b: => 23P01`,
	"a writer waits for the row in its way to move": `
		a: BEGIN ISOLATION LEVEL LEVEL; UPDATE booking SET during = '[50,60)'
		b: BEGIN ISOLATION LEVEL LEVEL; INSERT INTO booking VALUES (3, 1, '[5,6)') => waits
		a: COMMIT
		b: => INSERT 0 1`,
	"a prepared transaction keeps its range": `
		a: BEGIN ISOLATION LEVEL LEVEL; INSERT INTO booking VALUES (2, 1, '[10,20)'); PREPARE TRANSACTION 'p'
		b: BEGIN ISOLATION LEVEL LEVEL; INSERT INTO booking VALUES (3, 1, '[15,16)') => waits
		a: COMMIT PREPARED 'p'
		b: => 23P01`,
	"an upsert that waits holds no key": `
		a: BEGIN ISOLATION LEVEL LEVEL; INSERT INTO booking VALUES (2, 1, '[10,20)')
		b: INSERT INTO booking VALUES (3, 1, '[15,16)') ON CONFLICT DO NOTHING => waits
		a: INSERT INTO booking VALUES (3, 5, '[0,1)'); COMMIT
		b: => INSERT 0 0`,
	"only the second writer has a deferred check": `
		a: CREATE TABLE late (r int4range, EXCLUDE USING gist (r WITH &&) INITIALLY DEFERRED)
		a: BEGIN ISOLATION LEVEL LEVEL; INSERT INTO late VALUES ('[1,5)')
		b: BEGIN ISOLATION LEVEL LEVEL; INSERT INTO late VALUES ('[4,9)')
		b: COMMIT => waits
		a: COMMIT
		b: => 23P01
		a: BEGIN ISOLATION LEVEL LEVEL; INSERT INTO late VALUES ('[11,15)')
		b: BEGIN ISOLATION LEVEL LEVEL; INSERT INTO late VALUES ('[14,19)')
		a: COMMIT
		b: COMMIT => 23P01`,
}

func TestExclusionAcrossTransactions(t *testing.T) {
	scripts := map[string]string{
		"an upsert cannot ignore a row that its snapshot lacks": bookings + `
			b: BEGIN ISOLATION LEVEL SNAPSHOT; SELECT 1
			a: INSERT INTO booking VALUES (2, 1, '[10,20)')
			b: INSERT INTO booking VALUES (3, 1, '[15,16)') ON CONFLICT DO NOTHING => 40001`,
	}
	for name, script := range exclusionScripts {
		for _, level := range isolationLevels {
			scripts[name+"/"+level] = bookings + strings.ReplaceAll(script, "LEVEL LEVEL", "LEVEL "+level)
		}
	}
	playAll(t, txdb.Config{Shards: 3}, scripts)
}

func TestExclusionSurvivesARestart(t *testing.T) {
	config := txdb.Config{Dir: t.TempDir(), Shards: 3}
	server := launch(t, config)
	play(t, server.URL(), bookings+`
		a: BEGIN; INSERT INTO booking VALUES (2, 1, '[10,20)'); PREPARE TRANSACTION 'p'`)
	must(t, server.Close())
	play(t, start(t, config), `
		a: INSERT INTO booking VALUES (3, 1, '[9,10)') => 23P01
		a: INSERT INTO booking VALUES (3, 1, '[19,30)') => waits
		b: ROLLBACK PREPARED 'p'
		a: => INSERT 0 1`)
}

func TestExclusionAgainstASpilledTransaction(t *testing.T) {
	play(t, start(t, txdb.Config{Shards: 3}), bookings+`
		a: ALTER TABLE booking ADD note text
		a: BEGIN; INSERT INTO booking VALUES (2, 1, '[10,20)')
		a: INSERT INTO booking (id, note) SELECT g, repeat('x', 1000000) FROM generate_series(100, 180) g
		b: INSERT INTO booking VALUES (3, 2, '[10,20)')
		b: INSERT INTO booking VALUES (4, 1, '[19,30)') => waits
		a: INSERT INTO booking VALUES (5, 1, '[11,12)') => 23P01
		b: => INSERT 0 1`)
}

// race runs some clients side by side, each for as long as step returns true.
func race(t *testing.T, url string, clients int, step func(c *client, random *rand.Rand, round int) bool) (wait func()) {
	var group sync.WaitGroup
	for i := range clients {
		c := connect(t, url)
		c.do("SET deadlock_timeout = '10ms'")
		random := rand.New(rand.NewPCG(uint64(i), 15))
		group.Go(func() {
			defer func() { _ = c.Close(t.Context()) }()
			for round := 0; step(c, random, round); round++ {
			}
		})
	}
	return group.Wait
}

// tryExpecting sends a query that may fail with one of some codes, and then ends the transaction.
func (c *client) tryExpecting(sql string, codes ...string) {
	if err := c.PgConn().Exec(c.t.Context(), sql).Close(); err != nil {
		if !slices.Contains(codes, code(err)) {
			c.t.Errorf("%s: %v", sql, err)
		}
		c.try("ROLLBACK")
	}
}

func TestExclusionUnderLoad(t *testing.T) {
	url, stopAndCheck := startChecked(t, txdb.Config{Shards: 3})
	c := connect(t, url)
	c.do(`CREATE EXTENSION btree_gist;
		CREATE TABLE early (room int, during int4range, EXCLUDE USING gist (room WITH =, during WITH &&));
		CREATE TABLE late (room int, during int4range, EXCLUDE USING gist (during WITH &&) INITIALLY DEFERRED)`)
	c.do(`CREATE TYPE timerange AS RANGE (subtype = time); CREATE DOMAIN desk AS int CHECK (VALUE > 0);
		CREATE TABLE computed (d desk, starts time, ends time, EXCLUDE USING gist (d WITH =, timerange(starts, ends) WITH &&));
		INSERT INTO computed VALUES (1, '9:00', '10:00'), (1, '10:00', '11:00')`)
	overlapping := func(table, also string) string {
		return "SELECT (SELECT count(*) FROM " + table + " a, " + table + " b WHERE a.during && b.during" + also + ")" +
			" - count(*) FROM " + table
	}
	race(t, url, 6, func(c *client, random *rand.Rand, round int) bool {
		start := random.IntN(60)
		room, during := random.IntN(2), fmt.Sprintf("'[%d,%d)'", start, start+1+random.IntN(20))
		table := []string{"early", "early", "late"}[random.IntN(3)]
		begin := "BEGIN ISOLATION LEVEL " + isolationLevels[random.IntN(len(isolationLevels))] + ";"
		expected := []string{"23P01", "40001", "40P01"}
		switch random.IntN(5) {
		case 0: // a single insert is in no deadlock, and this one in no conflict
			c.tryExpecting(fmt.Sprintf("INSERT INTO early VALUES (%d, %s) ON CONFLICT DO NOTHING", room+2, during))
		case 1:
			c.tryExpecting(fmt.Sprintf("%s DELETE FROM %s WHERE during && %s AND room < 2; COMMIT", begin, table, during), expected...)
		case 2:
			c.tryExpecting(fmt.Sprintf("%s UPDATE %s SET during = %s WHERE during @> %d AND room = %d; COMMIT",
				begin, table, during, random.IntN(60), room), expected...)
		default:
			c.tryExpecting(fmt.Sprintf("%s INSERT INTO %s VALUES (%d, %s); SAVEPOINT s; "+
				"DELETE FROM %[2]s WHERE room = %[3]d AND during = %[4]s;"+
				"ROLLBACK TO s; COMMIT", begin, table, room, during), expected...)
		}
		equal(t, c.try(overlapping("early", " AND a.room = b.room")), "0")
		equal(t, c.try(overlapping("late", "")), "0")
		return round < 100 && !t.Failed()
	})()
	equal(t, c.try("SELECT count(DISTINCT room) >= 2 FROM early"), "t")
	must(t, c.Close(t.Context()))
	equal(t, len(stopAndCheck().Uncomputed), 0)
}
