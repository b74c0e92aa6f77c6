package tests

import (
	"bytes"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/txdb/txdb"
)

// onBothKinds runs a test on one process, and through the gateway of a cluster.
func onBothKinds(t *testing.T, test func(t *testing.T, url string)) {
	t.Run("alone", func(t *testing.T) { test(t, start(t, txdb.Config{})) })
	t.Run("cluster", func(t *testing.T) { test(t, found(t, 1, txdb.Config{Cluster: txdb.Cluster{Replicas: 1}})[0].URL()) })
}

// pipeline sends steps that are joined by "|", and returns the replies without those to Parse and Bind.
// A step is "sync", "query SQL", "describe NAME", "bind NAME" or else a statement to execute.
func pipeline(t *testing.T, c *client, steps string) string {
	var messages []pgproto3.FrontendMessage
	for step := range strings.SplitSeq(steps, "|") {
		switch word, rest, _ := strings.Cut(step, " "); word {
		case "sync":
			messages = append(messages, &pgproto3.Sync{})
		case "query":
			messages = append(messages, &pgproto3.Query{String: rest})
		case "describe":
			messages = append(messages, &pgproto3.Describe{ObjectType: 'S', Name: rest})
		case "bind":
			messages = append(messages, &pgproto3.Bind{PreparedStatement: rest})
		default:
			messages = append(messages, &pgproto3.Parse{Query: step}, &pgproto3.Bind{}, &pgproto3.Execute{})
		}
	}
	return strings.ReplaceAll(exchange(t, c.PgConn().Frontend(), messages...), "ParseComplete BindComplete ", "")
}

func TestPipelineIsABlockAfterItsFirstStatement(t *testing.T) {
	onBothKinds(t, func(t *testing.T, url string) {
		c, observer := connect(t, url), connect(t, url)
		c.do("CREATE TABLE t (a int)")
		const insert, inserted = "INSERT INTO t VALUES (1)|", "(INSERT 0 1) "
		for _, round := range []struct{ steps, want, committed string }{
			{"LOCK t|sync", "25P01 ready:I", "0"},
			{insert + "VACUUM t|sync", inserted + "25001 ready:I", "0"},
			{insert + "CREATE DATABASE d|sync", inserted + "25001 ready:I", "0"},
			{insert + "DISCARD ALL|sync", inserted + "25001 ready:I", "0"},
			{insert + "SAVEPOINT s|sync", inserted + "25P01 ready:I", "0"},
			{insert + "LOCK t|SET LOCAL work_mem = '1MB'|DECLARE c CURSOR FOR TABLE t|sync",
				inserted + "(LOCK TABLE) (SET) (DECLARE CURSOR) ready:I", "1"},
			{insert + "COMMIT|VACUUM t|sync", inserted + "NoticeResponse (COMMIT) (VACUUM) ready:I", "2"},
			// These commit at once.
			{"DISCARD ALL|CREATE DATABASE d|TABLE missing|sync", "(DISCARD ALL) (CREATE DATABASE) 42P01 ready:I", "2"},
			{"DROP DATABASE d|sync", "(DROP DATABASE) ready:I", "2"},
			// A simple query of one statement joins the pipeline, and one of several ends it.
			{insert + "query LOCK t IN ROW SHARE MODE", inserted + "(LOCK TABLE) ready:T", "2"},
			{"query TABLE missing", "42P01 ready:I", "2"},
			{insert + "query ", inserted + "EmptyQueryResponse ready:T", "2"},
			{"sync", "ready:I", "3"},
			{insert + "query LOCK t; LOCK t", inserted + "(LOCK TABLE) (LOCK TABLE) ready:I", "4"},
		} {
			equal(t, pipeline(t, c, round.steps), round.want)
			equal(t, round.steps+observer.try("SELECT count(*) FROM t"), round.steps+round.committed)
		}
	})
}

