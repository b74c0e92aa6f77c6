import assert from 'node:assert/strict'
import PgBoss from 'pg-boss'
import { command, connectionString, count, otherJobs, report } from './queue.js'

const boss = new PgBoss(connectionString)
boss.on('error', console.error)
await boss.start()

if (command === 'work') {
  for (let i = 0; i < count; i++) await boss.work('report', ([job]) => report(job.data))
} else {
  await boss.createQueue('report')
  const unique = { singletonKey: 'first', singletonHours: 24 * 365 }
  assert.ok(await boss.send('report', { n: 0 }, unique))
  assert.equal(await boss.send('report', { n: 0 }, unique), null)
  await boss.insert(otherJobs.map((data) => ({ name: 'report', data })))
  assert.equal(await boss.getQueueSize('report'), count)

  // Each queue is a partition.
  await boss.createQueue('unused')
  await boss.schedule('unused', '0 0 1 1 *')
  await boss.deleteQueue('unused')
  assert.deepEqual(await boss.getSchedules(), [])
  await boss.maintain()
  await boss.stop()
}
