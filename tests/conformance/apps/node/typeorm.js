// Synchronizes, migrates and queries with TypeORM, and prints the tables that it finds.
import assert from 'node:assert/strict'
import { ArrayContains, DataSource, EntitySchema, ILike, TableColumn } from 'typeorm'

/**
 * @typedef {{id: string, name: string, cuisine: string, version: number, dishes: Dish[]}} Cook
 * @typedef {{id: number, title: string, price: string, words: string, tags: string[], facts: object, cook: Cook}} Dish
 * @typedef {import('typeorm').QueryRunner} QueryRunner
 */

/**
 * @template T
 * @typedef {import('typeorm').EntitySchemaOptions<T>} Options
 */

const Cook = new EntitySchema(/** @type {Options<Cook>} */ ({
  name: 'cook',
  columns: {
    id: { type: 'uuid', primary: true, generated: 'uuid' },
    name: { type: 'varchar', length: 40, unique: true, comment: 'On the apron' },
    cuisine: { type: 'enum', enum: ['thai', 'greek'], default: 'thai' },
    version: { type: 'int', version: true },
  },
  relations: { dishes: { type: 'one-to-many', target: 'dish', inverseSide: 'cook', cascade: true } },
}))

const Dish = new EntitySchema(/** @type {Options<Dish>} */ ({
  name: 'dish',
  columns: {
    id: { type: 'int', primary: true, generated: true },
    title: { type: 'text' },
    price: { type: 'numeric', precision: 6, scale: 2, default: 5 },
    words: { type: 'tsvector', generatedType: 'STORED', asExpression: `to_tsvector('english', title)`, insert: false, update: false },
    tags: { type: 'text', array: true, default: [] },
    facts: { type: 'jsonb', nullable: true },
  },
  relations: { cook: { type: 'many-to-one', target: 'cook', onDelete: 'CASCADE' } },
  indices: [{ columns: ['title'], where: 'price > 0' }],
  checks: [{ expression: 'price >= 0' }],
}))

class AddRating1700000000000 {
  /** @param {QueryRunner} runner */
  async up(runner) {
    await runner.addColumn('dish', new TableColumn({ name: 'stars', type: 'smallint', isNullable: true }))
    await runner.renameColumn('dish', 'stars', 'rating')
  }

  /** @param {QueryRunner} runner */
  async down(runner) {
    await runner.dropColumn('dish', 'rating')
  }
}

const db = new DataSource({
  type: 'postgres', url: process.env.DATABASE_URL, entities: [Cook, Dish], migrations: [AddRating1700000000000], synchronize: true,
})
await db.initialize()
const pendingChanges = async () => (await db.driver.createSchemaBuilder().log()).upQueries.map((q) => q.query)
assert.deepEqual(await pendingChanges(), [])
await db.runMigrations()
assert.deepEqual(await pendingChanges(), ['ALTER TABLE "dish" DROP COLUMN "rating"'])
await db.undoLastMigration()
assert.deepEqual(await pendingChanges(), [])

const cooks = db.getRepository(Cook)
const dishes = db.getRepository(Dish)
const ann = await cooks.save({ name: 'Ann', dishes: [{ title: 'Fried noodles', tags: ['hot'] }, { title: 'Rice', facts: { vegan: true } }] })
await assert.rejects(cooks.insert({ name: 'Ann' }), { code: '23505' })
await cooks.upsert([{ name: 'Ann', cuisine: 'greek' }, { name: 'Bo' }], ['name'])
const [page, total] = await cooks.findAndCount({ relations: { dishes: true }, order: { name: 'ASC' }, take: 1 })
assert.deepEqual([page[0].cuisine, page[0].dishes.length, total], ['greek', 2, 2])
assert.equal(await dishes.countBy({ tags: ArrayContains(['hot']), cook: { name: ILike('a%') } }), 1)
assert.equal(await dishes.createQueryBuilder().where('words @@ plainto_tsquery(:q)', { q: 'frying' }).getCount(), 1)

await db.transaction('REPEATABLE READ', async (tx) => {
  const rice = await tx.findOneOrFail(Dish, { where: { title: 'Rice' }, lock: { mode: 'pessimistic_write' } })
  await tx.increment(Dish, { id: rice.id }, 'price', 2)
  await assert.rejects(tx.transaction((inner) => inner.update(Dish, rice.id, { price: '-1' })), { code: '23514' })
})
assert.equal((await dishes.findOneByOrFail({ title: 'Rice' })).price, '7.00')
await cooks.delete(ann.id)
assert.equal(await dishes.count(), 0)

const runner = db.createQueryRunner()
/** @type {{tablename: string}[]} */
const tables = await db.query(`SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1`)
for (const { tablename } of tables) {
  for (const [key, value] of Object.entries((await runner.getTable(tablename)) ?? {})) {
    console.log(key, Array.isArray(value) ? value.map((item) => JSON.stringify(item)).sort() : value)
  }
}
await runner.release()
await db.dropDatabase()
await db.destroy()
