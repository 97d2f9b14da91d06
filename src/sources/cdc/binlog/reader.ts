import { required } from '../../../model/errors.ts';
import { spooled } from '../log/events.ts';
import { earliest, LogReader, type Progress, type Receiver } from '../log/reader.ts';
import { Decoder, logWasReset, type Prepared, RESUMABLE_OFFSETS } from './decoder.ts';
import { BinlogExtracts } from './extracts.ts';
import { bytesAfter, lsnOf, placeOf } from './position.ts';
import type { BinlogTable, Source } from './table.ts';

/** Reads one server's binlog for all of its tables. Each batch is a reading of its own, so none is held open meanwhile. */
export class BinlogReader extends LogReader<BinlogTable> {
  private readonly source: Source;
  private readonly prepared: Prepared = new Map();

  constructor(source: Source, receiver: Receiver, tables: BinlogTable[]) {
    super(receiver, tables);
    this.source = source;
  }

  /** What made a table need an extract may have changed its columns or its keys, and may be a setting of the server. */
  protected async beginExtracts(tables: BinlogTable[]): Promise<BinlogExtracts> {
    await this.source.server.check();
    await this.check(tables);
    return BinlogExtracts.begin(
      this.source,
      tables.filter((table) => this.active.has(table)),
    );
  }

  protected async bytesAfter(lsn: bigint): Promise<bigint> {
    return bytesAfter(lsn, await this.source.server.files());
  }

  protected async readLog(size: number): Promise<Progress> {
    const { server } = this.source;
    const end = await server.end();
    const tables = [...this.active];
    const from = placeOf(required(earliest(tables.map(({ lsn }) => lsn)), 'a position'), end.file);
    if (tables.some(({ lsn = 0n }) => lsn > lsnOf(end)) || from.offset >= RESUMABLE_OFFSETS) throw logWasReset();
    this.goal ??= lsnOf(end);
    const decoder = new Decoder(server, tables, end, this.prepared);
    if (lsnOf(from) === lsnOf(end)) {
      for (const changes of decoder.tables) {
        changes.finish(end.gtids);
        changes.table.position = changes.positionAt(lsnOf(end), end.micros);
      }
      return this.progressOf({ isFull: false, hasChanges: false });
    }
    return this.receiver.withScratch(async (scratch) => {
      const spool = await spooled(scratch, decoder.rows(server.read(from, end, decoder.isWanted), size));
      const { reached, isFull } = decoder;
      const behind = isFull ? await this.bytesAfter(reached.lsn) : 0n;
      for (const changes of decoder.tables) {
        const { table, resyncReason } = changes;
        await this.attempt(table, async () => {
          if (resyncReason) await table.resync(resyncReason);
          await this.storeParts(scratch, spool, changes, changes.positionAt(reached.lsn, reached.micros), behind);
        });
      }
      return this.progressOf({ isFull, hasChanges: decoder.tables.some(({ hasChanges }) => hasChanges) });
    });
  }

  protected disconnect(): Promise<void> {
    return this.source.server.close();
  }
}
