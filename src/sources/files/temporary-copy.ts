import { createWriteStream, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { temporaryFolderError, temporaryPrefix } from '../../system/temporary.ts';

export type Content = AsyncIterable<string | Uint8Array>;

const BATCH_LENGTH = 256 * 1024;

/** Joins short lines, so that each does not cost a write. */
export async function* inBatches(lines: Iterable<string>): AsyncIterable<string> {
  let batch = '';
  for (const line of lines) {
    batch += line;
    if (batch.length < BATCH_LENGTH) continue;
    yield batch;
    batch = '';
  }
  yield batch;
}

/** Writes a file in the temporary folder, and returns its path. An error of `content` is passed on as it is. */
export async function writtenTo(path: string, content: Content): Promise<string> {
  await pipeline(content, createWriteStream(path)).catch((error: NodeJS.ErrnoException | undefined) => {
    throw error?.path === path || error?.syscall?.startsWith('write') ? temporaryFolderError(error) : error;
  });
  return path;
}

/** The copies that exist. One listener removes them all at exit, since a delivery may have thousands of parts. */
const copies = new Set<TemporaryCopy>();

function disposeOfAll(): void {
  for (const copy of copies) copy.dispose();
}

/** A private copy of input that is remote or can be read only once, such as a pipe, but may be needed again. */
export class TemporaryCopy {
  private folder?: string;

  /** Replaces whatever was written before. */
  async write(content: Content): Promise<string> {
    try {
      this.folder ??= mkdtempSync(temporaryPrefix());
    } catch (cause) {
      throw temporaryFolderError(cause);
    }
    if (!copies.size) process.once('exit', disposeOfAll);
    copies.add(this);
    return writtenTo(join(this.folder, 'input'), content);
  }

  dispose(): void {
    copies.delete(this);
    if (!copies.size) process.off('exit', disposeOfAll);
    if (this.folder) rmSync(this.folder, { recursive: true, force: true });
    this.folder = undefined;
  }
}
