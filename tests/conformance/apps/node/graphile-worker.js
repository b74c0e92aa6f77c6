import assert from 'node:assert/strict'
import { makeWorkerUtils, run } from 'graphile-worker'
import { command, connectionString, count, otherJobs, report } from './queue.js'

if (command === 'work') {
  const runner = await run({ connectionString, concurrency: count, taskList: { report } })
  await runner.promise
} else {
  const utils = await makeWorkerUtils({ connectionString })
  await utils.migrate()
  const unique = { jobKey: 'first', queueName: 'serial' }
  const first = await utils.addJob('report', { n: 0 }, unique)
  assert.equal((await utils.addJob('report', { n: 0 }, unique)).id, first.id)
  await utils.addJobs(otherJobs.map((payload) => ({ identifier: 'report', payload })))

  const unwanted = await utils.addJob('unused', {}, { queueName: 'unused' })
  assert.equal((await utils.rescheduleJobs([unwanted.id], { priority: 5 }))[0].priority, 5)
  assert.equal((await utils.permanentlyFailJobs([unwanted.id])).length, 1)
  await utils.cleanup({ tasks: ['DELETE_PERMAFAILED_JOBS', 'GC_TASK_IDENTIFIERS', 'GC_JOB_QUEUES'] })
  await utils.release()
}
