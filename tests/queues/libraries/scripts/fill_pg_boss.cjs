const [dsn, version] = process.argv.slice(2)
const major = Number(version)
const exported = require(`pg-boss-${version}`)
const PgBoss = exported.PgBoss ?? exported
const DAY = 86400

async function main () {
  const boss = new PgBoss({ connectionString: dsn, schema: 'boss', supervise: major < 10, schedule: major < 10 })
  await boss.start()
  if (major >= 10) {
    for (const name of ['dead', 'reports', 'held', 'paused']) await boss.createQueue(name)
    await boss.createQueue('emails', { deadLetter: 'dead', partition: true })
  }
  const work = async (options, outcome) => {
    const id = await boss.send('emails', {}, options)
    await boss.fetch('emails')
    if (outcome) await (major < 10 ? boss[outcome](id) : boss[outcome]('emails', id))
  }
  await work({ onComplete: true }, 'complete')
  await work({ retryLimit: 0 }, 'fail')
  await work({ retryLimit: 1, retryDelay: DAY }, 'fail')
  await work({})
  await boss.send('emails', {})
  await boss.send('emails', {})
  await boss.send('emails', {}, { startAfter: new Date(Date.now() - DAY * 1000) })
  await boss.send('emails', {}, { startAfter: DAY })
  if (major >= 12) {
    await boss.flow([{ ref: 'parent', name: 'reports' }, { ref: 'child', name: 'held', dependsOn: ['parent'] }])
    await boss.send('paused', {})
    await boss.pauseQueue('paused')
  } else {
    await boss.send('reports', {})
  }
  await boss.stop({ graceful: false })
}

main().then(() => process.exit(0))
