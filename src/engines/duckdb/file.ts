import { existsSync, realpathSync, rmSync, statSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { DuckDBInstance } from '@duckdb/node-api';
import { messageOf, RirekiError } from '../../model/errors.ts';
import type { EngineOptions } from '../../sql/engine.ts';
import { diskFull, isDiskFull } from '../../system/disk.ts';
import { sweep, temporaryPrefix } from '../../system/temporary.ts';

export const IN_MEMORY = ':memory:';
const RETRY_MILLISECONDS = 50;
const HEADER_BYTES = 3 * 4096;
const OF_ANOTHER_KIND = 'it is not a DuckDB database';

/** An open database. A process must open a file only once, since its lock does not keep out the process itself. */
export interface OpenFile {
  instance: DuckDBInstance;
  readOnly: boolean;
  /** Settles when the turns asked for so far are over. */
  turns: Promise<unknown>;
  hasJsonFunction: boolean;
}

const held = new Map<string, { file: Promise<OpenFile>; holders: number }>();

function configuration(path: string, { readOnly, memoryLimit }: EngineOptions): Record<string, string> {
  return {
    autoinstall_known_extensions: 'false',
    // A commit of this size goes straight to the file, and not first to the log and then to the file as it closes.
    checkpoint_threshold: '1MB',
    // Up to so many wanted rows, a scan skips the blocks that hold none of them.
    dynamic_or_filter_threshold: '2048',
    ...(readOnly && path !== IN_MEMORY && { access_mode: 'read_only' }),
    ...(memoryLimit && { memory_limit: memoryLimit }),
    ...((readOnly || path === IN_MEMORY) && { temp_directory: temporaryPrefix() + crypto.randomUUID() }),
  };
}

/** DuckDB would open a CSV or Parquet file as a database in memory, and what we loaded would be lost. */
async function refuseOtherFiles(path: string): Promise<void> {
  const handle = await open(path);
  const { buffer, bytesRead } = await handle.read(Buffer.alloc(12), 0, 12, 0).finally(() => handle.close());
  const isBeingMade = bytesRead === 0;
  if (!isBeingMade && buffer.toString('latin1', 8) !== 'DUCK') throw new Error(OF_ANOTHER_KIND);
}

function noDatabase(path: string): RirekiError {
  return new RirekiError(
    'not_found',
    `There is no database at ${path}. Load something first, or name another with --db.`,
  );
}

/** A full disk or a kill can stop a new file short of its headers. It holds nothing, and DuckDB would never open it. */
function isStillborn(path: string): boolean {
  const file = statSync(path, { throwIfNoEntry: false });
  return file?.isFile() === true && file.size < HEADER_BYTES && !existsSync(`${path}.wal`);
}

async function openWhenFree(path: string, options: EngineOptions, signal: AbortSignal): Promise<OpenFile> {
  const deadline = Date.now() + options.wait;
  for (let attempt = 0; ; attempt++) {
    try {
      if (existsSync(path)) await refuseOtherFiles(path);
      const instance = await DuckDBInstance.create(path, configuration(path, options));
      // With the file's lock, whatever has been spilled beside it is a dead process's.
      if (path !== IN_MEMORY && !options.readOnly)
        await sweep(`${path}.tmp`, (name) => name.startsWith('duckdb_temp_'));
      return { instance, readOnly: Boolean(options.readOnly), turns: Promise.resolve(), hasJsonFunction: false };
    } catch (cause) {
      const reason = messageOf(cause);
      if (!/Could not set lock|already open in/.test(reason)) {
        if (isDiskFull(reason)) throw diskFull(cause);
        if (reason !== OF_ANOTHER_KIND && isStillborn(path) && /not a valid DuckDB|Could not read/.test(reason)) {
          if (options.readOnly) throw noDatabase(path);
          rmSync(path);
          continue;
        }
        const remedy = 'Name a DuckDB file, or a new one in a folder that exists, with --db.';
        throw new RirekiError('connection', `Cannot open ${path}: ${reason.replace(/\.$/, '')}. ${remedy}`, { cause });
      }
      const holder = `${path} is held by another process${/ \(PID \d+\)/.exec(reason)?.[0] ?? ''}`;
      if (Date.now() >= deadline) {
        throw new RirekiError('busy', `${holder}. Close it there, or wait longer with --wait.`, { cause });
      }
      if (attempt === 0) options.notice(`${holder}; waiting up to ${options.wait / 1000} s.`);
      await setTimeout(RETRY_MILLISECONDS);
      signal.throwIfAborted();
    }
  }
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
