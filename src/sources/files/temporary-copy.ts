import { createWriteStream, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { temporaryPrefix } from '../../system/temporary.ts';

export type Content = AsyncIterable<string | Uint8Array>;

export async function writtenTo(path: string, content: Content): Promise<string> {
  await pipeline(content, createWriteStream(path));
  return path;
}

/** A private file for what can be read only once, but may be needed again. */
export class TemporaryCopy {
  private folder?: string;
  private readonly remove = () => {
    if (this.folder) rmSync(this.folder, { recursive: true, force: true });
    this.folder = undefined;
  };

  write(content: Content): Promise<string> {
    this.folder = mkdtempSync(temporaryPrefix());
    process.once('exit', this.remove);
    return writtenTo(join(this.folder, 'input'), content);
  }

  dispose(): void {
    process.off('exit', this.remove);
    this.remove();
  }
}
