/** Files as inputs. readers.ts picks the reader for a file's format, and ../typing then types its columns. */
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { RirekiError, required } from '../../model/errors.ts';
import { counted } from '../../model/words.ts';
import type { Delivery, Input } from '../delivery.ts';
import { asOfIn, commonAsOf } from './as-of.ts';
import { united } from './parts.ts';
import { openFile } from './readers.ts';
import { deliveryOf } from './relation.ts';
import { type FileSource, fileSource, STDIN } from './source.ts';

/** If reading fails and the file has changed meanwhile, the change is reported as the cause. */
function blamingChange<T>(confirmUnchanged: () => Promise<void>, work: Promise<T>): Promise<T> {
  return work.catch(async (error: unknown) => {
    await confirmUnchanged();
    throw error;
  });
}

async function watched(confirmUnchanged: () => Promise<void>, opening: Promise<Delivery>): Promise<Delivery> {
  const delivery = await blamingChange(confirmUnchanged, opening);
  return {
    ...delivery,
    confirmUnchanged,
    select: (requests) => blamingChange(confirmUnchanged, delivery.select(requests)),
  };
}

/** A file of any format; `-` is standard input. */
export function fileInput(path: string): Input {
  const source = fileSource(path);
  const { name, fingerprint, confirmUnchanged, dispose } = source;
  return {
    name,
    kind: 'file',
    file: source,
    paths: [path],
    asOf: path === STDIN ? undefined : asOfIn(path),
    fingerprint,
    open: (reading) =>
      watched(
        confirmUnchanged,
        openFile(source, reading).then((file) => file.delivery()),
      ),
    dispose,
  };
}

/** Several files as one delivery. */
export function partsInput(paths: string[]): Input {
  const first = required(paths[0], 'a file');
  if (paths.length === 1) return fileInput(first);
  const sources = paths.map(fileSource);
  const name = `${first} and ${counted(paths.length - 1, 'more file')}`;
  async function forEach<T>(work: (source: FileSource) => Promise<T>): Promise<T[]> {
    const results: T[] = [];
    for (const source of sources) results.push(await work(source));
    return results;
  }
  const confirmUnchanged = async () => void (await forEach((source) => source.confirmUnchanged()));
  return {
    name,
    kind: 'file',
    paths,
    get asOf() {
      return commonAsOf(paths);
    },
    async fingerprint() {
      const digests = await forEach((source) => source.fingerprint());
      return createHash('sha256').update(digests.sort().join()).digest('hex');
    },
    open(reading) {
      const parts = forEach(async (source) => (await openFile(source, reading)).relation());
      return watched(
        confirmUnchanged,
        parts.then((all) => deliveryOf(united(name, all, reading), reading)),
      );
    },
    dispose: async () => void (await forEach((source) => source.dispose())),
  };
}

async function matching(pattern: string): Promise<string[]> {
  if (pattern === STDIN || existsSync(pattern) || !/[*?[{]/.test(pattern)) return [pattern];
  const { glob } = await import('tinyglobby');
  // The search starts in the deepest folder that exists, so that brackets in its name are not taken for a pattern.
  let cwd = dirname(pattern);
  while (!existsSync(cwd) && cwd !== dirname(cwd)) cwd = dirname(cwd);
  const found = await glob(relative(cwd, pattern).replaceAll(sep, '/'), { cwd, expandDirectories: false });
  const paths = found.map((path) => join(cwd, path));
  // Excel's lock files and Spark's _SUCCESS markers lie beside the data, and are not part of it.
  const files = paths.filter((path) => !/(?:^|\/)(?:~\$[^/]*|_SUCCESS)$/.test(path));
  if (files.length) return files.sort();
  throw new RirekiError('not_found', `No file matches ${pattern}. Check the pattern, and the folder that you are in.`);
}

/** The files that patterns match, each once. The name of a file that exists is never a pattern. */
export async function expandPaths(patterns: string[]): Promise<string[]> {
  return [...new Set((await Promise.all(patterns.map(matching))).flat())];
}
