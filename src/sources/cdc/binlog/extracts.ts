import { fromMicros } from '../../../model/time.ts';
import type { BinlogSnapshot } from '../../../sql/binlog.ts';
import type { Scratch } from '../../../sql/engine.ts';
import type { Events } from '../events/events.ts';
import { type EventRow, eventsOf, extractRows, spooled } from '../log/events.ts';
import { lsnText } from '../log/position.ts';
import type { Extracts } from '../log/reader.ts';
import { type BinlogPosition, type LogFile, lsnOf } from './position.ts';
import { fileAt } from './resume.ts';
import { type BinlogTable, type Source, sameTableOn } from './table.ts';

/**
 * Reads extracts of several tables from one snapshot, with no lock. On MySQL the snapshot may hold some of the
 * transactions just after its place. The log has their whole rows, and they take effect at the extract's as-of, so
 * writing them again leaves the history at that time as the source was.
 */
export class BinlogExtracts implements Extracts<BinlogTable> {
  readonly waiting: BinlogTable[];
  private readonly source: Source;
  private readonly snapshot: BinlogSnapshot;
  private readonly file: LogFile;

  private constructor(source: Source, tables: BinlogTable[], snapshot: BinlogSnapshot, file: LogFile) {
    this.source = source;
    this.waiting = tables;
    this.snapshot = snapshot;
    this.file = file;
  }

  static async begin(source: Source, tables: BinlogTable[]): Promise<BinlogExtracts> {
    const snapshot = await source.server.snapshot();
    try {
      return new BinlogExtracts(source, tables, snapshot, await fileAt(source.server, snapshot.from.file));
    } catch (error) {
      await snapshot.close();
      throw error;
    }
  }

  get lsn(): bigint {
    return lsnOf(this.snapshot.from);
  }

  get asOf() {
    return fromMicros(this.snapshot.micros);
  }

  /** A table that re-syncs reads on from where it was, so that the changes just before the snapshot get their own versions too. */
  positionOf({ position, checked }: BinlogTable): BinlogPosition {
    const { server } = this.source;
    const { from, to, micros } = this.snapshot;
    const { database, name, columns, declared, period } = checked.logged;
    const [lsn, since] = [lsnText(this.lsn), String(micros)];
    const fresh = { table: { database, name, columns, declared, period }, overlapsUntil: lsnText(lsnOf(to)) };
    if (position && sameTableOn(server)(position.binlog.table, checked.logged)) {
      const { time, nextSequence, binlog } = position;
      return { lsn: position.lsn, since, time, nextSequence, extractLsn: lsn, binlog: { ...binlog, ...fresh } };
    }
    const binlog = { ...this.file, offset: from.offset, server: server.id, gtids: from.gtids, ...fresh };
    return { lsn, since, time: since, binlog };
  }

  async read(scratch: Scratch, table: BinlogTable): Promise<Events | undefined> {
    const found = await this.snapshot.read(table.checked.logged);
    if (!found) return undefined;
    const { signal } = this.source;
    const [layout, { batches }] = [table.layoutOf(found.format), found];
    async function* rows(): AsyncIterable<EventRow[]> {
      for await (const tuples of batches) {
        signal.throwIfAborted();
        yield await extractRows(layout, tuples);
      }
    }
    return eventsOf(scratch, await spooled(scratch, rows()), { layout });
  }

  /** The server keeps its log for a set time, whoever reads it. */
  keep(store: () => Promise<void>): Promise<void> {
    return store();
  }

  close(): Promise<void> {
    return this.snapshot.close();
  }
}
