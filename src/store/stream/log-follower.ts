import { isDeepStrictEqual } from 'node:util';
import { RirekiError, required } from '../../model/errors.ts';
import { changesOf } from '../../sources/cdc/events/changes.ts';
import type { LogPosition } from '../../sources/cdc/log/position.ts';
import type { LogReader, Receiver, TableBatch } from '../../sources/cdc/log/reader.ts';
import type { TableToFollow } from '../../sources/cdc/log/table.ts';
import type { Position } from '../../sources/cdc/replication/position.ts';
import type { Workspace } from '../../sql/engine.ts';
import { sql, table } from '../../sql/fragment.ts';
import { oneRow } from '../../sql/results.ts';
import type { Catalog } from '../../vault/log/catalog.ts';
import { currentName } from '../../vault/schema/tables.ts';
import { settingsFor } from '../load/one.ts';
import type { Session } from '../session.ts';
import { type FollowedLoad, type Follower, Outdated, type Step, storeBatch } from './batch.ts';
import { targetOf, withScratch } from './load-events.ts';
import { loggedPositions, type StoredPosition, savePositions } from './positions.ts';
import { type ReplicatedTable, replicatedTables } from './slots.ts';

/** While the log holds nothing for the tables, their progress is recorded and any slot is moved on this often. */
const QUIET_MILLISECONDS = 10_000;

export interface LogOptions {
  once: boolean;
  /** This is the least time between two loads of a table, in milliseconds. */
  every: number;
  signal: AbortSignal;
  /** Is called when a table is refused. The other tables can go on. */
  refused(table: string, error: RirekiError): Promise<void>;
}

export interface LogContext {
  tables: TableToFollow<Position>[];
  receiver: Receiver;
  signal: AbortSignal;
  notice(message: string): void;
}

/** Loads the changes of several tables from one reading of a database's log into their histories. */
export abstract class LogFollower implements Follower {
  tables: string[];
  hasConnected = false;
  protected readonly session: Session;
  private readonly options: LogOptions;
  private reader?: LogReader;
  /** This holds each table's stored position, as this process last read or wrote it. */
  private stored = new Map<string, StoredPosition>();
  private loads: FollowedLoad[] = [];
  private nextRecord = 0;

  constructor(session: Session, tables: string[], options: LogOptions) {
    this.session = session;
    this.options = options;
    this.tables = tables;
  }

  /** `all` are the config's replicated tables, whether or not they are being followed. */
  protected abstract connect(context: LogContext, all: ReplicatedTable[]): Promise<LogReader>;
  /** Whether a position that an undone load stored was a place in this follower's log. */
  protected abstract isOwn(position: Position): boolean;

  private readonly receiver: Receiver = {
    withScratch: (work) => withScratch(this.session, work),
    store: (batch) => this.store(batch),
    countRows: (name) =>
      this.session.read(async (workspace, catalog) => {
        const current = table(currentName(required(catalog.find(name), 'a loaded table')));
        return Number((await oneRow(workspace, sql`select count(*) as total from ${current}`)).total);
      }),
    refused: (name, error) => {
      this.tables = this.tables.filter((other) => other !== name);
      return this.options.refused(name, error);
    },
  };

  protected async open(): Promise<LogReader> {
    const { session, options, receiver } = this;
    const { catalog, tables: all } = await replicatedTables(session);
    const own = all.filter(({ name }) => this.tables.includes(name));
    this.stored = new Map(own.flatMap(({ name, stored }) => (stored ? [[name, stored]] : [])));
    const tables: TableToFollow<Position>[] = [];
    for (const { name, table: written, definition, stored, position, former } of own) {
      const given = session.configured(name);
      try {
        // A new table's key may be left to its source.
        if (definition || given.key) settingsFor(catalog, name, given, {});
      } catch (error) {
        if (!(error instanceof RirekiError)) throw error;
        await receiver.refused(name, error);
        continue;
      }
      const target = targetOf(name, given, definition);
      const { resyncs = [], undone = 0, undoneEarlier = 0 } = stored ?? {};
      const columns = target.stored.map((column) => column.name);
      // If every load from the log has been undone, the table has no position left.
      const hasNewUndo = position
        ? undone !== (position.undone ?? undoneEarlier)
        : definition !== undefined && former !== undefined && this.isOwn(former);
      tables.push({ name, written, settings: target.settings, columns, position, resyncs, hasNewUndo });
    }
    const notice = (message: string) => session.notice(message);
    return this.connect({ tables, receiver, signal: options.signal, notice }, all);
  }

