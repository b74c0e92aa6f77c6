import assert from 'node:assert/strict'
import { once } from 'node:events'
import { test } from 'node:test'
import pg from 'pg'

/** @param {import('node:test').TestContext} t */
async function connect(t) {
  const client = new pg.Client()
  await client.connect()
  t.after(() => client.end())
  return client
}

test('untyped parameters take their columns’ types', async (t) => {
  const client = await connect(t)
  await client.query(`CREATE TABLE kinds (b bool, i int, big int8, n numeric(5, 2), f float8, t text, raw bytea, d date, ts timestamp,
    tz timestamptz, j jsonb, list text[], grid int[], absent uuid)`)
  const day = new Date(2020, 1, 29)
  const moment = new Date(2021, 5, 1, 12, 30, 0, 123)
  const values = [true, -7, '9007199254740993', '1.50', 0.1, "it's é", Buffer.from([0, 255]), day, moment, moment, { a: [1, null] }, ['a"b', null], [[1], [2]], null]
  const text = `INSERT INTO kinds VALUES (${values.map((_, i) => `$${i + 1}`)}) RETURNING *`
  assert.deepEqual((await client.query({ text, values, rowMode: 'array' })).rows, [values])
  const { rows } = await client.query('SELECT count(*), $2::interval AS span FROM kinds WHERE i = ANY($1) LIMIT $3', [[-7, 1], '1 day 2 hours', 5])
  assert.deepEqual([rows[0].count, { ...rows[0].span }], ['1', { days: 1, hours: 2 }])
})

test('the statements of one query fail together', async (t) => {
  const client = await connect(t)
  await client.query('CREATE TABLE keys (id int PRIMARY KEY)')
  await assert.rejects(client.query('INSERT INTO keys VALUES (1); INSERT INTO keys VALUES (1)'), {
    code: '23505', table: 'keys', constraint: 'keys_pkey', detail: 'Key (id)=(1) already exists.',
  })
  const results = [await client.query('INSERT INTO keys VALUES (1), (2); DELETE FROM keys WHERE id = 2; TABLE keys')].flat()
  assert.deepEqual(results.map((r) => `${r.command} ${r.rowCount}`), ['INSERT 2', 'DELETE 1', 'SELECT 1'])
  assert.equal((await client.query('')).command, null)
})

test('a pool retries serializable increments', async (t) => {
  const pool = new pg.Pool({ max: 4 })
  t.after(() => pool.end())
  await pool.query('CREATE TABLE counter AS SELECT 0 AS n')
  async function increment() {
    const client = await pool.connect()
    for (;;) {
      try {
        await client.query('BEGIN ISOLATION LEVEL SERIALIZABLE')
        const { rows } = await client.query({ name: 'read', text: 'SELECT n FROM counter' })
        await client.query({ name: 'write', text: 'UPDATE counter SET n = $1', values: [rows[0].n + 1] })
        await client.query('COMMIT')
        return client.release()
      } catch (error) {
        assert.ok(error instanceof pg.DatabaseError && error.code === '40001', String(error))
        await client.query('ROLLBACK')
      }
    }
  }
  await Promise.all(Array.from({ length: 20 }, increment))
  assert.deepEqual((await pool.query('TABLE counter')).rows, [{ n: 20 }])
})

test('repeatable read keeps its snapshot and blocks no writer', async (t) => {
  const [reader, writer] = [await connect(t), await connect(t)]
  await writer.query('CREATE TABLE repeated AS SELECT 1 AS n')
  await reader.query('BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE repeated')
  await writer.query('UPDATE repeated SET n = 2; INSERT INTO repeated VALUES (3)')
  assert.deepEqual((await reader.query('TABLE repeated')).rows, [{ n: 1 }])
  await assert.rejects(reader.query('UPDATE repeated SET n = 4'), { code: '40001' })
})

test('notifications reach an idle client', async (t) => {
  const [listener, sender] = [await connect(t), await connect(t)]
  await listener.query('LISTEN news')
  const arrival = once(listener, 'notification')
  await sender.query('SELECT pg_notify($1, $2)', ['news', 'hello'])
  assert.equal((await arrival)[0].payload, 'hello')
})
