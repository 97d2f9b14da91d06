import { existsSync, realpathSync, rmSync, statSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { messageOf, RirekiError } from '../../model/errors.ts';
import type { EngineOptions } from '../../sql/engine.ts';
import { diskFull, isDiskFull } from '../../system/disk.ts';
import { retrying } from '../../system/retry.ts';
import { sweep, temporaryPrefix } from '../../system/temporary.ts';
import { registerCanonicalJson } from './json.ts';
import { MemoryLimit } from './memory.ts';
import { Commits } from './read-transaction.ts';
import { WorkFiles } from './work-files.ts';

export const IN_MEMORY = ':memory:';
const RETRY_MILLISECONDS = 50;
const HEADER_BYTES = 3 * 4096;
const IF_HELD = 'Close it there, or wait longer with --wait.';
const OF_ANOTHER_KIND = 'it is not a DuckDB database';

/**
 * An open database. A process must open each file only once, because the file's lock keeps out only other processes.
 */
export interface OpenFile {
  instance: DuckDBInstance;
  readOnly: boolean;
  /** The tail of the queue of writers. It settles when all the turns requested so far have ended. */
  turns: Promise<unknown>;
  commits: Commits;
  /** A database in memory has none, because a lower limit would only move its tables to disk. */
  memory?: MemoryLimit;
  /** Only a database in a file that is open for writing has them. */
  workFiles?: WorkFiles;
}

const held = new Map<string, { file: Promise<OpenFile>; holders: number }>();

function configuration(path: string, { readOnly, memoryLimit }: EngineOptions): Record<string, string> {
  return {
    autoinstall_known_extensions: 'false',
    // A commit larger than this goes straight to the database file, instead of being written to the write-ahead log
    // first.
    checkpoint_threshold: '1MB',
    // A join with up to this many keys on one side skips the blocks of the other side that hold none of them.
    dynamic_or_filter_threshold: '2048',
    // Otherwise a transaction would take its snapshot only when it first read a table.
    immediate_transaction_mode: 'true',
    ...(readOnly && path !== IN_MEMORY && { access_mode: 'read_only' }),
    ...(memoryLimit && { memory_limit: memoryLimit }),
    ...((readOnly || path === IN_MEMORY) && { temp_directory: temporaryPrefix() + crypto.randomUUID() }),
  };
}

/** DuckDB would open a CSV or Parquet file as a database in memory, and what we loaded would be lost. */
async function refuseOtherFiles(path: string): Promise<void> {
  const handle = await open(path);
  const { buffer, bytesRead } = await handle.read(Buffer.alloc(12), 0, 12, 0).finally(() => handle.close());
  if (buffer.toString('latin1').startsWith('SQLite')) {
    throw new RirekiError(
      'connection',
      `${path} is a SQLite file, not a DuckDB database. Read it with --source-db sqlite:${path}.`,
    );
  }
  const isBeingMade = bytesRead === 0;
  if (!isBeingMade && buffer.toString('latin1', 8) !== 'DUCK') throw new Error(OF_ANOTHER_KIND);
}

function noDatabase(path: string): RirekiError {
  return new RirekiError(
    'not_found',
    `There is no database at ${path}. Load something first, or name another with --db.`,
  );
}

/**
 * A full disk or a kill can leave a new file without all its headers. It holds no data, and DuckDB could never open it.
 */
function isHalfCreated(path: string): boolean {
  const file = statSync(path, { throwIfNoEntry: false });
  return file?.isFile() === true && file.size < HEADER_BYTES && !existsSync(`${path}.wal`);
}

/**
 * The errors that mean that another process has the file: DuckDB's on Unix and on Windows, and Node's own on Windows.
 */
const IS_LOCKED = /Could not set lock|already open in|used by another process|^EBUSY/;

async function openOnce(path: string, options: EngineOptions): Promise<OpenFile> {
  try {
    if (existsSync(path)) await refuseOtherFiles(path);
    const instance = await DuckDBInstance.create(path, configuration(path, options));
    const workFiles = path === IN_MEMORY || options.readOnly ? undefined : new WorkFiles(path);
    // We hold the file's lock, so any work files or spilled data beside it were left by a dead process.
    if (workFiles)
      await Promise.all([workFiles.clear(), sweep(`${path}.tmp`, (name) => name.startsWith('duckdb_temp_'))]);
    await registerCanonicalJson(instance);
    const readOnly = Boolean(options.readOnly);
    const memory =
      path === IN_MEMORY ? undefined : new MemoryLimit(instance, { isUsers: Boolean(options.memoryLimit) });
    return { instance, readOnly, turns: Promise.resolve(), commits: new Commits(), memory, workFiles };
  } catch (cause) {
    if (cause instanceof RirekiError) throw cause;
    const reason = messageOf(cause);
    if (IS_LOCKED.test(reason)) {
      const holder = `${path} is held by another process${/ \(PID \d+\)/.exec(reason)?.[0] ?? ''}`;
      throw new RirekiError('busy', `${holder}. ${IF_HELD}`, { cause });
    }
    if (isDiskFull(reason)) throw diskFull(cause);
    if (reason !== OF_ANOTHER_KIND && isHalfCreated(path) && /not a valid DuckDB|Could not read/.test(reason)) {
      if (options.readOnly) throw noDatabase(path);
      rmSync(path);
      return openOnce(path, options);
    }
    const remedy = 'Name a DuckDB file, or a new one in a folder that exists, with --db.';
    throw new RirekiError('connection', `Cannot open ${path}: ${reason.replace(/\.$/, '')}. ${remedy}`, { cause });
  }
}

function openWhenFree(path: string, options: EngineOptions, signal: AbortSignal): Promise<OpenFile> {
  const deadline = Date.now() + options.wait;
  function delayAfter(error: unknown, attempt: number): number | undefined {
    if (!(error instanceof RirekiError && error.code === 'busy') || Date.now() >= deadline) return undefined;
    if (attempt === 1)
      options.notice(error.message.replace(`. ${IF_HELD}`, `; waiting up to ${options.wait / 1000} s.`));
    return RETRY_MILLISECONDS;
  }
  return retrying(() => openOnce(path, options), delayAfter, signal);
}

function identityOf(path: string): string {
  if (path === IN_MEMORY) return crypto.randomUUID();
  if (existsSync(path)) return realpathSync(path);
  return existsSync(dirname(path)) ? join(realpathSync(dirname(path)), basename(path)) : resolve(path);
}

export interface HeldFile {
  file: OpenFile;
  letGo(): void;
}

export async function hold(path: string, options: EngineOptions, signal: AbortSignal): Promise<HeldFile> {
  if (options.readOnly && path !== IN_MEMORY && !existsSync(path)) throw noDatabase(path);
  const identity = identityOf(path);
  const entry = held.get(identity) ?? { file: openWhenFree(path, options, signal), holders: 0 };
  held.set(identity, entry);
  entry.holders++;
  const file = await entry.file.catch((error: unknown) => {
    held.delete(identity);
    throw error;
  });
  function letGo(): void {
    if (--entry.holders > 0) return;
    held.delete(identity);
    file.instance.closeSync();
  }
  if (file.readOnly && !options.readOnly) {
    letGo();
    throw new RirekiError('busy', `${path} is open read-only in this process. Close that store before writing.`);
  }
  return { file, letGo };
}
