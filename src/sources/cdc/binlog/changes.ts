import type { Cell } from '../../../model/types.ts';
import type {
  BinlogEvent,
  BinlogServer,
  Cascade,
  LoggedFormat,
  SnapshotPlace,
  TableName,
} from '../../../sql/binlog.ts';
import { type OpenTransaction, TableChanges } from '../log/changes.ts';
import { Layout, type RowChange } from '../log/layout.ts';
import { isInExtract, lsnNumber, type Transaction } from '../log/position.ts';
import { Gtids } from './gtids.ts';
import { type BinlogPosition, type LogFile, lsnOf, placeOf } from './position.ts';
import type { Statement } from './statements.ts';
import { type BinlogTable, nameOf, sameTableOn } from './table.ts';

/** The current rows of a system-versioned table end at this time or, from MariaDB 11.5 on, later. */
const OPEN_END = '2038-01-19 03:14:07';

type RowsEvent = Extract<BinlogEvent, { kind: 'rows' }>;

/** The place that a manual re-sync recorded, if it read this server. */
export function snapshotLsn(snapshot: string, server: BinlogServer): bigint | undefined {
  const place = snapshot.startsWith('{') ? (JSON.parse(snapshot) as SnapshotPlace) : undefined;
  return place?.server === server.id ? lsnOf(place) : undefined;
}

function setsOff({ onDelete, columns }: Cascade, { format, changes }: RowsEvent): boolean {
  const places = columns.map((name) => format.names.indexOf(name));
  return changes.some(({ before, after }) =>
    before && after ? places.some((at) => at < 0 || before[at] !== after[at]) : before && onDelete,
  );
}

/** Picks one table's changes from a batch of the binlog, and notices what may have changed its rows without logging them. */
export class BinlogChanges extends TableChanges<BinlogPosition, Transaction> {
  declare readonly table: BinlogTable;
  hasChanges = false;
  /** Why the table needs a new extract, if this batch has shown that it does. */
  resyncReason?: string;
  private readonly isSame: (a: TableName, b: TableName) => boolean;
  private readonly lsn: bigint;
  private gtids?: Gtids;
  private file?: LogFile;
  /** The transaction that is being read, unless the table has read it before. */
  private open?: OpenTransaction<Transaction> & { gtid?: string };
  private format?: LoggedFormat;
  /** Where the key's columns are in the rows of `format`, if the table's primary key kept them unique. */
  private uniqueKey?: number[];

  constructor(table: BinlogTable, server: BinlogServer) {
    // A transaction that a re-sync may or may not have seen counts as unseen. Its whole rows can safely be written again.
    super(table, (snapshot) => {
      const lsn = snapshotLsn(snapshot, server) ?? 0n;
      return ({ commit }) => commit < lsn;
    });
    const { gtids } = this.from.binlog;
    this.isSame = sameTableOn(server);
    this.lsn = lsnNumber(this.from.lsn);
    this.gtids = gtids === undefined ? undefined : new Gtids(gtids);
  }

  wants(table: TableName): boolean {
    return this.isSame(table, this.from.binlog.table) || this.cascadesFrom(table).length > 0;
  }

  private cascadesFrom(parent: TableName): Cascade[] {
    return this.table.checked.logged.cascades.filter(({ table }) => this.isSame(table, parent));
  }

  override positionAt(lsn: bigint, micros?: bigint): BinlogPosition {
    if (lsn < this.lsn) return this.from;
    const { binlog } = this.from;
    const stillAhead = (until?: string) => (until && lsn < lsnNumber(until) ? until : undefined);
    return {
      ...super.positionAt(lsn, micros),
      binlog: {
        ...{ ...binlog, ...this.file, offset: placeOf(lsn, '').offset, gtids: this.gtids?.toString() },
        repeatsUntil: stillAhead(binlog.repeatsUntil),
        overlapsUntil: stillAhead(binlog.overlapsUntil),
      },
    };
  }