  private async confirmUnchanged(workspace: Workspace, catalog: Catalog, names: string[]): Promise<void> {
    const logged = await loggedPositions(
      workspace,
      names.flatMap((name) => catalog.find(name) ?? []),
    );
    const loadsIn = (stored?: StoredPosition) => stored && [stored.loadId, stored.undone, stored.resyncs];
    if (names.some((name) => !isDeepStrictEqual(loadsIn(logged.get(name)), loadsIn(this.stored.get(name)))))
      throw new Outdated();
  }

  private written(name: string, position: LogPosition): string {
    return JSON.stringify({ ...position, undone: this.stored.get(name)?.undone ?? 0 });
  }

  private async store({ table: name, source, key, events, asOf, backlog, ...batch }: TableBatch): Promise<void> {
    const { session } = this;
    const catalog = await session.read(async (_, found) => found);
    const definition = catalog.find(name);
    const configured = session.configured(name);
    const given = { ...configured, key: configured.key ?? definition?.settings.key ?? key };
    const target = targetOf(name, given, definition);
    const changes = await changesOf(events, target, source);
    const position = this.written(name, batch.position);
    const confirm = (workspace: Workspace) => this.confirmUnchanged(workspace, catalog, [name]);
    // Extracts are loaded without the guard below, and a truncate is loaded as an extract, so these are checked first.
    if (asOf || changes.truncations.length) await session.read(confirm);
    const load = await storeBatch(session, { target, given, changes, asOf }, backlog, {
      position: () => position,
      // A guard runs under the table's lock, so no re-sync can come between it and the load.
      guard: (workspace) => confirm(workspace).then(() => undefined),
    });
    if (!load) return;
    this.loads.push(load);
    const before = this.stored.get(name);
    if (before) this.stored.set(name, { ...before, loadId: Number(load.loadId), position });
    else this.stored.set(name, await this.firstPosition(name));
  }

  private firstPosition(name: string): Promise<StoredPosition> {
    return this.session.read(async (workspace, catalog) => {
      const definition = catalog.find(name);
      const stored = definition && (await loggedPositions(workspace, [definition])).get(name);
      if (!stored) throw new Outdated();
      return stored;
    });
  }

  /** Records the progress that made no load, and only then lets the source forget it. */
  private async acknowledge(reader: LogReader): Promise<void> {
    const unsaved = new Map<string, StoredPosition>();
    for (const [name, reached] of reader.positions()) {
      const [stored, position] = [this.stored.get(name), this.written(name, reached)];
      if (stored && stored.position !== position) unsaved.set(name, { ...stored, position });
    }
    await savePositions(this.session, unsaved);
    for (const [name, stored] of unsaved) this.stored.set(name, stored);
    await reader.acknowledge?.();
  }

  async step(size: number, loads: FollowedLoad[]): Promise<Step> {
    const { once, every } = this.options;
    this.loads = loads;
    try {
      this.reader ??= await this.open();
      this.hasConnected = true;
      const { isFull, isCaughtUp, isQuiet } = await this.reader.step(size);
      const isDue = performance.now() >= this.nextRecord;
      if (isDue && !once)
        await this.session.read((workspace, catalog) => this.confirmUnchanged(workspace, catalog, this.tables));
      if (isDue || !isQuiet || (once && isCaughtUp)) await this.acknowledge(this.reader);
      if (isDue) this.nextRecord = performance.now() + Math.max(QUIET_MILLISECONDS, every);
      return { isFull, isCaughtUp };
    } catch (error) {
      if (!(error instanceof Outdated)) throw error;
      await this.close();
      return { isFull: true, isCaughtUp: false };
    } finally {
      await this.session.release();
    }
  }

  async close(): Promise<void> {
    const { reader } = this;
    this.reader = undefined;
    await reader?.close();
  }
}
