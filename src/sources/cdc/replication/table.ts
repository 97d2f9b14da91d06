import { isDeepStrictEqual } from 'node:util';
import { RirekiError, required } from '../../../model/errors.ts';
import { sameColumn } from '../../../model/headers.ts';
import type { TableSettings } from '../../../model/settings.ts';
import { checkedTable, type SourceTable, WouldBlockWrites } from './checks.ts';
import { Layout } from './layout.ts';
import type { Attribute } from './pgoutput.ts';
import type { Position, Resync } from './position.ts';
import type { Publication } from './publication.ts';
import { lsnNumber, type Server } from './server.ts';
import type { Slot } from './slot.ts';
import { type CatalogEntry, catalogEntries, unloggedChange } from './table-state.ts';

/** This is what the history knows about a table that is to be followed. */
export interface TableToFollow {
  name: string;
  /** The source's name for it, as the user wrote it. */
  written: string;
  settings: TableSettings;
  /** The columns that its history has. */
  columns: string[];
  position?: Position;
  resyncs: Resync[];
  /** Whether a load has been undone since the position was stored or, without a position, whether all have been. */
  hasNewUndo: boolean;
}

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

/** Keeps the state of one table of a slot: how far it has read the log, and whether it needs a new extract. */
export class FollowedTable {
  readonly wanted: TableToFollow;
  /** A table that has no position starts from an extract. */
  position?: Position;
  private readonly source: Source;
  private readonly layouts: { attributes: Attribute[]; layout: Layout }[] = [];
  private lastChecked?: Checked;
  /** A re-sync waits until the log is read this far, so that the changes before it keep their own versions. */
  private resyncAfter = 0n;

  constructor(source: Source, wanted: TableToFollow) {
    this.source = source;
    this.wanted = wanted;
    this.position = wanted.position;
  }

  get checked(): Checked {
    return required(this.lastChecked, 'a checked table');
  }

  get lsn(): bigint | undefined {
    return this.position && lsnNumber(this.position.lsn);
  }

  get needsExtract(): boolean {
    const { position } = this;
    return !position || (Boolean(position.resyncReason) && lsnNumber(position.lsn) >= this.resyncAfter);
  }

  /** Forgets the position, because the log that follows it cannot be read. */
  startAgain(reason: string): void {
    if (this.position) this.announceExtract(reason);
    this.position = undefined;
  }

  /** Asks for an extract, to be taken once the log has been read to where it ends now. */
  async resync(reason: string): Promise<void> {
    if (!this.position) return;
    if (!this.position.resyncReason) this.announceExtract(reason);
    this.position = { resyncReason: reason, ...this.position };
    this.resyncAfter ||= (await this.source.server.logEnd()).lsn;
  }

  announceExtract(reason: string): void {
    this.source.notice(`${this.wanted.name}: ${reason}. It will re-sync from a new extract.`);
  }

  extracted(position: Position): void {
    this.position = position;
    this.resyncAfter = 0n;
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
      const wasPublished = await publication.remove(error.table.id);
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
    const layout = await Layout.of(
      this.source.server,
      attributes,
      generated.filter((name) => !isKept(name)),
    );
    this.layouts.push({ attributes, layout });
    return layout;
  }

  /** Returns the names that the key's columns have in a layout. They differ from the key's own after a rename. */
  keyIn({ shape }: Layout): string[] {
    const { key } = this.checked;
    return [...shape.keys()].filter((name) => key.some((own) => sameColumn(this.wanted.settings, own, name)));
  }
}
