import io
import select
import unittest
from typing import Any

import psycopg2
import psycopg2.errors
import psycopg2.extras
from samples import SAMPLES

psycopg2.extras.register_uuid()


class Psycopg2(unittest.TestCase):
    def connect(self, autocommit: bool = False) -> Any:
        conn = psycopg2.connect("")
        conn.autocommit = autocommit
        self.addCleanup(conn.close)
        return conn

    def test_repeatable_read(self) -> None:
        conn, writer = self.connect(), self.connect(autocommit=True).cursor()
        writer.execute("CREATE TABLE repeated AS SELECT 1 AS n")
        conn.set_session(isolation_level="REPEATABLE READ")
        reader = conn.cursor()
        for _ in range(2):
            reader.execute("TABLE repeated")
            self.assertEqual(reader.fetchall(), [(1,)])
            writer.execute("UPDATE repeated SET n = 2; INSERT INTO repeated VALUES (3)")
        self.assertRaises(psycopg2.errors.SerializationFailure, reader.execute, "UPDATE repeated SET n = 4")

    def test_types(self) -> None:
        cur = self.connect().cursor()
        for i, (name, value) in enumerate(SAMPLES):
            with self.subTest(name):
                cur.execute(f"CREATE TABLE t{i} (v {name}); INSERT INTO t{i} VALUES (%s); TABLE t{i}", (value,))
                (got,) = cur.fetchone()
                self.assertEqual(bytes(got) if name == "bytea" else got, value)
        cur.execute("SELECT %s::jsonb, 1.5::numeric(4, 2)", (psycopg2.extras.Json({"a": [1, None]}),))
        self.assertEqual(cur.fetchone()[0], {"a": [1, None]})
        self.assertEqual((cur.description[1].precision, cur.description[1].scale), (4, 2))

    def test_errors(self) -> None:
        conn = self.connect()
        cur = conn.cursor()
        cur.execute("CREATE TABLE keys (a int, b int NOT NULL, UNIQUE (a, b)); INSERT INTO keys VALUES (1, 2)")
        with self.assertRaises(psycopg2.errors.UniqueViolation) as caught:
            cur.execute("INSERT INTO keys VALUES (1, 2)")
        d = caught.exception.diag
        self.assertEqual(
            (d.schema_name, d.table_name, d.constraint_name, d.message_detail),
            ("public", "keys", "keys_a_b_key", "Key (a, b)=(1, 2) already exists."),
        )
        self.assertRaises(psycopg2.errors.InFailedSqlTransaction, cur.execute, "SELECT 1")
        conn.rollback()
        with self.assertRaises(psycopg2.errors.UndefinedTable) as missing:
            cur.execute("SELECT 'é' FROM keys")
        self.assertEqual(missing.exception.diag.statement_position, "17")
        conn.rollback()
        conn.set_session(isolation_level="SERIALIZABLE", readonly=True, deferrable=True)
        self.assertRaises(psycopg2.errors.ReadOnlySqlTransaction, cur.execute, "CREATE TABLE no (a int)")

    def test_bulk_and_cursors(self) -> None:
        conn = self.connect()
        cur = conn.cursor()
        cur.execute("CREATE TABLE bulk (id int PRIMARY KEY, t text)")
        ids = psycopg2.extras.execute_values(cur, "INSERT INTO bulk VALUES %s RETURNING id", [(i, "v") for i in range(250)], fetch=True)
        self.assertEqual(ids, [(i,) for i in range(250)])
        cur.copy_from(io.StringIO("250|\n251|x\n"), "bulk", sep="|", null="")
        out = io.StringIO()
        cur.copy_expert("COPY (SELECT * FROM bulk WHERE id >= 250 ORDER BY id) TO STDOUT WITH CSV HEADER", out)
        self.assertEqual(out.getvalue(), "id,t\n250,\n251,x\n")
        named = conn.cursor("walk", scrollable=True, withhold=True)
        named.execute("SELECT id FROM bulk WHERE id IN %s ORDER BY id", (tuple(range(10)),))
        conn.commit()
        named.scroll(7, "absolute")
        named.scroll(-2)
        self.assertEqual(named.fetchmany(2), [(5,), (6,)])
        named.close()

    def test_two_phase_commit(self) -> None:
        first, second = self.connect(), self.connect()
        xid = first.xid(42, "global", "branch")
        first.tpc_begin(xid)
        first.cursor().execute("CREATE TABLE promised AS SELECT generate_series(1, 9) AS n")
        first.tpc_prepare()
        first.close()
        (found,) = [x for x in second.tpc_recover() if x.database == second.info.dbname]
        self.assertEqual((found.format_id, found.gtrid, found.bqual, found.owner), (42, "global", "branch", "postgres"))
        second.tpc_commit(found)
        self.assertRaises(psycopg2.errors.UndefinedObject, second.tpc_rollback, xid)
        cur = second.cursor()
        cur.execute("SELECT sum(n) FROM promised")
        self.assertEqual(cur.fetchone(), (45,))

    def test_notices_and_notifications(self) -> None:
        listener, sender = self.connect(autocommit=True), self.connect()
        listener.cursor().execute("LISTEN news; DROP TABLE IF EXISTS absent")
        self.assertEqual(listener.notices, ['NOTICE:  table "absent" does not exist, skipping\n'])
        sender.cursor().execute("NOTIFY news, 'dropped'")
        sender.rollback()
        sender.cursor().execute("NOTIFY news, 'kept'")
        sender.commit()
        select.select([listener], [], [], 30)
        listener.poll()
        self.assertEqual([(n.pid, n.payload) for n in listener.notifies], [(sender.get_backend_pid(), "kept")])

    def test_reset(self) -> None:
        conn = self.connect(autocommit=True)
        conn.cursor().execute("SET application_name = 'before'")
        conn.reset()
        self.assertEqual(conn.get_parameter_status("application_name"), "")
