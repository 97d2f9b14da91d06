import { fromMicros } from '../../../model/time.ts';
import type { Scratch } from '../../../sql/engine.ts';
import type { Events } from '../events/events.ts';
import { type EventRow, eventRows, eventsOf, spooled } from './events.ts';
import type { Position } from './position.ts';
import { lsnText, Server } from './server.ts';
import type { ExportedSnapshot } from './slot.ts';
import type { FollowedTable, Source } from './table.ts';

/** Reads extracts of several tables from one snapshot, whose place in the log is known exactly. */
export class Extracts {
  /** The tables that are still to be read. */
  readonly waiting: FollowedTable[];
  /** Whether an extract may be in the history. The slot that gave the snapshot must then be kept. */
  mayBeStored = false;
  private readonly source: Source;
  private readonly snapshot: ExportedSnapshot;
  private readonly isFirst: boolean;

  private constructor(source: Source, tables: FollowedTable[], snapshot: ExportedSnapshot, isFirst: boolean) {
    this.source = source;
    this.waiting = tables;
    this.snapshot = snapshot;
    this.isFirst = isFirst;
  }

  /**
   * Takes the snapshot by creating a slot, which is the only way to learn its place in the log. If the tables have no
   * slot yet, this one is kept for them.
   */
  static async begin(source: Source, tables: FollowedTable[]): Promise<Extracts> {
    const isFirst = !(await source.slot.state());
    const snapshot = await source.slot.pending.create({ isTemporary: !isFirst }, source.signal);
    return new Extracts(source, tables, snapshot, isFirst);
  }

  get lsn(): bigint {
    return this.snapshot.lsn;
  }

  get asOf() {
    return fromMicros(this.snapshot.micros);
  }

  /**
   * Returns a table's position after its extract. A table that re-syncs reads on from where it was, so that the changes
   * just before the snapshot get their own versions too.
   */
  positionOf({ position, checked }: FollowedTable): Position {
    const [lsn, since] = [lsnText(this.snapshot.lsn), String(this.snapshot.micros)];
    const isShared = position ? position.isShared : true;
    const atSnapshot = { slot: this.source.slot.name, lsn, since, time: since, table: checked.entry.state, isShared };
    if (!position || (position.table ?? checked).id !== checked.id) return atSnapshot;
    return { ...atSnapshot, lsn: position.lsn, nextSequence: position.nextSequence, extractLsn: lsn };
  }

  /**
   * Reads a table as the snapshot has it. A truncate or a rewrite empties a table even for older snapshots, so nothing
   * is returned if the table has changed in the catalog since it was checked.
   */
  async read(scratch: Scratch, table: FollowedTable): Promise<Events | undefined> {
    const { server, signal } = this.source;
    const { name, isPartitioned, attributes } = table.checked;
    const layout = await table.layoutOf(attributes);
    const from = `${isPartitioned ? '' : 'only '}${name}`;
    const reader = await Server.connect(server.driver);
    async function* rows(): AsyncIterable<EventRow[]> {
      const query = `select ${attributes.map((attribute) => server.name(attribute.name)).join(', ')} from ${from}`;
      for await (const tuples of reader.batches(query, '')) {
        signal.throwIfAborted();
        const changes = tuples.map((after) => ({ action: 'insert' as const, micros: null, sequence: null, after }));
        yield await eventRows(server, layout, '', changes);
      }
    }
    try {
      await reader.rows(
        `begin isolation level repeatable read read only; set transaction snapshot ${server.text(this.snapshot.name)};
         select from ${from} limit 0`,
      );
      // That query has locked the table against such changes until it is read.
      if (!table.isAsChecked(await table.currentEntry())) return undefined;
      return eventsOf(scratch, await spooled(scratch, rows()), '', layout);
    } finally {
      await reader.close();
    }
  }

  /** Call it once an extract is stored. Returns whether that has made the slot permanent. */
  async keepSlot(): Promise<boolean> {
    if (!this.isFirst || (await this.source.slot.state())) return false;
    await this.source.slot.settle();
    return true;
  }

  async close(): Promise<void> {
    await this.snapshot.close();
    if (!this.isFirst || !this.mayBeStored) await this.source.slot.pending.drop();
  }
}