  /** Ends the transaction that is being read. `gtids` are those of the transactions before the place that was reached. */
  finish(gtids?: string): void {
    if (this.open?.gtid) this.gtids?.add(this.open.gtid);
    // Once a transaction has had no GTID, the set no longer says what has been read.
    else if (this.open) this.gtids = undefined;
    this.open = undefined;
    if (gtids === undefined) return;
    this.gtids ??= new Gtids('');
    this.gtids.add(gtids);
  }

  enter(file: LogFile): void {
    this.finish();
    this.file = file;
  }

  begin(transaction: OpenTransaction<Transaction> & { gtid?: string }): void {
    this.finish();
    const { commit, gtid } = transaction;
    const isRepeat = this.isBefore(commit, 'repeatsUntil') && gtid !== undefined && this.gtids?.covers(gtid);
    if (commit >= this.lsn && !isRepeat) this.open = transaction;
  }

  private isBefore(commit: bigint, place: 'repeatsUntil' | 'overlapsUntil'): boolean {
    const until = this.from.binlog[place];
    return until !== undefined && commit < lsnNumber(until);
  }

  /** The reason goes into every position from here on, so that a crash cannot lose it. */
  needsExtract(reason: string): void {
    if (!this.open || isInExtract(this.from, this.open)) return;
    this.resyncReason ??= reason;
    this.from = { ...this.from, resyncReason: this.from.resyncReason ?? reason };
    this.hasChanges = true;
  }

  private add(format: LoggedFormat | undefined, change: RowChange): void {
    const { open, table } = this;
    const sequence = open && this.nextSequence(open);
    if (!open || sequence === undefined) return;
    if (!this.parts.length || format !== this.format) {
      const { declared } = this.from.binlog.table;
      const types = this.from.resyncReason ? { ...declared, ...table.checked.logged.declared } : declared;
      const layout = format ? table.layoutOf(format.as(types)) : new Layout([], async () => undefined);
      this.startPart(open, sequence, async () => layout);
      this.format = format;
      this.uniqueKey = format && table.uniqueKeyIn(format);
    }
    // MySQL checks a primary key at each row, so rows never share one. Each change then stands alone, and its old row
    // matters only if the key has changed. That is much less work than a transaction's net effect.
    const { action, before, after } = change;
    const keepsKey = before && after && this.uniqueKey?.every((at) => before[at] === after[at]);
    this.push(open, sequence, keepsKey ? { action, after } : change, !this.uniqueKey);
    // The extract may have counted this row already.
    if (this.isBefore(open.commit, 'overlapsUntil')) this.rows = undefined;
    this.hasChanges = true;
  }

  /** A system-versioned table's past rows are left out, so an update that ends a row's time is a delete. */
  private addRows({ format, changes }: RowsEvent): void {
    const period = this.table.checked.logged.period ?? this.from.binlog.table.period;
    const end = period ? format.names.indexOf(period.end) : -1;
    // Tuples are converted in place, and another history may follow the same table.
    const current = (row?: Cell[]) => (row && (end < 0 || String(row[end]) >= OPEN_END) ? [...row] : undefined);
    for (const change of changes) {
      const [before, after] = [current(change.before), current(change.after)];
      if (before || after)
        this.add(format, { action: before && after ? 'update' : after ? 'insert' : 'delete', before, after });
    }
  }

  takeRows(event: RowsEvent): void {
    if (this.isSame(event.table, this.from.binlog.table)) this.addRows(event);
    if (this.cascadesFrom(event.table).some((cascade) => setsOff(cascade, event)))
      this.needsExtract(`a change in ${nameOf(event.table)} may have changed its rows through a foreign key`);
  }

  takeStatement(statement: Statement): void {
    const { table } = this.from.binlog;
    const effect = statement.effectOn(table, this.isSame);
    if (effect === 'truncates') this.add(this.format, { action: 'truncate' });
    const parents = this.table.checked.logged.cascades.map((cascade) => cascade.table);
    for (const changed of [table, ...parents]) {
      const own = changed === table ? effect : statement.effectOn(changed, this.isSame);
      if (own === 'alters')
        this.needsExtract(`${statement.start} may have changed ${nameOf(changed)} without logging rows`);
      if (own === 'writes')
        this.needsExtract(`${statement.start} on ${nameOf(changed)} was logged as a statement, and not as rows`);
    }
  }
}
