/** Files as inputs. readers.ts picks the reader for a file's format, and ../typing then types its columns. */
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { RirekiError, required } from '../../model/errors.ts';
import { counted } from '../../model/words.ts';
import type { Delivery, Input, WrittenAsOf } from '../delivery.ts';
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

/** A file that a path names or a pattern matches, on this machine or elsewhere. */
export interface FoundFile {
  source: FileSource;
  /** Its folders and name, which may tell its date and what it covers. */
  path: string;
  asOf?: WrittenAsOf;
}

function found(file: string | FoundFile): FoundFile {
  if (typeof file !== 'string') return file;
  return { source: fileSource(file), path: file, asOf: file === STDIN ? undefined : asOfIn(file) };
}

/** A file of any format; `-` is standard input. */
export function fileInput(file: string | FoundFile): Input {
  const { source, path, asOf } = found(file);
  const { name, fingerprint, confirmUnchanged, dispose } = source;
  return {
    name,
    kind: 'file',
    file: source,
    paths: [path],
    asOf,
    fingerprint,
    download: source.isRemote ? async () => void (await source.path()) : undefined,
    open: (reading) =>
      watched(
        confirmUnchanged,
        openFile(source, reading).then((file) => file.delivery()),
      ),
    dispose,
  };
}

function pathOfPart({ source, path, asOf }: FoundFile): string {
  if (asOf?.origin !== 'version') return path;
  throw new RirekiError('usage', `--together does not go with the versions of a file, such as ${source.name}.`);
}

/** Groups files by the day in their paths. Those that have none are one group. */
export function byDay(files: FoundFile[]): FoundFile[][] {
  const days = new Map<string | undefined, FoundFile[]>();
  for (const file of files) {
    const day = asOfIn(pathOfPart(file))?.time.slice(0, 10);
    if (!days.get(day)?.push(file)) days.set(day, [file]);
  }
  return [...days.values()];
}

/** When the last of some files was written, if their server has told that of each. */
function lastWritten(files: FoundFile[]): WrittenAsOf | undefined {
  const written = files.flatMap(({ asOf }) => (asOf?.origin === 'modified' ? [asOf] : []));
  return written.length === files.length ? written.sort((a, b) => (a.time < b.time ? -1 : 1)).at(-1) : undefined;
}

/** Several files as one delivery. */
export function partsInput(given: (string | FoundFile)[]): Input {
  const files = given.map(found);
  const first = required(files[0], 'a file');
  if (files.length === 1) return fileInput(first);
  const [sources, paths] = [files.map(({ source }) => source), files.map(pathOfPart)];
  const name = `${first.source.name} and ${counted(paths.length - 1, 'more file')}`;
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
      return commonAsOf(paths) ?? lastWritten(files);
    },
    download: sources.some(({ isRemote }) => isRemote)
      ? async () => void (await forEach((source) => source.path()))
      : undefined,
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

/** A character that makes a path a pattern. */
export const PATTERN_MARK = /[*?[{]/;

/** Excel's lock files and Spark's _SUCCESS markers lie beside the data, and are not part of it. */
export function isMarker(path: string): boolean {
  return /(?:^|\/)(?:~\$[^/]*|_SUCCESS)$/.test(path);
}

async function matching(pattern: string): Promise<string[]> {
  if (pattern === STDIN || existsSync(pattern) || !PATTERN_MARK.test(pattern)) return [pattern];
  const { glob } = await import('tinyglobby');
  // The search starts in the deepest folder that exists, so that brackets in its name are not taken for a pattern.
  let cwd = dirname(pattern);
  while (!existsSync(cwd) && cwd !== dirname(cwd)) cwd = dirname(cwd);
  const matches = await glob(relative(cwd, pattern).replaceAll(sep, '/'), { cwd, expandDirectories: false });
  const paths = matches.map((path) => join(cwd, path));
  const files = paths.filter((path) => !isMarker(path));
  if (files.length) return files.sort();
  throw new RirekiError('not_found', `No file matches ${pattern}. Check the pattern, and the folder that you are in.`);
}

/** The files that patterns match, each once. The name of a file that exists is never a pattern. */
export async function expandPaths(patterns: string[]): Promise<string[]> {
  return [...new Set((await Promise.all(patterns.map(matching))).flat())];
}

export async function localFiles(pattern: string): Promise<FoundFile[]> {
  return (await expandPaths([pattern])).map(found);
}
