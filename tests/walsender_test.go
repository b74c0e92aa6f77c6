package tests

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/txdb/txdb"
)

// consumer is a replication connection.
type consumer struct {
	*client
	end pglogrepl.LSN // of the last commit that it has read
}

func consume(t *testing.T, url string) *consumer {
	return &consumer{client: connect(t, url+"&replication=database")}
}

func (c *consumer) start(slot string, from pglogrepl.LSN) {
	args := []string{"proto_version '4'", "streaming 'parallel'", `publication_names '"p"'`}
	options := pglogrepl.StartReplicationOptions{PluginArgs: args}
	must(c.t, pglogrepl.StartReplication(c.t.Context(), c.PgConn(), slot, from, options))
}

// receive returns the next CopyData, or the server's error.
func (c *consumer) receive() ([]byte, error) {
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	for {
		message, err := c.PgConn().ReceiveMessage(ctx)
		switch m := message.(type) {
		case nil:
			return nil, err
		case *pgproto3.ErrorResponse:
			return nil, pgconn.ErrorResponseToPgError(m)
		case *pgproto3.CopyData:
			return m.Data, nil
		}
	}
}

// transaction words the next one's messages, or the error that comes instead.
func (c *consumer) transaction() string {
	var words []string
	for {
		data, err := c.receive()
		if err != nil {
			return code(err)
		}
		if data[0] != pglogrepl.XLogDataByteID {
			continue
		}
		record, err := pglogrepl.ParseXLogData(data[1:])
		must(c.t, err)
		message, err := pglogrepl.Parse(record.WALData)
		must(c.t, err)
		switch m := message.(type) {
		case *pglogrepl.RelationMessage:
			words = append(words, fmt.Sprintf("%s/%d", m.RelationName, m.ColumnNum))
		case *pglogrepl.InsertMessage:
			words = append(words, "+"+tupleText(m.Tuple))
		case *pglogrepl.UpdateMessage:
			words = append(words, tupleText(m.OldTuple)+">"+tupleText(m.NewTuple))
		case *pglogrepl.DeleteMessage:
			words = append(words, "-"+tupleText(m.OldTuple))
		case *pglogrepl.CommitMessage:
			c.end = m.TransactionEndLSN
			return strings.Join(words, " ")
		}
	}
}

func tupleText(tuple *pglogrepl.TupleData) string {
	if tuple == nil {
		return ""
	}
	var values []string
	for _, column := range tuple.Columns {
		values = append(values, string(column.Data))
	}
	return strings.Join(values, ",")
}

func (c *consumer) confirm() {
	must(c.t, pglogrepl.SendStandbyStatusUpdate(c.t.Context(), c.PgConn(), pglogrepl.StandbyStatusUpdate{WALWritePosition: c.end}))
}

const publishedTable = "CREATE TABLE t (k int PRIMARY KEY, v int); CREATE PUBLICATION p FOR TABLE t WHERE (k < 100)"

func TestStreamStartsAtItsSnapshot(t *testing.T) {
	t.Parallel()
	url := start(t, txdb.Config{Shards: 3})
	writer, copier, c := connect(t, url), connect(t, url), consume(t, url)
	writer.do(publishedTable)
	writer.do("BEGIN; INSERT INTO t VALUES (1, 1)")
	created := c.send("CREATE_REPLICATION_SLOT s LOGICAL pgoutput")
	eventually(t, "the slot waits", func() bool { return copier.try("SELECT count(*) FROM pg_replication_slots") == "1" })
	writer.do("COMMIT")
	snapshot := strings.Split(<-created, ",")[2]
	writer.do("INSERT INTO t VALUES (2, 2), (200, 2)")
	copier.do("BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT '" + snapshot + "'")
	equal(t, copier.try("TABLE t"), "1,1")
	copier.do("COMMIT")

	c.start("s", 0)
	equal(t, c.transaction(), "t/2 +2,2")
	equal(t, copier.try("BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT '"+snapshot+"'"), "42704")
	writer.do("UPDATE t SET v = 0 WHERE k = 200")
	writer.do("UPDATE t SET k = 3 WHERE k = 200; UPDATE t SET k = 201 WHERE k = 2; UPDATE t SET k = 4 WHERE k = 1")
	equal(t, c.transaction(), "+3,0 -2, 1,>4,1")
	c.confirm()
	eventually(t, "the views show the confirmation", func() bool {
		return writer.try(`SELECT state, flush_lsn, confirmed_flush_lsn, backend_type FROM pg_stat_replication
			JOIN pg_replication_slots ON active_pid = pid JOIN (SELECT pid, backend_type FROM pg_stat_activity) a USING (pid)`) ==
			fmt.Sprintf("streaming,%s,%[1]s,walsender", c.end)
	})
	writer.do("ALTER TABLE t ADD w int DEFAULT 7; DELETE FROM t WHERE k = 3")
	equal(t, c.transaction(), "t/3 -3,,")
	equal(t, consume(t, url).try("DROP_REPLICATION_SLOT s"), "55006")

	_, err := pglogrepl.SendStandbyCopyDone(t.Context(), c.PgConn())
	must(t, err)
	c.start("s", 0)
	equal(t, c.transaction(), "t/3 -3,,") // it was not confirmed
	_, err = pglogrepl.SendStandbyCopyDone(t.Context(), c.PgConn())
	must(t, err)
	writer.do("INSERT INTO t VALUES (5)")
	c.start("s", c.end)
	equal(t, c.transaction(), "t/3 +5,,7")
}

