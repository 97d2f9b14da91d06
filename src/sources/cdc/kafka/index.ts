/** Reads Kafka topics as a stream, from the offsets that the history has stored. */

import { RirekiError } from '../../../model/errors.ts';
import { type InputFormat, type KafkaSettings, listOf } from '../../../model/settings.ts';
import { counted } from '../../../model/words.ts';
import { positionOf, type Stream, type StreamContext } from '../events/stream.ts';
import { Consumer, type Message } from './client.ts';
import { eventsOf, type Format } from './messages.ts';
import { type Offsets, Partitions } from './partitions.ts';

const REFRESH_MILLISECONDS = 5000;
const GATHER_MILLISECONDS = 1000;
const BATCH_BYTES = 64 * 2 ** 20;
const MESSAGES_AT_ONCE = 2000;
/**
 * This topic setting says how long compaction keeps tombstones. The client cannot read it, so Kafka's default is
 * assumed unless the user repeats the setting in `options`.
 */
const TOMBSTONE_RETENTION = 'delete.retention.ms';
const DEFAULT_TOMBSTONE_MILLISECONDS = 86_400_000;
/**
 * Messages that hold nothing for the table make no load, so the stored offsets fall behind, and Kafka's retention
 * would in time overtake them. Once they are this old, an empty load stores new ones.
 */
const STALE_POSITION_MILLISECONDS = 3_600_000;

/**
 * A load stores this position in the load log. The two times are milliseconds since 1970, and release 0.1 stored
 * neither.
 */
interface Position {
  offsets: Offsets;
  format?: Format;
  readAt?: number;
  /** When the reader last had no backlog. Every message after `offsets` was written later than this. */
  caughtUpAt?: number;
}

/** Takes the messages that are waiting. The client prefetches only so many, so a backlog is given a moment to arrive. */
async function gather(consumer: Consumer, partitions: Partitions, size: number) {
  const messages: Message[] = [];
  let bytes = 0;
  let deadline = Date.now() + GATHER_MILLISECONDS;
  const isFull = () => messages.length >= size || bytes >= BATCH_BYTES;
  while (!isFull()) {
    const wanted = Math.min(size - messages.length, MESSAGES_AT_ONCE);
    const received = await consumer.consume(wanted);
    for (const message of received) {
      messages.push(message);
      bytes += message.value?.length ?? 0;
      partitions.noteMessage(message);
    }
    if (received.length === wanted) deadline = Date.now() + GATHER_MILLISECONDS;
    else if (partitions.backlog === 0 || Date.now() > deadline) break;
  }
  return { messages, isFull: isFull() };
}

function lostTombstones(table: string, partition: string, retention: number): string {
  return (
    `${table}: follow has been behind for more than ${counted(Math.floor(retention / 3_600_000), 'hour')}, and ${partition} skips offsets. If the topic is ` +
    'compacted, Kafka may have removed deletes before they were read. Re-sync the table with load --extract. If the ' +
    `topic keeps tombstones for longer, give its ${TOMBSTONE_RETENTION} under kafka.options.`
  );
}

export async function openKafka(
  settings: KafkaSettings,
  input: InputFormat | undefined,
  { table, key, position, notice }: StreamContext,
): Promise<Stream> {
  const topics = listOf(settings.topic);
  const name = `kafka:${topics.join(',')}`;
  const { [TOMBSTONE_RETENTION]: givenRetention, ...options } = settings.options ?? {};
  const retention = Number(givenRetention ?? DEFAULT_TOMBSTONE_MILLISECONDS);
  if (!(retention >= 0))
    throw new RirekiError('config', `${table}: ${TOMBSTONE_RETENTION} must be a number of milliseconds.`);
  let stored = positionOf<Position>(position, 'offsets');
  let format: Format | undefined = input ? (input === 'debezium' ? input : 'rows') : stored?.format;
  // The end of a partition counts as read: it may be a transaction's marker, which is never delivered as a message.
  const consumer = new Consumer({ ...settings, options }, `rireki-${table}`, (end) => partitions.noteEnd(end));
  const skipsGaps = ['earliest', 'smallest', 'beginning'].includes(String(options['auto.offset.reset']));
  const partitions = new Partitions(consumer, { topics, stored: stored?.offsets, skipsGaps, notice });
  await consumer.connect(String(topics[0]));
  let caughtUpAt = stored ? stored.caughtUpAt : Date.now();
  let hasWarned = false;
  let nextRefresh = 0;
  let committed = '';

  function warnOfLostTombstones(messages: Message[]): void {
    const partition = partitions.takeSkipping();
    // Where no time is stored, the first unread message shows how far behind the reader is.
    const behindSince = caughtUpAt ?? messages[0]?.timestamp ?? Date.now();
    if (!partition || hasWarned || Date.now() - behindSince <= retention) return;
    notice(lostTombstones(table, partition, retention));
    hasWarned = true;
  }

  return {
    name,
    async read(scratch, size) {
      const readAt = Date.now();
      if (readAt >= nextRefresh) {
        await partitions.refresh();
        nextRefresh = Date.now() + REFRESH_MILLISECONDS;
      }
      const { messages, isFull } = await gather(consumer, partitions, size);
      warnOfLostTombstones(messages);
      if (!isFull && partitions.backlog === 0) caughtUpAt = readAt;

      const { offsets } = partitions;
      const reached = JSON.stringify(offsets);
      const isStale = readAt - (stored?.readAt ?? 0) >= STALE_POSITION_MILLISECONDS;
      const mustStore = stored !== undefined && isStale && reached !== JSON.stringify(stored.offsets);
      const decoded =
        messages.length || mustStore ? await eventsOf(scratch, messages, { source: name, key, format }) : undefined;
      format = decoded?.format ?? format;
      const next: Position = { offsets, format, readAt, caughtUpAt };
      return {
        events: decoded?.events,
        position: JSON.stringify(next),
        mustStore,
        isFull,
        isCaughtUp: partitions.isCaughtUp,
        backlog: { count: partitions.backlog, unit: 'message' },
        async acknowledge(isStored) {
          if (isStored) stored = next;
          // The group's offsets are only for monitoring. They are never read back, since histories may share a group.
          if (reached !== committed) consumer.commit(partitions.places);
          committed = reached;
        },
      };
    },
    close: () => consumer.close(),
  };
}
