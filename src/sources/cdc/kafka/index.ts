import { type InputFormat, type KafkaSettings, listOf } from '../../../model/settings.ts';
import { positionOf, type Stream, type StreamContext } from '../events/stream.ts';
import { Consumer, type Message } from './client.ts';
import { eventsOf, type Format } from './messages.ts';
import { type Offsets, Partitions } from './partitions.ts';

const SURVEY_MILLISECONDS = 5000;
const GATHER_MILLISECONDS = 1000;
const BATCH_BYTES = 64 * 2 ** 20;
const MESSAGES_AT_ONCE = 2000;

interface Position {
  offsets: Offsets;
  format?: Format;
}

/** Takes what is waiting. The client fetches ahead only so far, so a backlog is given a moment to arrive. */
async function gather(consumer: Consumer, partitions: Partitions, size: number) {
  const messages: Message[] = [];
  let bytes = 0;
  let patience = Date.now() + GATHER_MILLISECONDS;
  const isFull = () => messages.length >= size || bytes >= BATCH_BYTES;
  while (!isFull()) {
    const wanted = Math.min(size - messages.length, MESSAGES_AT_ONCE);
    const received = await consumer.consume(wanted);
    for (const message of received) {
      messages.push(message);
      bytes += message.value?.length ?? 0;
      partitions.reach({ ...message, offset: message.offset + 1 });
    }
    if (received.length === wanted) patience = Date.now() + GATHER_MILLISECONDS;
    else if (partitions.backlog === 0 || Date.now() > patience) break;
  }
  return { messages, isFull: isFull() };
}

export async function openKafka(
  settings: KafkaSettings,
  input: InputFormat | undefined,
  { table, key, position, notice }: StreamContext,
): Promise<Stream> {
  const topics = listOf(settings.topic);
  const name = `kafka:${topics.join(',')}`;
  const stored = positionOf<Position>(position, 'offsets');
  let format: Format | undefined = input ? (input === 'debezium' ? input : 'rows') : stored?.format;
  // A partition may end in a transaction's marker, which is never delivered.
  const consumer = new Consumer(settings, `rireki-${table}`, (end) => partitions.reach(end));
  const skipsGaps = ['earliest', 'smallest', 'beginning'].includes(String(settings.options?.['auto.offset.reset']));
  const partitions = new Partitions(consumer, { topics, stored: stored?.offsets, skipsGaps, notice });
  await consumer.connect(String(topics[0]));
  let nextSurvey = 0;
  let acknowledged = '';

  return {
    name,
    async read(scratch, size) {
      if (Date.now() >= nextSurvey) {
        await partitions.survey();
        nextSurvey = Date.now() + SURVEY_MILLISECONDS;
      }
      const { messages, isFull } = await gather(consumer, partitions, size);
      const decoded = messages.length ? await eventsOf(scratch, messages, { source: name, key, format }) : undefined;
      format = decoded?.format ?? format;
      const reached = JSON.stringify({ offsets: partitions.offsets, format } satisfies Position);
      return {
        events: decoded?.events,
        position: reached,
        isFull,
        isCaughtUp: partitions.isCaughtUp,
        backlog: { count: partitions.backlog, unit: 'message' },
        async acknowledge() {
          if (reached !== acknowledged) consumer.commit(partitions.places);
          acknowledged = reached;
        },
      };
    },
    close: () => consumer.close(),
  };
}
