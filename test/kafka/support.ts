import { randomBytes } from 'node:crypto';
import { createRequire } from 'node:module';
import { promisify } from 'node:util';

export const { KafkaConsumer, Producer } = createRequire(import.meta.url)('@confluentinc/kafka-javascript');

export const brokers = process.env.RIREKI_TEST_KAFKA;
/** The mock cluster gives each topic this many. */
export const PARTITIONS = 4;

const bytesOf = (value) =>
  value === null || Buffer.isBuffer(value)
    ? value
    : Buffer.from(typeof value === 'string' ? value : JSON.stringify(value));

/** A new topic. A message is `{ value, key, partition, time }`. */
export async function newTopic(context, properties = {}) {
  const topic = `t${randomBytes(6).toString('hex')}`;
  const producer = new Producer({ 'bootstrap.servers': brokers, dr_cb: true, log_level: 0, ...properties });
  const call = (method, ...values) => promisify(producer[method]).apply(producer, values);
  await call('connect', { topic });
  producer.setPollInterval(10);
  context.after(() => call('disconnect'));
  async function send(messages) {
    for (const { value, key = null, partition = 0, time = Date.now() } of messages) {
      producer.produce(topic, partition, bytesOf(value), bytesOf(key), time);
    }
    await call('flush', 30_000);
  }
  return { topic, send, source: { kafka: { brokers, topic } } };
}
