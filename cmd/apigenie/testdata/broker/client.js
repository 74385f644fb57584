// KAFKAJS SERVERS MECHANISM: produces standard input, and prints what a group then reads.
const [library, servers, mechanism] = process.argv.slice(2)
const { Kafka, logLevel } = require(library)

async function main() {
  const sasl = mechanism ? { mechanism, username: 'ann', password: 'secret' } : undefined
  const kafka = new Kafka({ brokers: servers.split(','), sasl, logLevel: logLevel.NOTHING })
  const producer = kafka.producer()
  await producer.connect()
  await producer.send({ topic: 'js', messages: [{ value: require('fs').readFileSync(0) }] })
  await producer.disconnect()
  const consumer = kafka.consumer({ groupId: 'js', maxWaitTimeInMs: 100 })
  await consumer.subscribe({ topic: 'js', fromBeginning: true })
  const message = await new Promise((resolve, reject) => {
    consumer.on(consumer.events.CRASH, event => reject(event.payload.error))
    consumer.run({ eachMessage: async ({ message }) => resolve(message) })
  })
  process.stdout.write(message.value)
  await consumer.disconnect()
}
main()
