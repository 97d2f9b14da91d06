import { RirekiError } from '../../../model/errors.ts';
import { counted } from '../../../model/words.ts';
import type { Consumer, Place } from './client.ts';

/** The next offset to read, by topic and then by partition. */
export type Offsets = Record<string, Record<string, number>>;

interface Partition extends Place {
  /** Its end when last seen, and when first seen. */
  end: number;
  goal: number;
}

interface Options {
  topics: string[];
  stored?: Offsets;
  /** Whether the user has agreed to go on when messages are gone. */
  skipsGaps: boolean;
  notice(message: string): void;
}

/** How far each partition has been read. We keep this ourselves: the consumer group only hears of it afterwards. */
export class Partitions {
  private readonly consumer: Consumer;
  private readonly options: Options;
  private readonly known = new Map<string, Partition>();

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

  /** Notes that everything before `offset` has been read. */
  reach({ topic, partition, offset }: Place): void {
    const known = this.known.get(`${topic}[${partition}]`);
    if (known) known.offset = Math.max(known.offset, offset);
  }

  /** Finds new partitions, each one's end, and any gap: the client does not always report one. */
  async survey(): Promise<void> {
    let hasChanged = false;
    for (const topic of this.options.topics) {
      const partitions = await this.consumer.partitionsOf(topic);
      if (!partitions.length) {
        // A broker that has just started knows no topics yet.
        const code = this.options.stored?.[topic] || this.known.has(`${topic}[0]`) ? 'connection' : 'not_found';
        throw new RirekiError(code, `Kafka has no topic ${topic} that this user may read. Check its name.`);
      }
      for (const partition of partitions) {
        const name = `${topic}[${partition}]`;
        const { lowOffset, highOffset } = await this.consumer.watermarks(topic, partition);
        const known = this.known.get(name);
        const wanted = known?.offset ?? this.options.stored?.[topic]?.[partition] ?? lowOffset;
        const offset = await this.acrossGap({ topic, partition, offset: wanted }, lowOffset, highOffset);
        this.known.set(name, { topic, partition, offset, end: highOffset, goal: known?.goal ?? highOffset });
        hasChanged ||= offset !== known?.offset;
      }
    }
    if (hasChanged) this.consumer.assign(this.places);
  }

  private async acrossGap({ topic, partition, offset }: Place, first: number, end: number): Promise<number> {
    if (offset >= first && offset <= end) return offset;
    // Messages that said nothing about our table are acknowledged without a load, so only the group knows of them.
    if (offset < first && (await this.consumer.committed(topic, partition)) >= first) return first;
    const gap =
      offset < first
        ? `Kafka has deleted ${counted(first - offset, 'message')} of ${topic}[${partition}] unread, from offset ${offset}`
        : `${topic}[${partition}] ends at offset ${end}, before the stored ${offset}: the topic was made anew or cut`;
    const resync = 're-sync the table with load --extract';
    if (!this.options.skipsGaps) {
      const setting = 'options: { auto.offset.reset: earliest }';
      throw new RirekiError('guard', `${gap}. To go on from what is left, ${resync} and set ${setting}.`);
    }
    this.options.notice(`${gap}. Going on from offset ${first}; ${resync}.`);
    return first;
  }
}
