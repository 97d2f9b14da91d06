import { RirekiError } from '../../../model/errors.ts';
import { counted } from '../../../model/words.ts';
import type { Consumer, Place } from './client.ts';

/** The next offset to read, by topic and then by partition. */
export type Offsets = Record<string, Record<string, number>>;

interface Partition extends Place {
  /** The offset after its last message, at the latest refresh. */
  end: number;
  /** This was its end when the stream was opened. Reading this far counts as having caught up. */
  goal: number;
}

interface Options {
  topics: string[];
  stored?: Offsets;
  /** Whether the user has agreed to continue when Kafka has deleted unread messages. */
  skipsGaps: boolean;
  notice(message: string): void;
}

const nameOf = ({ topic, partition }: Omit<Place, 'offset'>) => `${topic}[${partition}]`;

/** Tracks how far each partition has been read, starting from the offsets that the history has stored. */
export class Partitions {
  private readonly consumer: Consumer;
  private readonly options: Options;
  private readonly known = new Map<string, Partition>();
  private skipping?: string;

  constructor(consumer: Consumer, options: Options) {
    this.consumer = consumer;
    this.options = options;
  }

  get places(): Place[] {
    return [...this.known.values()].map(({ topic, partition, offset }) => ({ topic, partition, offset }));
  }

  get offsets(): Offsets {
    const offsets: Offsets = structuredClone(this.options.stored ?? {});
    for (const { topic, partition, offset } of this.places) offsets[topic] = { ...offsets[topic], [partition]: offset };
    return offsets;
  }

  get backlog(): number {
    return [...this.known.values()].reduce((sum, { offset, end }) => sum + Math.max(end - offset, 0), 0);
  }

  get isCaughtUp(): boolean {
    return [...this.known.values()].every(({ offset, goal }) => offset >= goal);
  }

  /** Notes that everything before `end.offset` has been read. */
  noteEnd(end: Place): void {
    const known = this.known.get(nameOf(end));
    if (known) known.offset = Math.max(known.offset, end.offset);
  }

  noteMessage(message: Place): void {
    if (message.offset > (this.known.get(nameOf(message))?.offset ?? message.offset)) this.skipping = nameOf(message);
    this.noteEnd({ ...message, offset: message.offset + 1 });
  }

  /** Returns a partition whose messages have skipped an offset since the last call, as they do after compaction. */
  takeSkipping(): string | undefined {
    const { skipping } = this;
    this.skipping = undefined;
    return skipping;
  }

  /** Asks the brokers for new partitions, for each one's end, and for deleted messages, which the client may not report. */
  async refresh(): Promise<void> {
    let hasChanged = false;
    for (const topic of this.options.topics) {
      const partitions = await this.consumer.partitionsOf(topic);
      const wasRead = Boolean(this.offsets[topic]);
      if (!partitions.length) {
        // A broker that has just started knows no topics yet, so one that was read before is worth another try.
        const code = wasRead ? 'connection' : 'not_found';
        throw new RirekiError(code, `Kafka has no topic ${topic} that this user may read. Check its name.`);
      }
      for (const partition of partitions) {
        const { lowOffset, highOffset } = await this.consumer.watermarks(topic, partition);
        const known = this.known.get(nameOf({ topic, partition }));
        // A new topic is read from whatever it still has. A partition added to a known topic must be read whole.
        const wanted = known?.offset ?? this.options.stored?.[topic]?.[partition] ?? (wasRead ? 0 : lowOffset);
        const place = {
          topic,
          partition,
          offset: this.startOf({ topic, partition, offset: wanted }, lowOffset, highOffset),
        };
        this.known.set(nameOf(place), { ...place, end: highOffset, goal: known?.goal ?? highOffset });
        hasChanged ||= place.offset !== known?.offset;
      }
    }
    if (hasChanged) this.consumer.assign(this.places);
  }

  /**
   * Returns the offset to read next. If the partition no longer has the wanted one, continuing needs the user's
   * consent.
   */
  private startOf(wanted: Place, first: number, end: number): number {
    const { offset } = wanted;
    if (offset >= first && offset <= end) return offset;
    const gap =
      offset < first
        ? `Kafka has deleted ${counted(first - offset, 'message')} of ${nameOf(wanted)} that this history has not stored, from offset ${offset}`
        : `${nameOf(wanted)} ends at offset ${end}, before the stored offset ${offset}, so the topic was recreated or truncated`;
    const resync = 're-sync the table with load --extract';
    if (!this.options.skipsGaps) {
      const setting = 'options: { auto.offset.reset: earliest }';
      throw new RirekiError('guard', `${gap}. To continue from what is left, ${resync} and set ${setting}.`);
    }
    this.options.notice(`${gap}. Going on from offset ${first}; ${resync}.`);
    return first;
  }
}
