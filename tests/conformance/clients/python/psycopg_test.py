import unittest
from typing import Any
from zoneinfo import ZoneInfo

import psycopg
from psycopg import errors
from psycopg.types import TypeInfo
from psycopg.types.enum import EnumInfo
from psycopg.types.json import Jsonb
from samples import SAMPLES


class Psycopg(unittest.TestCase):
    def connect(self) -> Any:
        conn = psycopg.connect(autocommit=True)
        self.addCleanup(conn.close)
        return conn

    def test_types(self) -> None:
        conn = self.connect()
        for i, (name, value) in enumerate(SAMPLES):
            conn.execute(f"CREATE TABLE t{i} (v {name})")
            for binary, mark in (False, "%t"), (True, "%s" if value == [] else "%b"):
                with self.subTest(name, binary=binary):
                    self.assertEqual(conn.execute(f"INSERT INTO t{i} VALUES ({mark}) RETURNING v", [value], binary=binary).fetchone(), (value,))
        self.assertEqual(conn.execute("SELECT %b -> 'a', ROW(1, 'x'::text)", [Jsonb({"a": [1.5]})], binary=True).fetchone(), ([1.5], (1, "x")))
        conn.execute("SET TIME ZONE 'Europe/Rome'")
        self.assertEqual(conn.execute("SELECT now()").fetchone()[0].tzinfo, ZoneInfo("Europe/Rome"))

    def test_type_lookup(self) -> None:
        conn = self.connect()
        conn.execute("CREATE TYPE mood AS ENUM ('sad', 'glad')")
        mood, text = EnumInfo.fetch(conn, "mood"), TypeInfo.fetch(conn, "text")
        assert mood and text
        self.assertEqual((list(mood.labels), text.array_oid), (["sad", "glad"], 1009))
        self.assertIsNone(TypeInfo.fetch(conn, "absent"))

    def test_pipeline_fails_as_one(self) -> None:
        conn = self.connect()
        conn.execute("CREATE TABLE piped (id int PRIMARY KEY)")
        with self.assertRaises(errors.UniqueViolation), conn.pipeline():
            self.assertEqual(conn.execute("INSERT INTO piped VALUES (%s) RETURNING id", [1]).fetchone(), (1,))
            conn.execute("INSERT INTO piped VALUES (%s)", [1])
        cur = conn.cursor()
        cur.executemany("INSERT INTO piped VALUES (%s)", [[i] for i in range(20)])
        self.assertEqual(cur.rowcount, 20)

    def test_savepoints_and_prepared_statements(self) -> None:
        conn = self.connect()
        conn.prepared_max = 2
        conn.execute("CREATE TABLE saved (id int)")
        with conn.transaction():
            for i in range(5):
                conn.execute(f"INSERT INTO saved VALUES (%s + {i})", [i], prepare=True)
            with self.assertRaises(errors.DivisionByZero), conn.transaction():
                conn.execute("DELETE FROM saved")
                conn.execute("SELECT 1 / %s", [0])
        self.assertEqual(conn.execute("SELECT sum(id) FROM saved WHERE id = ANY(%s)", [[2, 8]]).fetchone(), (10,))
        self.assertLessEqual(conn.execute("SELECT count(*) FROM pg_prepared_statements").fetchone()[0], 2)

    def test_server_cursor_and_stream(self) -> None:
        conn = self.connect()
        with conn.transaction(), conn.cursor("numbers") as cur:
            cur.execute("SELECT n FROM generate_series(1, %s::int) n", [500])
            cur.scroll(490)
            self.assertEqual((cur.description[0].name, cur.fetchmany(2), len(list(cur))), ("n", [(491,), (492,)], 8))
        self.assertEqual(list(conn.cursor().stream("VALUES (1), (2)")), [(1,), (2,)])

    def test_copy(self) -> None:
        cur = self.connect().cursor()
        cur.execute("CREATE TABLE copied (id int, t text)")
        for i, options in enumerate(["", "(FORMAT binary)"]):
            with cur.copy(f"COPY copied FROM STDIN {options}") as copy:
                copy.set_types(["int4", "text"])
                copy.write_row((i, "a\tb"))
        with self.assertRaises((ZeroDivisionError, errors.QueryCanceled)), cur.copy("COPY copied FROM STDIN") as copy:
            copy.write_row((9, "undone"))
            raise ZeroDivisionError
        with cur.copy("COPY copied TO STDOUT (FORMAT binary)") as copy:
            copy.set_types(["int4", "text"])
            self.assertEqual(sorted(copy.rows()), [(0, "a\tb"), (1, "a\tb")])

    def test_snapshot_conflict(self) -> None:
        first, second = self.connect(), self.connect()
        first.execute("CREATE TABLE counter AS SELECT 0 AS n")
        first.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        with self.assertRaises(errors.SerializationFailure), first.transaction():
            first.execute("SELECT n FROM counter")
            second.execute("UPDATE counter SET n = 1")
            first.execute("UPDATE counter SET n = 2")
