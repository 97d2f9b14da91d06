import { RirekiError } from '../../../model/errors.ts';
import { fromMicros } from '../../../model/time.ts';
import type { Scratch } from '../../../sql/engine.ts';
import type { Events } from '../events/events.ts';
import { type EventRow, eventsOf, extractRows, spooled } from '../log/events.ts';
import { lsnText } from '../log/position.ts';
import type { Extracts } from '../log/reader.ts';
import type { Position } from './position.ts';
import { Server } from './server.ts';
import type { ExportedSnapshot } from './slot.ts';
import type { SlotTable, Source } from './table.ts';

/** Reads extracts of several tables from one snapshot, whose place in the log is known exactly. */
export class SlotExtracts implements Extracts<SlotTable> {
  /** The tables that are still to be read. */
  readonly waiting: SlotTable[];
  /** Whether an extract may be in the history. The slot that gave the snapshot must then be kept. */
  private mayBeStored = false;
  private readonly source: Source;
  private readonly snapshot: ExportedSnapshot;
  private readonly isFirst: boolean;

  private constructor(source: Source, tables: SlotTable[], snapshot: ExportedSnapshot, isFirst: boolean) {
    this.source = source;
    this.waiting = tables;
    this.snapshot = snapshot;
    this.isFirst = isFirst;
  }

  /**
   * Takes the snapshot by creating a slot, which is the only way to learn its place in the log. If the tables have no
   * slot yet, this one is kept for them.
   */
  static async begin(source: Source, tables: SlotTable[]): Promise<SlotExtracts> {
    const isFirst = !(await source.slot.state());
    const snapshot = await source.slot.pending.create({ isTemporary: !isFirst }, source.signal);
    return new SlotExtracts(source, tables, snapshot, isFirst);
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
  positionOf({ position, checked }: SlotTable): Position {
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
  async read(scratch: Scratch, table: SlotTable): Promise<Events | undefined> {
    const { server, signal } = this.source;
    const { name, isPartitioned, attributes } = table.checked;
    const layout = await table.layoutOf(attributes);
    const from = `${isPartitioned ? '' : 'only '}${name}`;
    const reader = await Server.connect(server.driver);
    async function* rows(): AsyncIterable<EventRow[]> {
      const query = `select ${attributes.map((attribute) => server.name(attribute.name)).join(', ')} from ${from}`;
      for await (const tuples of reader.batches(query, '')) {
        signal.throwIfAborted();
        yield await extractRows(layout, tuples);
      }
    }
    try {
      await reader.rows(
        `begin isolation level repeatable read read only; set transaction snapshot ${server.text(this.snapshot.name)};
         select from ${from} limit 0`,
      );
      // That query has locked the table against such changes until it is read.
      if (!table.isAsChecked(await table.currentEntry())) return undefined;
      return eventsOf(scratch, await spooled(scratch, rows()), { layout });
    } finally {
      await reader.close();
    }
  }

  /** The slot that gave the first snapshot becomes permanent once an extract is stored. */
  async keep(store: () => Promise<void>): Promise<void> {
    const { slot, notice } = this.source;
    this.mayBeStored = true;
    await store().catch((error: unknown) => {
      // A commit whose connection broke may have happened.
      this.mayBeStored = !(error instanceof RirekiError) || error.code === 'connection';
      throw error;
    });
    if (!this.isFirst || (await slot.state())) return;
    await slot.settle();
    notice(
      `The source now keeps its log for the slot ${slot.name} until follow reads it. To stop for good, run follow --drop with the names of its tables.`,
    );
  }

  async close(): Promise<void> {
    await this.snapshot.close();
    if (!this.isFirst || !this.mayBeStored) await this.source.slot.pending.drop();
  }
}
