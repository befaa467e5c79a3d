const [connectionString, version] = process.argv.slice(2)
const { makeWorkerUtils, runOnce } = require(`graphile-worker-${version}`)
const tomorrow = new Date(Date.now() + 86400e3)

async function main () {
  const utils = await makeWorkerUtils({ connectionString })
  await utils.migrate()
  const work = emails => runOnce({ connectionString, taskList: { emails } })

  await utils.addJob('emails', {}, { maxAttempts: 1 })
  const retried = await utils.addJob('emails', {})
  await work(() => { throw new Error('as planned') })
  await utils.rescheduleJobs([retried.id], { runAt: tomorrow })

  // The worker dies during this job's last try, and leaves its serial queue locked.
  await utils.addJob('emails', {}, { maxAttempts: 1, queueName: 'account' })
  await work(async () => {
    await utils.addJob('held', {}, { queueName: 'account' })
    await utils.addJob('emails', {}, { queueName: 'other account' })
    for (const task of ['emails', 'emails', 'reports']) await utils.addJob(task, {})
    await utils.addJob('emails', {}, { runAt: tomorrow })
    process.exit(0)
  })
}

main()
