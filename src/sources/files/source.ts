import { createHash, subtle } from 'node:crypto';
import { closeSync, createReadStream, openSync, readSync } from 'node:fs';
import { access, constants, open, stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { messageOf, RirekiError } from '../../model/errors.ts';
import { MEGABYTE } from './limits.ts';
import { TemporaryCopy } from './temporary-copy.ts';

export const STDIN = '-';
/** The log stores fingerprints, so this size must never change. */
const FINGERPRINT_BLOCK = 4 * MEGABYTE;

/** A file's bytes, which can be read as often as needed even if they came from a pipe. */
export interface FileSource {
  /** What messages call it. */
  name: string;
  /** Its own name, whose extension tells its format, if `name` goes on after that. */
  fileName?: string;
  /** Whether `path` has to fetch it first. */
  isRemote?: boolean;
  /** The path of a regular file that holds the bytes. */
  path(): Promise<string>;
  fingerprint(): Promise<string>;
  confirmUnchanged(): Promise<void>;
  dispose(): Promise<void>;
}

function unreadable(name: string, cause: NodeJS.ErrnoException): never {
  if (cause.code === 'ENOENT' || cause.code === 'ENOTDIR') {
    throw new RirekiError('not_found', `There is no file ${name}. Check its name, and the folder that you are in.`, {
      cause,
    });
  }
  const reason = cause.code === 'EACCES' ? 'permission is denied' : messageOf(cause);
  throw new RirekiError('bad_input', `Cannot read ${name}: ${reason}. Check the file and its permissions.`, { cause });
}

async function stateOf(path: string): Promise<string> {
  const { ino, size, mtimeNs } = await stat(path, { bigint: true });
  return `${ino} ${size} ${mtimeNs}`;
}

/**
 * Reads a file in blocks of `size`. The buffer is reused, so each block is valid only until the next is read.
 *
 * @internal The shipped declarations must compile without Node's types.
 */
export async function* blocksOf(path: string, size: number): AsyncIterable<Buffer> {
  const file = await open(path);
  try {
    const block = Buffer.allocUnsafe(Math.min(size, (await file.stat()).size));
    for (;;) {
      const { bytesRead } = await file.read(block);
      if (!bytesRead) return;
      yield block.subarray(0, bytesRead);
    }
  } finally {
    await file.close();
  }
}

/** Whether a file starts with these bytes. The calls are synchronous, since a thread would take far longer than they do. */
export function startsWith(path: string, start: Uint8Array): boolean {
  const file = openSync(path, 'r');
  try {
    const found = Buffer.alloc(start.length);
    return readSync(file, found) === start.length && found.equals(start);
  } finally {
    closeSync(file);
  }
}

/** Hashes each block and then the hashes, because Node can hash only a whole buffer off the main thread. */
export async function fingerprintOf(path: string): Promise<string> {
  const digest = createHash('sha256');
  for await (const block of blocksOf(path, FINGERPRINT_BLOCK)) {
    digest.update(new Uint8Array(await subtle.digest('SHA-256', block as Buffer<ArrayBuffer>)));
  }
  return digest.digest('hex');
}

/** `-` is standard input. It, or any other pipe, is copied to a private file that `dispose` removes. */
export function fileSource(given: string): FileSource {
  const name = given === STDIN ? 'stdin' : given;
  const copy = new TemporaryCopy();
  let found: Promise<{ path: string; state: string }> | undefined;
  let digest: Promise<string> | undefined;

  async function regularFile(): Promise<string> {
    if (given === STDIN) return copy.write(process.stdin);
    const entry = await stat(given);
    if (entry.isDirectory()) {
      throw new RirekiError(
        'bad_input',
        `${name} is a folder. Name the files in it, as in '${name.replace(/\/$/, '')}/*.csv'.`,
      );
    }
    await access(given, constants.R_OK);
    return entry.isFile() ? resolve(given) : copy.write(createReadStream(given));
  }

  function find() {
    found ??= regularFile()
      .then(async (path) => ({ path, state: await stateOf(path) }))
      .catch((error) => (error instanceof RirekiError ? Promise.reject(error) : unreadable(name, error)));
    return found;
  }

  return {
    name,
    path: async () => (await find()).path,
    fingerprint() {
      digest ??= find().then(({ path }) => fingerprintOf(path).catch((error) => unreadable(name, error)));
      return digest;
    },
    async confirmUnchanged() {
      const { path, state } = await find();
      if ((await stateOf(path).catch(() => 'gone')) === state) return;
      throw new RirekiError('bad_input', `${name} changed while it was being read. Load it again once it is complete.`);
    },
    dispose: async () => copy.dispose(),
  };
}
