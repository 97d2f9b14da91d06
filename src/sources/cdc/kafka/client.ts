import { promisify } from 'node:util';
import { messageOf, RirekiError } from '../../../model/errors.ts';
import { type KafkaSettings, listOf } from '../../../model/settings.ts';
import { optionalPackage } from '../../../system/optional.ts';

const CLIENT = '@confluentinc/kafka-javascript';
const TIMEOUT_MILLISECONDS = 10_000;
/** librdkafka's codes for a failed handshake, and for refused credentials or rights. */
const REFUSALS = [-181, -169, 29, 30, 31, 58];
const UNKNOWN = -1;

/** An offset in one partition. */
export interface Place {
  topic: string;
  partition: number;
  offset: number;
}

export interface Message extends Place {
  key?: Buffer | string | null;
  value: Buffer | null;
  /** Milliseconds since 1970. */
  timestamp?: number;
}

interface Metadata {
  topics: { name: string; partitions: { id: number }[] }[];
}

type Callback<T> = (error: Error | null, value: T) => void;

/**
 * These are the parts of the client that we use. The package is an optional dependency, so its own types may be
 * missing.
 */
interface NativeConsumer {
  on(event: 'event.error', listener: (error: Error) => void): void;
  on(event: 'partition.eof', listener: (end: Place) => void): void;
  connect(options: object, done: Callback<Metadata>): void;
  disconnect(done: Callback<unknown>): void;
  getMetadata(options: object, done: Callback<Metadata>): void;
  queryWatermarkOffsets(
    topic: string,
    partition: number,
    timeout: number,
    done: Callback<{ lowOffset: number; highOffset: number }>,
  ): void;
  assign(places: Place[]): void;
  commit(places: Place[]): void;
  consume(count: number, done: Callback<Message[]>): void;
  setDefaultConsumeTimeout(milliseconds: number): void;
  setDefaultIsTimeoutOnlyForFirstMessage(only: boolean): void;
}

function nativeClient(): { KafkaConsumer: new (properties: object, topicProperties: object) => NativeConsumer } {
  return optionalPackage(CLIENT, 'Following Kafka');
}

function refusedSettings(reason: string, cause: unknown): RirekiError {
  return new RirekiError('config', `The Kafka client refused its settings: ${reason}. Check ssl, sasl and options.`, {
    cause,
  });
}

/** `ssl: { ca_location: … }` is librdkafka's `ssl.ca.location`. */
function securityOf({ ssl, sasl }: KafkaSettings): Record<string, unknown> {
  const files = Object.entries(typeof ssl === 'object' ? ssl : {});
  return {
    'security.protocol': `${sasl ? 'sasl_' : ''}${ssl ? 'ssl' : 'plaintext'}`,
    ...Object.fromEntries(
      files.map(([name, value]) => [`ssl.${name.replaceAll('_', '.').replace(/^ssl\./, '')}`, value]),
    ),
    ...(sasl && {
      'sasl.mechanism': sasl.mechanism.toUpperCase(),
      'sasl.username': sasl.username,
      'sasl.password': sasl.password,
    }),
  };
}

function propertiesOf(settings: KafkaSettings, group: string): Record<string, unknown> {
  return {
    'client.id': 'rireki',
    'group.id': group,
    'fetch.wait.max.ms': 100,
    'fetch.queue.backoff.ms': 20,
    'allow.auto.create.topics': false,
    log_level: 0,
    ...securityOf(settings),
    ...settings.options,
    'bootstrap.servers': listOf(settings.brokers).join(','),
    'enable.auto.commit': false,
    'enable.partition.eof': true,
    'auto.offset.reset': 'error',
  };
}

/** Wraps the client's consumer in promises and our errors. It joins no group: we assign its partitions and offsets. */
export class Consumer {
  private readonly native: NativeConsumer;
  private readonly brokers: string;
  /** The client reports refused credentials as an event, while the call that needed them only times out. */
  private refusal?: Error;

  constructor(settings: KafkaSettings, group: string, onEnd: (end: Place) => void) {
    const { KafkaConsumer } = nativeClient();
    this.brokers = listOf(settings.brokers).join(', ');
    try {
      this.native = new KafkaConsumer(propertiesOf(settings, group), { 'auto.offset.reset': 'error' });
    } catch (cause) {
      throw refusedSettings(messageOf(cause), cause);
    }
    this.native.setDefaultConsumeTimeout(100);
    this.native.setDefaultIsTimeoutOnlyForFirstMessage(true);
    this.native.on('partition.eof', onEnd);
    this.native.on('event.error', (error) => {
      if ('code' in error && REFUSALS.includes(Number(error.code))) this.refusal = error;
    });
  }

  private async call<T>(work: (done: Callback<T>) => void): Promise<T> {
    try {
      return await promisify(work)();
    } catch (cause) {
      // When librdkafka cannot make a client, only the stack has the whole of its message.
      if (
        cause instanceof Error &&
        'code' in cause &&
        cause.code === UNKNOWN &&
        /^Error: .*: /.test(cause.stack ?? '')
      ) {
        throw refusedSettings(String(cause.stack?.split('\n')[0]).slice('Error: '.length), cause);
      }
      const reason = messageOf(this.refusal ?? cause);
      const remedy = this.refusal ? 'Check ssl and sasl.' : 'Check brokers, and ssl and sasl if they need them.';
      throw new RirekiError('connection', `Cannot read from Kafka at ${this.brokers}: ${reason}. ${remedy}`, { cause });
    }
  }

  async connect(topic: string): Promise<void> {
    await this.call<Metadata>((done) => this.native.connect({ topic, timeout: TIMEOUT_MILLISECONDS }, done));
  }

  async partitionsOf(topic: string): Promise<number[]> {
    const { topics } = await this.call<Metadata>((done) =>
      this.native.getMetadata({ topic, timeout: TIMEOUT_MILLISECONDS }, done),
    );
    return topics.find(({ name }) => name === topic)?.partitions.map(({ id }) => id) ?? [];
  }

  /** The oldest offset that Kafka still has, and the offset that the next message will get. */
  watermarks(topic: string, partition: number): Promise<{ lowOffset: number; highOffset: number }> {
    return this.call((done) => this.native.queryWatermarkOffsets(topic, partition, TIMEOUT_MILLISECONDS, done));
  }

  assign(places: Place[]): void {
    this.native.assign(places);
  }

  consume(count: number): Promise<Message[]> {
    return this.call((done) => this.native.consume(count, done));
  }

  commit(places: Place[]): void {
    this.native.commit(places);
  }

  async close(): Promise<void> {
    await new Promise((done) => this.native.disconnect(done));
  }
}