func TestDescribeNoticesChangedColumns(t *testing.T) {
	onBothKinds(t, func(t *testing.T, url string) {
		c := connect(t, url)
		c.do("CREATE TABLE t (a int); PREPARE everything AS TABLE t; PREPARE one AS SELECT a FROM t")
		c.do("PREPARE written AS INSERT INTO t VALUES (1) RETURNING *")
		_, err := c.PgConn().Prepare(t.Context(), "indirect", "EXECUTE everything", nil)
		must(t, err)
		c.do("ALTER TABLE t ADD b int")
		for _, name := range []string{"everything", "written", "indirect"} {
			equal(t, pipeline(t, c, "describe "+name+"|sync"), "[] 0A000 ready:I")
			equal(t, pipeline(t, c, "bind "+name+"|sync"), "0A000 ready:I")
		}
		equal(t, pipeline(t, c, "describe one|sync"), "[] RowDescription ready:I")
		c.do("DROP TABLE t")
		equal(t, pipeline(t, c, "describe one|sync"), "[] 42P01 ready:I")
	})
}

func TestCancelNeedsTheWholeKey(t *testing.T) {
	onBothKinds(t, func(t *testing.T, url string) {
		holder := connect(t, url)
		for version, size := range map[string]int{"3.0": 4, "3.2": 32} {
			c := connect(t, url+"&max_protocol_version="+version)
			key := c.PgConn().SecretKey()
			equal(t, len(key), size)
			outcomeOfCancel := func(key []byte) string {
				holder.do("SELECT pg_advisory_lock(1)")
				result := c.send("SELECT 1 FROM pg_advisory_xact_lock(1)")
				eventually(t, "the statement waits", func() bool { return holder.seesBlocked(c) })
				sendCancel(t, c, key)
				if bytes.Equal(key, c.PgConn().SecretKey()) {
					eventually(t, "the statement ends", func() bool { return len(result) > 0 })
				}
				holder.do("SELECT pg_advisory_unlock(1)")
				return <-result
			}
			equal(t, outcomeOfCancel(append(bytes.Clone(key), 0)), "1")
			if size > 4 {
				equal(t, outcomeOfCancel(key[:4]), "1")
			}
			equal(t, outcomeOfCancel(key), "57014")
		}
	})
}

// sendCancel returns once the server has acted on the request.
func sendCancel(t *testing.T, c *client, key []byte) {
	socket, err := net.Dial("tcp", c.PgConn().Conn().RemoteAddr().String())
	must(t, err)
	request, err := (&pgproto3.CancelRequest{ProcessID: c.pid(), SecretKey: key}).Encode(nil)
	must(t, err)
	_, err = socket.Write(request)
	must(t, err)
	_, err = io.ReadAll(socket)
	must(t, err)
	must(t, socket.Close())
}

func TestStartupNamesAndReplication(t *testing.T) {
	url := start(t, txdb.Config{})
	long := strings.Repeat("n", 70)
	admin := connect(t, url)
	admin.do("CREATE USER " + long)
	admin.do("CREATE DATABASE " + long)
	equal(t, connect(t, url+"&user="+long+"&dbname="+long).try("SELECT length(current_user), length(current_database())"), "63,63")
	for _, value := range []string{"False", "OFF", "f", "0"} {
		connect(t, url+"&replication="+value)
	}
	for value, want := range map[string]string{"True": "0A000", "o": "22023", "false%20off": "22023"} {
		_, err := pgconn.Connect(t.Context(), url+"&replication="+value)
		equal(t, code(err), want)
	}
}

func TestUnfinishedPipelineEndsWithItsLeader(t *testing.T) {
	t.Parallel()
	servers := found(t, 3, txdb.Config{})
	admin := connect(t, servers[0].URL())
	admin.do("CREATE TABLE t (a int)")
	address := admin.try("SELECT sql_address FROM txdb_nodes WHERE arbiter")
	if servers[0].Addr().String() != address {
		servers[0], servers[1] = servers[1], servers[0]
	}
	if servers[0].Addr().String() != address {
		servers[0], servers[2] = servers[2], servers[0]
	}
	c := connect(t, servers[1].URL())
	equal(t, pipeline(t, c, "INSERT INTO t VALUES (1)|query "), "(INSERT 0 1) EmptyQueryResponse ready:T")
	must(t, servers[0].Close())
	equal(t, pipeline(t, c, "sync"), "57P01 closed")
}
