// What the job queues that TestAppQueues describes have in common.
import assert from 'node:assert/strict'

export const [command, countText, url] = process.argv.slice(2)
export const count = Number(countText)
export const connectionString = String(process.env.DATABASE_URL)

/** The jobs but the first, which is added under a unique key. */
export const otherJobs = Array.from({ length: count - 1 }, (_, i) => ({ n: i + 1 }))

/** @param {unknown} payload */
export async function report(payload) {
  const { n } = /** @type {{n: number}} */ (payload)
  assert.equal((await fetch(`${url}/${n}`)).status, 200)
}
