// Synchronizes and queries with Sequelize, and prints the tables that it finds.
import assert from 'node:assert/strict'
import { DataTypes, ForeignKeyConstraintError, Op, OptimisticLockError, Sequelize, Transaction, UniqueConstraintError } from 'sequelize'

const db = new Sequelize(String(process.env.DATABASE_URL), { logging: false })
const Team = db.define('team', {
  name: { type: DataTypes.STRING(40), allowNull: false, unique: true },
  league: { type: DataTypes.ENUM('north', 'south'), defaultValue: 'north' },
  season: DataTypes.RANGE(DataTypes.DATEONLY),
  motto: { type: DataTypes.TSVECTOR, comment: 'As printed' },
}, { version: true })
const Player = db.define('player', {
  id: { type: DataTypes.UUID, defaultValue: DataTypes.UUIDV4, primaryKey: true },
  goals: { type: DataTypes.INTEGER, defaultValue: 0 },
  profile: DataTypes.JSONB,
  shirts: DataTypes.ARRAY(DataTypes.INTEGER),
}, { paranoid: true, indexes: [{ fields: ['profile'], using: 'gin' }, { fields: ['goals'], where: { goals: { [Op.gt]: 0 } } }] })
Team.hasMany(Player, { onDelete: 'CASCADE' })
Player.belongsTo(Team)

await db.sync({})
await db.drop({})
await db.sync({})
await db.sync({ alter: true })
const schema = db.getQueryInterface()
await db.transaction(async (transaction) => {
  await schema.addColumn('teams', 'founded', DataTypes.INTEGER, { transaction })
  await schema.changeColumn('teams', 'founded', { type: DataTypes.BIGINT, defaultValue: 1900 }, { transaction })
  await schema.renameColumn('teams', 'founded', 'since', { transaction })
})

const players = [{ goals: 2, profile: { foot: 'left' }, shirts: [7, 9] }, { profile: { foot: 'right' }, shirts: [1] }]
const motto = db.fn('to_tsvector', 'Always rowing')
const team = await Team.create({ name: 'Otters', season: ['2020-01-01', '2021-01-01'], motto, players }, { include: Player })
await assert.rejects(Team.create({ name: 'Otters' }), UniqueConstraintError)
await assert.rejects(Player.create({ teamId: 999 }), ForeignKeyConstraintError)
assert.equal((await Team.findOrCreate({ where: { name: 'Herons' } }))[1], true)
assert.equal((await Team.findOrCreate({ where: { name: 'Herons' } }))[1], false)
await Team.upsert({ name: 'Herons', league: 'south' })
assert.equal(await Team.count({ where: { league: 'south' } }), 1)
assert.equal(await Team.count({ where: { motto: { [Op.match]: db.fn('to_tsquery', 'rows') } } }), 1)
assert.equal(await Player.count({ where: { 'profile.foot': 'left', shirts: { [Op.contains]: [9] } }, include: Team }), 1)

const stale = await Team.findOne({ where: { name: 'Otters' }, rejectOnEmpty: true })
await team.update({ league: 'south' })
await assert.rejects(stale.update({ name: 'Seals' }), OptimisticLockError)
await assert.rejects(db.transaction({ isolationLevel: Transaction.ISOLATION_LEVELS.SERIALIZABLE }, async (transaction) => {
  for (const player of await Player.findAll({ lock: true, transaction })) await player.increment('goals', { transaction })
  assert.equal(await Player.sum('goals', { transaction }), 4)
  throw new RangeError('undo')
}), RangeError)
assert.equal(await Player.sum('goals'), 2)
await Player.destroy({ where: { goals: 0 } })
assert.deepEqual([await Player.count(), await Player.count({ paranoid: false })], [1, 2])
await team.destroy()
assert.equal(await Player.count({ paranoid: false }), 0)

/**
 * Sequelize asks for these, and for an enum's special values, in no order.
 * @param {object} list
 */
const sorted = (list) => Object.values(list).map((item) => JSON.stringify(item, (key, v) => (key === 'special' ? v.sort() : v))).sort()
for (const table of (await schema.showAllTables()).filter((name) => name !== 'bare').sort()) { // it refuses a table without columns
  console.log(table, sorted(Object.entries(await schema.describeTable(table))))
  console.log(sorted(await schema.showIndex(table)), sorted(await schema.getForeignKeyReferencesForTable(table)))
}
await db.close()
