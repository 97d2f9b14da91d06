import { withDefaults } from '../model/defining/defaults.ts';
import { RirekiError, required } from '../model/errors.ts';
import type { Config, FileSettings, TableSettings } from '../model/settings.ts';
import { parseDuration } from '../model/time.ts';
import type { Reading } from '../sources/delivery.ts';
import type { Engine, EngineOptions, Scratch, Turn, Workspace } from '../sql/engine.ts';
import { Placement } from '../sql/placement.ts';
import type { SourceEngine } from '../sql/source.ts';
import { clearTemporaryFolders } from '../system/temporary.ts';
import { finishUnfinished, type LockRequest, locksOfBegun, withLocks } from '../vault/commit/locks.ts';
import { type Catalog, readCatalog } from '../vault/log/catalog.ts';
import { learnPlacement } from '../vault/log/vault-schema.ts';
import { openEngine, openSource } from './engines.ts';
import type { OpenOptions } from './options.ts';
import { chosenVaultSchema, splitVaultSchema } from './vault-schema.ts';

const DEFAULT_WAIT_SECONDS = 60;

/** A workspace and the definitions that it found. Whoever opens one closes it. */
export interface Reader {
  workspace: Workspace;
  catalog: Catalog;
  close(): Promise<void>;
}

export function engineOptions(options: OpenOptions): EngineOptions {
  return {
    readOnly: options.readOnly,
    wait: parseDuration(options.wait ?? DEFAULT_WAIT_SECONDS, '--wait'),
    memoryLimit: options.memoryLimit,
    notice: (message) => options.onNotice?.(message),
    onSql: options.onSql,
  };
}

/** What every operation of one open store shares. */
export class Session {
  readonly engine: Engine;
  readonly config: Config;
  readonly options: OpenOptions;
  private readonly others = new Map<string, Promise<SourceEngine>>();
  private readonly stopping = new AbortController();

  constructor(engine: Engine, config: Config, options: OpenOptions) {
    this.engine = engine;
    this.config = config;
    this.options = options;
  }

  /** A session on the same database that can be interrupted and closed without disturbing this one. */
  fork(): Session {
    return new Session(this.engine.fork(), this.config, this.options);
  }

  /** Aborted by `interrupt`; work of several steps checks it between them. */
  get signal(): AbortSignal {
    return this.stopping.signal;
  }

  /** The zone for times that belong to no table. */
  get timezone(): string {
    return this.options.timezone ?? this.config.timezone ?? 'UTC';
  }

  notice(message: string): void {
    this.options.onNotice?.(message);
  }

  /** What the config says of a table, with the settings that it gives for all tables. */
  configured(name: string): TableSettings {
    const { time_type, open_end, defaults = {}, tables = {} } = this.config;
    const timezone = this.options.timezone ?? this.config.timezone;
    return withDefaults(
      { timezone, time_type, open_end, ...defaults },
      (Object.hasOwn(tables, name) && tables[name]) || {},
    );
  }

  /** Another database to read from. It closes with the session. */
  otherEngine(database: string): Promise<SourceEngine> {
    const engine =
      this.others.get(database) ??
      openSource(splitVaultSchema(database).database, { ...engineOptions(this.options), readOnly: true });
    this.others.set(database, engine);
    return engine;
  }

  /** A workspace in an in-memory DuckDB, apart from the history's database. Whoever opens one closes it. */
  async openScratch(): Promise<Scratch> {
    const workspace = await (await this.otherEngine(':memory:')).workspace();
    return required(workspace.scratch, 'an embedded engine');
  }

  async openReader(): Promise<Reader> {
    this.signal.throwIfAborted();
    if (!this.options.readOnly || !this.engine.dialect.capabilities.transactions)
      await finishUnfinished(this.engine, this.options.onNotice);
    const { placement } = this.engine.dialect;
    const workspace = await this.engine.workspace();
    try {
      const catalog = await readCatalog(workspace);
      const vaultSchema = learnPlacement(placement, catalog);
      if (!vaultSchema) return { workspace, catalog: await this.settled(catalog), close: () => workspace.close() };
      placement?.moveVault(vaultSchema);
    } catch (error) {
      await workspace.close();
      throw error;
    }
    await workspace.close();
    return this.openReader();
  }