func TestReplicationCommands(t *testing.T) {
	t.Parallel()
	url := start(t, txdb.Config{})
	connect(t, url).do("CREATE USER ann; " + publishedTable)
	_, err := pgconn.Connect(t.Context(), as(url, "ann", "")+"&replication=database")
	equal(t, code(err), "42501")
	play(t, url+"&replication=database", `
		a: SHOW wal_level => logical
		a: BASE_BACKUP => 0A000
		a: START_REPLICATION 0/0 => 0A000
		a: CREATE_REPLICATION_SLOT s PHYSICAL => 0A000
		a: CREATE_REPLICATION_SLOT s LOGICAL pgoutput (TWO_PHASE) => 0A000
		a: CREATE_REPLICATION_SLOT s LOGICAL pgoutput (SNAPSHOT 'use') => 25001
		a: BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ
		a: CREATE_REPLICATION_SLOT "s" LOGICAL "pgoutput" (SNAPSHOT 'use', FAILOVER);
		b: INSERT INTO t VALUES (1, 1)
		a: SELECT count(*) FROM t => 0
		a: COMMIT
		a: ALTER_REPLICATION_SLOT s (FAILOVER false)
		a: SELECT failover, active FROM pg_replication_slots => f,f
		a: START_REPLICATION SLOT s LOGICAL 0/0 => 22023
		a: START_REPLICATION SLOT s LOGICAL FFFFFFFF/0 (proto_version '1', publication_names 'p') => 22023
		a: DROP_REPLICATION_SLOT s WAIT => DROP_REPLICATION_SLOT
		a: DROP_REPLICATION_SLOT s => 42704`)
}

func TestSilentConsumerIsGivenUp(t *testing.T) {
	t.Parallel()
	url := start(t, txdb.Config{})
	c := consume(t, url+"&wal_sender_timeout=10")
	c.do("CREATE_REPLICATION_SLOT s LOGICAL pgoutput")
	c.start("s", 0)
	watcher := connect(t, url)
	eventually(t, "the connection has ended", func() bool { return watcher.try("SELECT count(*) FROM pg_stat_replication") == "0" })
}

func TestConsumerThatTakesNoDataIsGivenUp(t *testing.T) {
	t.Parallel()
	url := start(t, txdb.Config{})
	writer, c := connect(t, url), consume(t, url+"&wal_sender_timeout=10")
	writer.do("CREATE TABLE t (s text); CREATE PUBLICATION p FOR TABLE t")
	c.do("CREATE_REPLICATION_SLOT s LOGICAL pgoutput")
	writer.do("INSERT INTO t SELECT repeat('x', 1000000) FROM generate_series(1, 20)") // more than the sockets hold
	c.start("s", 0)
	eventually(t, "the slot is free", func() bool { return writer.try("SELECT active FROM pg_replication_slots") == "f" })
}

func TestStreamGoesOnAfterAFailover(t *testing.T) {
	t.Parallel()
	servers := found(t, 3, txdb.Config{Shards: 3})
	address := connect(t, servers[0].URL()).try("SELECT sql_address FROM txdb_nodes WHERE arbiter")
	leader := slices.IndexFunc(servers, func(s *txdb.Server) bool { return s.Addr().String() == address })
	url := servers[(leader+1)%3].URL()
	writer, c := connect(t, url), consume(t, url)
	writer.do(publishedTable)
	c.do("CREATE_REPLICATION_SLOT s LOGICAL pgoutput")
	c.start("s", 0)
	writer.do("INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)")
	equal(t, c.transaction(), "t/2 +1,1 +2,2 +3,3")
	applied := c.end
	writer.do("UPDATE t SET v = 0 WHERE k = 2")
	equal(t, c.transaction(), ">2,0")
	writer.do("BEGIN; DELETE FROM t WHERE k = 3; PREPARE TRANSACTION 'p'")

	must(t, servers[leader].Close())
	equal(t, c.transaction(), "57P01")
	eventually(t, "there is a new SQL leader", func() bool { return writer.try("SELECT count(*) FROM pg_prepared_xacts") == "1" })
	writer.do("COMMIT PREPARED 'p'")
	c = consume(t, url)
	c.start("s", applied)
	equal(t, c.transaction(), "t/2 >2,0")
	equal(t, c.transaction(), "-3,")
}

func TestSlotMovesOnUnderWritesThatItDoesNotSend(t *testing.T) {
	t.Parallel()
	url := start(t, txdb.Config{})
	writer, c := connect(t, url), consume(t, url)
	writer.do(publishedTable + "; CREATE TABLE other (n int)")
	c.do("CREATE_REPLICATION_SLOT s LOGICAL pgoutput")
	c.start("s", 0)
	writer.do("INSERT INTO other VALUES (0)")
	passed, err := pglogrepl.ParseLSN(writer.try("SELECT pg_current_wal_lsn() + 5e8"))
	must(t, err)
	writing := writer.send("DO $$ BEGIN LOOP INSERT INTO other VALUES (1); COMMIT; END LOOP; END $$")
	for c.end < passed {
		data, err := c.receive()
		must(t, err)
		keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(data[1:])
		must(t, err)
		c.end = keepalive.ServerWALEnd
	}
	connect(t, url).do(fmt.Sprintf("SELECT pg_cancel_backend(%d)", writer.pid()))
	equal(t, <-writing, "57014")
}
