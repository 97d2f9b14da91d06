import { RirekiError } from '../../../model/errors.ts';
import { sameColumn } from '../../../model/headers.ts';
import { keyNames, roleOf } from '../../../model/roles.ts';
import type { Cell, ColumnType } from '../../../model/types.ts';
import type { BinlogServer, LoggedFormat, LoggedTable, RowFormat, TableName } from '../../../sql/binlog.ts';
import { cast, zoned } from '../../../sql/expressions.ts';
import { sql } from '../../../sql/fragment.ts';
import type { EventField } from '../events/events.ts';
import { writtenAs } from '../events/values.ts';
import { Layout } from '../log/layout.ts';
import { type CheckedTable, FollowedTable, type TableToFollow } from '../log/table.ts';
import { type BinlogPosition, lsnOf, placeOf } from './position.ts';

/** A change's sequence is made of the position's `moves`, its transaction's place, and its number in the transaction. */
const [PLACES_IN_A_LOG, CHANGES_IN_A_TRANSACTION] = [10n ** 22n, 10n ** 12n];

/** MariaDB adds such a column for each unique index on long values, and logs it. */
const HASH_COLUMN = /^DB_ROW_HASH_\d+$/;

export interface Source {
  server: BinlogServer;
  signal: AbortSignal;
  notice(message: string): void;
}

export const nameOf = ({ database, name }: TableName) => `${database}.${name}`;

export function sameTableOn({ ignoresCase }: BinlogServer): (a: TableName, b: TableName) => boolean {
  const same = (a: string, b: string) => a === b || (ignoresCase && a.toLowerCase() === b.toLowerCase());
  return (a, b) => same(a.name, b.name) && same(a.database, b.database);
}

function fieldOf(type?: ColumnType): EventField {
  if (type === undefined || type === 'text') return { type };
  if (type === 'binary') return { type, decode: (written) => sql`unhex(${written})` };
  if (type === 'timestamptz') return { type, decode: (written) => zoned(cast(written, 'timestamp'), 'UTC') };
  return writtenAs(type);
}

export class BinlogTable extends FollowedTable<BinlogPosition, CheckedTable & { logged: LoggedTable }> {
  private readonly source: Source;

  constructor(source: Source, wanted: TableToFollow<BinlogPosition>) {
    super(wanted, source.notice);
    this.source = source;
  }

  sequenceAt(lsn: bigint): bigint {
    return (BigInt(this.position?.binlog.moves ?? 0) * PLACES_IN_A_LOG + lsn) * CHANGES_IN_A_TRANSACTION;
  }

  commitOf(sequence: bigint): string {
    const lsn = (sequence / CHANGES_IN_A_TRANSACTION) % PLACES_IN_A_LOG;
    const { file, offset } = placeOf(lsn, this.position?.binlog.file ?? '');
    return `${file}:${offset}`;
  }

  protected async logEnd(): Promise<bigint> {
    return lsnOf(await this.source.server.end());
  }

  async check(): Promise<void> {
    const { server, notice } = this.source;
    const { name: history, written, settings } = this.wanted;
    const logged = await server.describe(written);
    const name = nameOf(logged);
    const key = keyNames(settings).length ? keyNames(settings) : logged.uniqueKeys[0];
    if (!key)
      throw new RirekiError('config', `${name} has no primary key. Say which columns identify a row, with key.`);
    if (logged.cascades.length && !this.lastChecked) {
      const parents = [...new Set(logged.cascades.map(({ table }) => nameOf(table)))].join(', ');
      notice(
        `${history}: this server does not log the rows that a foreign key's CASCADE or SET NULL changes, so ${name} will re-sync after each such delete or update in ${parents}.`,
      );
    }
    // A key that was taken from the source stays the history's key, even if the source's changes.
    this.wanted.settings = { ...settings, key };
    const isInKey = (column: string) => key.some((own) => sameColumn(settings, own, column));
    this.lastChecked = { name, key, logged, hasUniqueKey: logged.uniqueKeys.some((columns) => columns.every(isInKey)) };
    const { resyncReason, binlog } = this.position ?? {};
    if (resyncReason) await this.resync(resyncReason);
    else if (binlog && !sameTableOn(server)(binlog.table, logged))
      await this.resync(`it followed ${nameOf(binlog.table)} before`);
  }

  /** The places of the key's columns in a row, if they include the whole primary key that the table had then. */
  uniqueKeyIn({ names, primaryKey }: LoggedFormat): number[] | undefined {
    const isInKey = (name: string) => this.checked.key.some((own) => sameColumn(this.wanted.settings, own, name));
    if (!primaryKey.length || !primaryKey.every(isInKey)) return undefined;
    return names.flatMap((name, at) => (isInKey(name) ? at : []));
  }

  /** The log also has the columns that the server keeps for itself, which a table source does not give. */
  layoutOf({ columns, convert }: RowFormat): Layout {
    const { settings, columns: stored } = this.wanted;
    const states = [this.checked.logged, ...(this.position ? [this.position.binlog.table] : [])];
    const isServers = (name: string) =>
      !states.some((state) => state.columns.includes(name)) &&
      (HASH_COLUMN.test(name) || states.some(({ period }) => name === period?.start || name === period?.end));
    const isKept = (name: string) =>
      roleOf(settings, name, { isTracked: stored.some((own) => sameColumn(settings, own, name)) }) !== undefined;
    return new Layout(
      columns.flatMap(({ name, type }, at) => (isServers(name) ? [] : { name, at, field: fieldOf(type) })),
      (tuples) => convert(tuples as Cell[][], isKept),
    );
  }
}
