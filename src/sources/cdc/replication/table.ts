import { isDeepStrictEqual } from 'node:util';
import { RirekiError } from '../../../model/errors.ts';
import { sameColumn } from '../../../model/headers.ts';
import type { Layout } from '../log/layout.ts';
import { lsnText } from '../log/position.ts';
import { FollowedTable, type TableToFollow } from '../log/table.ts';
import { checkedTable, type SourceTable, WouldBlockWrites } from './checks.ts';
import { layoutOf } from './layout.ts';
import type { Attribute } from './pgoutput.ts';
import type { Position } from './position.ts';
import type { Publication } from './publication.ts';
import type { Server } from './server.ts';
import type { Slot } from './slot.ts';
import { type CatalogEntry, catalogEntries, unloggedChange } from './table-state.ts';

/** A source is one database with one replication slot, which this process has locked. */
export interface Source {
  server: Server;
  version: number;
  slot: Slot;
  publication: Publication;
  signal: AbortSignal;
  notice(message: string): void;
}

/** This describes a table as it was when it was last checked. */
interface Checked extends SourceTable {
  entry: CatalogEntry;
  attributes: Attribute[];
}

/**
 * A change's sequence is its transaction's commit position times this, plus its number in the transaction. Its own
 * position would not do, because a row can be logged before another transaction deletes its key, and commit after it.
 */
const CHANGES_IN_A_TRANSACTION = 10n ** 19n;

export class SlotTable extends FollowedTable<Position, Checked> {
  private readonly source: Source;
  private readonly layouts: { attributes: Attribute[]; layout: Layout }[] = [];

  constructor(source: Source, wanted: TableToFollow<Position>) {
    super(wanted, source.notice);
    this.source = source;
  }

  sequenceAt(lsn: bigint): bigint {
    return lsn * CHANGES_IN_A_TRANSACTION;
  }

  commitOf(sequence: bigint): string {
    return lsnText(sequence / CHANGES_IN_A_TRANSACTION);
  }

  protected async logEnd(): Promise<bigint> {
    return (await this.source.server.logEnd()).lsn;
  }

  /**
   * Describes the table. If our publication would make the application's writes to it fail, the table is taken out of
   * the publication and refused.
   */
  private async describe(): Promise<SourceTable> {
    const { server, version, publication } = this.source;
    try {
      return await checkedTable(server, version, this.wanted.written, this.wanted.settings);
    } catch (error) {
      if (!(error instanceof WouldBlockWrites)) throw error;
      const wasPublished = await publication.remove(error.sourceTable.id);
      const outcome = wasPublished
        ? `It has been taken out of the publication ${publication.name}, so that it can be written to.`
        : 'The source was not changed.';
      throw new RirekiError('config', `${error.message} ${outcome}`);
    }
  }

  async currentEntry(): Promise<CatalogEntry | undefined> {
    const { server, publication } = this.source;
    return (await catalogEntries(server, [this.wanted.written], publication.name))[0];
  }

  isAsChecked(entry: CatalogEntry | undefined): boolean {
    return entry !== undefined && isDeepStrictEqual(entry, this.lastChecked?.entry);
  }

  /** Makes sure that the table can be followed and is published, and asks for an extract if the log has missed anything. */
  async check(): Promise<void> {
    const { server, version, publication, notice } = this.source;
    const [entry, table] = [await this.currentEntry(), await this.describe()];
    const published = await publication.add(table, version);
    // PostgreSQL decodes each change with the catalog as it was then, so changes from before the publication existed
    // cannot be read.
    if (published === 'created') this.startAgain(`the publication ${publication.name} was gone`);
    if (published === 'added' && !this.position?.table) await this.resync(`${table.name} was not in its publication`);
    const attributes = await publication.columnsOf(table);
    // The entry changes when the table is published, or if it is altered meanwhile.
    if (!entry || !isDeepStrictEqual(entry, await this.currentEntry())) return this.check();
    if (version < 18 && table.hasGeneratedIdentity && !this.lastChecked) {
      notice(
        `${this.wanted.name}: ${table.name} has REPLICA IDENTITY FULL and a generated column. After an upgrade to PostgreSQL 18, ` +
          `its updates and deletes will fail until you run ${publication.upgradeAdvice}.`,
      );
    }
    // A key that was taken from the source stays the history's key, even if the source's changes.
    this.wanted.settings = { ...this.wanted.settings, key: table.key };
    this.lastChecked = { ...table, entry, attributes };
    this.layouts.length = 0;
    const before = this.position?.table ?? entry.state;
    if (before.publication !== entry.state.publication)
      this.startAgain(`the publication ${publication.name} is a new one`);
    if (!this.position) return;
    const reason = this.position.resyncReason ?? (await unloggedChange(server, before, entry));
    if (reason) await this.resync(reason);
    else this.position = { ...this.position, table: entry.state };
  }

  /** Only PostgreSQL 18 can send generated columns, so they are left out unless the key or the history has them. */
  async layoutOf(attributes: Attribute[]): Promise<Layout> {
    const known = this.layouts.find((each) => isDeepStrictEqual(each.attributes, attributes));
    if (known) return known.layout;
    const { settings, columns } = this.wanted;
    const generated = [...this.checked.entry.state.generated, ...(this.position?.table?.generated ?? [])];
    const isKept = (name: string) => [...this.checked.key, ...columns].some((own) => sameColumn(settings, own, name));
    const layout = await layoutOf(
      this.source.server,
      attributes,
      generated.filter((name) => !isKept(name)),
    );
    this.layouts.push({ attributes, layout });
    return layout;
  }
}
