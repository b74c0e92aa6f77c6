import asyncio
import io
import unittest

import asyncpg
from samples import SAMPLES


class Asyncpg(unittest.IsolatedAsyncioTestCase):
    async def asyncSetUp(self) -> None:
        self.conn = await asyncpg.connect()
        self.addAsyncCleanup(self.conn.close)

    async def test_types(self) -> None:
        await self.conn.execute("CREATE TYPE mood AS ENUM ('sad', 'glad')")
        for i, (name, value) in enumerate([*SAMPLES, ("mood", "sad"), ("mood[]", ["glad"]), ("jsonb", '{"a": 1}')]):
            with self.subTest(name):
                await self.conn.execute(f"CREATE TABLE t{i} (v {name})")
                await self.conn.execute(f"INSERT INTO t{i} VALUES ($1)", value)
                self.assertEqual(await self.conn.fetchval(f"SELECT v FROM t{i} WHERE v = $1", value), value)
        await self.conn.set_type_codec("json", schema="pg_catalog", encoder=str, decoder=len)
        self.assertEqual(await self.conn.fetchval("SELECT $1::json", 123), 3)

    async def test_inferred_types(self) -> None:
        statement = await self.conn.prepare(
            "SELECT count(*), sum(n), avg(n) FROM generate_series(1, 3) n WHERE n = ANY($1) AND n::text LIKE $2 AND n < abs($3 + 1.0) LIMIT $4"
        )
        self.assertEqual([t.oid for t in statement.get_parameters()], [1007, 25, 1700, 20])
        self.assertEqual([a.type.name for a in statement.get_attributes()], ["int8", "int8", "numeric"])

    async def test_stale_statement(self) -> None:
        await self.conn.execute("CREATE TABLE growing AS SELECT 1 AS a")
        self.assertEqual(dict(await self.conn.fetchrow("SELECT * FROM growing")), {"a": 1})
        await self.conn.execute("ALTER TABLE growing ADD b text DEFAULT 'x'")
        self.assertEqual(dict(await self.conn.fetchrow("SELECT * FROM growing")), {"a": 1, "b": "x"})

    async def test_cursor_keeps_its_snapshot(self) -> None:
        await self.conn.execute("CREATE TABLE walked (id int PRIMARY KEY)")
        self.assertEqual(await self.conn.fetchval("INSERT INTO walked SELECT generate_series(1, 30) RETURNING id"), 1)
        seen = []
        async with self.conn.transaction():
            async for row in self.conn.cursor("SELECT id FROM walked ORDER BY id", prefetch=4):
                seen.append(row["id"])
                await self.conn.execute("INSERT INTO walked VALUES ($1)", row["id"] + 100)
        self.assertEqual(seen, list(range(1, 31)))

    async def test_bulk(self) -> None:
        await self.conn.execute("CREATE TABLE bulk (id int PRIMARY KEY, t text)")
        with self.assertRaises(asyncpg.UniqueViolationError) as caught:
            await self.conn.executemany("INSERT INTO bulk VALUES ($1)", [(1,), (2,), (1,)])
        self.assertEqual(caught.exception.constraint_name, "bulk_pkey")
        self.assertEqual(await self.conn.copy_records_to_table("bulk", records=[(1, "a"), (2, None)]), "COPY 2")
        await self.conn.copy_to_table("bulk", source=io.BytesIO(b"id;t\n3;c\n"), format="csv", delimiter=";", header=True)
        out = io.BytesIO()
        await self.conn.copy_from_query("SELECT * FROM bulk WHERE id > $1 ORDER BY id", 1, output=out, format="csv")
        self.assertEqual(out.getvalue(), b"2,\n3,c\n")

    async def test_pool_resets_connections(self) -> None:
        async with asyncpg.create_pool(min_size=1, max_size=1) as pool:
            await pool.execute("SET lock_timeout = '1s'; SELECT pg_advisory_lock(7)")
            self.assertEqual(await pool.fetchval("SHOW lock_timeout"), "0")
            self.assertTrue(await self.conn.fetchval("SELECT pg_try_advisory_lock(7)"))

    async def test_repeatable_read(self) -> None:
        writer = await asyncpg.connect()
        self.addAsyncCleanup(writer.close)
        await writer.execute("CREATE TABLE repeated AS SELECT 1 AS n")
        with self.assertRaises(asyncpg.SerializationError):
            async with self.conn.transaction(isolation="repeatable_read"):
                for _ in range(2):
                    self.assertEqual(await self.conn.fetchval("SELECT sum(n) FROM repeated"), 1)
                    await writer.execute("UPDATE repeated SET n = 2; INSERT INTO repeated VALUES (3)")
                await self.conn.execute("UPDATE repeated SET n = 4")

    async def test_timeout_cancels(self) -> None:
        with self.assertRaises(asyncio.TimeoutError):
            await self.conn.execute("SELECT pg_sleep(60)", timeout=0.2)
        self.assertEqual(await self.conn.fetchval("SELECT 1", timeout=30), 1)
