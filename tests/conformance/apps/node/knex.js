// Migrates and queries with knex, and prints the columns that it finds.
import assert from 'node:assert/strict'
import knex from 'knex'

/** @typedef {import('knex').Knex} Knex */

/** @type {Record<string, import('knex').Knex.Migration>} */
const migrations = {
  create: {
    /** @param {Knex} db */
    up: (db) => db.schema.createTable('shops', (t) => {
      t.increments()
      t.string('name', 40).notNullable().unique().comment('On the sign')
      t.enu('size', ['small', 'large'], { useNative: true, enumName: 'shop_size' }).defaultTo('small')
      t.uuid('token').defaultTo(db.fn.uuid())
      t.timestamps(true, true)
    }).createTable('goods', (t) => {
      t.bigIncrements()
      t.integer('shop_id').references('shops.id').onDelete('CASCADE').index()
      t.integer('price').checkPositive()
      t.jsonb('facts').index('goods_facts', { indexType: 'gin' })
      t.specificType('tags', 'text[]')
    }),
    /** @param {Knex} db */
    down: (db) => db.schema.dropTable('goods').dropTable('shops').raw('DROP TYPE shop_size'),
  },
  change: {
    /** @param {Knex} db */
    up: (db) => db.schema.alterTable('goods', (t) => {
      t.decimal('price', 8, 2).notNullable().defaultTo(1).alter()
      t.renameColumn('tags', 'labels')
    }),
    /** @param {Knex} db */
    down: (db) => db.schema.alterTable('goods', (t) => t.renameColumn('labels', 'tags')),
  },
}

/** @type {import('knex').Knex.MigrationSource<string>} */
const migrationSource = {
  getMigrations: async () => Object.keys(migrations),
  getMigrationName: (name) => name,
  getMigration: async (name) => migrations[name],
}

const db = knex({ client: 'pg', connection: process.env.DATABASE_URL, migrations: { migrationSource } })
await db.migrate.latest()
await db.migrate.rollback()
assert.equal(await db.schema.hasTable('shops'), false)
assert.deepEqual(await db.migrate.latest(), [1, ['create', 'change']])
assert.ok(await db.schema.hasColumn('goods', 'labels'))

const [{ id }] = await db('shops').insert({ name: 'Corner' }).returning('id')
await db('shops').insert([{ name: 'Corner', size: 'large' }, { name: 'Market' }]).onConflict('name').merge(['size'])
assert.deepEqual(await db('shops').orderBy('name').pluck('size'), ['large', 'small'])
await assert.rejects(db('shops').insert({ name: 'Market' }), { code: '23505', constraint: 'shops_name_unique' })
await db.batchInsert('goods', [1, 2, 3].map((price) => ({ shop_id: id, price, facts: { odd: price % 2 === 1 }, labels: ['a'] })), 2)
assert.deepEqual(await db('goods').whereJsonSupersetOf('facts', { odd: true }).orderBy('price').pluck('price'), ['1.00', '3.00'])

await db.transaction(async (tx) => {
  const cheapest = await tx('goods').orderBy('price').forUpdate().skipLocked().first()
  await tx('goods').where({ id: cheapest.id }).increment('price', 10)
  await assert.rejects(tx.transaction((inner) => inner('goods').update({ price: -1 })), { code: '23514' })
}, { isolationLevel: 'serializable' })
const totals = db('shops').leftJoin('goods', 'shop_id', 'shops.id').groupBy('name').orderBy('name').select('name').sum('price')
assert.deepEqual(await totals, [{ name: 'Corner', sum: '16.00' }, { name: 'Market', sum: null }])
assert.equal(await db('shops').where({ id }).del(), 1)
assert.deepEqual(await db('goods'), [])

for (const table of await db('pg_tables').where({ schemaname: 'public' }).orderBy('tablename').pluck('tablename')) {
  console.log(table, JSON.stringify(Object.entries(await db(table).columnInfo()).sort(), null, 1))
}
await db.destroy()