  /** Finishes any interrupted change of a table. If that fails, there is only a notice, so that other tables can still be read. */
  private async settled(catalog: Catalog): Promise<Catalog> {
    const locks = locksOfBegun(catalog);
    if (!locks.length) return catalog;
    return withLocks(
      this.engine,
      { locks, onlyReads: true, notice: this.options.onNotice },
      async (_, finished) => finished,
    ).catch((error: unknown) => {
      if (!(error instanceof RirekiError && ['database', 'busy'].includes(error.code))) throw error;
      this.notice(
        `A change to ${[...new Set(locks)].join(', ')} is unfinished, so reading it may fail. ${error.message}`,
      );
      return catalog;
    });
  }

  async read<T>(work: (workspace: Workspace, catalog: Catalog) => Promise<T>): Promise<T> {
    const reader = await this.openReader();
    return work(reader.workspace, reader.catalog).finally(() => reader.close());
  }

  /** Runs `work` while it holds the locks on some hubs, after finishing whatever their last holder left undone. */
  async write<T>(request: LockRequest, work: (turn: Turn, catalog: Catalog) => Promise<T>): Promise<T> {
    this.signal.throwIfAborted();
    if (this.options.readOnly) throw new RirekiError('usage', 'This store was opened with readOnly, and cannot write.');
    return withLocks(this.engine, { ...request, notice: this.options.onNotice }, work);
  }

  /** What an `Input` needs to open. Close it once its rows have been read. */
  reading(target: Workspace, { settings = {}, expectedHeaders = [], timezone = this.timezone }: ReadingOptions = {}) {
    let own: Promise<Scratch> | undefined;
    const reading: Reading = {
      target,
      hasSnapshots: this.engine.dialect.capabilities.snapshots,
      scratch: async () => {
        if (target.scratch) return target.scratch;
        own ??= this.openScratch();
        return own;
      },
      settings,
      expectedHeaders,
      timezone,
      notice: (message) => this.notice(message),
    };
    return { ...reading, close: async () => (await own)?.close() };
  }

  private async engines(): Promise<SourceEngine[]> {
    const opened = await Promise.allSettled(this.others.values());
    return [this.engine, ...opened.flatMap((other) => (other.status === 'fulfilled' ? [other.value] : []))];
  }

  /** Closes DuckDB files, so that other processes can open them. The next call opens them again. */
  async release(): Promise<void> {
    for (const engine of await this.engines()) await engine.release?.();
  }

  async interrupt(): Promise<void> {
    this.stopping.abort(new RirekiError('cancelled', 'Cancelled.'));
    await Promise.all((await this.engines()).map((engine) => engine.interrupt()));
  }

  async close(): Promise<void> {
    await Promise.all((await this.engines()).map((engine) => engine.close()));
  }
}

interface ReadingOptions {
  settings?: FileSettings;
  expectedHeaders?: string[];
  timezone?: string;
}

const DEFAULT_DATABASE = 'rireki.duckdb';

export function chosenDatabase(given: string | undefined, config: Config): string {
  return given || process.env.RIREKI_DB || config.database || DEFAULT_DATABASE;
}

export async function openSession(database: string | undefined, options: OpenOptions): Promise<Session> {
  const config: Config =
    options.config === undefined ? {} : await (await import('./config/index.ts')).readConfig(options.config);
  const chosen = splitVaultSchema(chosenDatabase(database, config));
  const placement = new Placement(chosenVaultSchema(chosen.vaultSchema, config));
  const [engine] = await Promise.all([
    openEngine(chosen.database, { ...engineOptions(options), placement }),
    clearTemporaryFolders(),
  ]);
  return new Session(engine, config, options);
}
