/** Temporary folders hold copies of users' rows. Each is named after its process, so that it can be removed if that dies. */
import { createHash } from 'node:crypto';
import { existsSync, readlinkSync } from 'node:fs';
import { readdir, rm } from 'node:fs/promises';
import { hostname, tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf, RirekiError } from '../model/errors.ts';

const PROCESS_NAMESPACE = '/proc/self/ns/pid';

/** Containers may share a temporary folder but have their own process ids, so a name also identifies the host and container. */
function hostPrefix(): string {
  const namespace = existsSync(PROCESS_NAMESPACE) ? readlinkSync(PROCESS_NAMESPACE) : '';
  return `rireki-${createHash('md5').update(`${hostname()} ${namespace}`).digest('hex').slice(0, 8)}-`;
}

/** The prefix to give `mkdtemp` for a temporary folder of this process. */
export function temporaryPrefix(): string {
  return join(tmpdir(), `${hostPrefix()}${process.pid}-`);
}

/** The error for a failure to create or write a file in the temporary folder. */
export function temporaryFolderError(cause: unknown): RirekiError {
  const isFull = ['ENOSPC', 'EDQUOT', 'EFBIG'].includes(String((cause as NodeJS.ErrnoException).code));
  const problem = isFull
    ? `The disk is full: the temporary folder ${tmpdir()} has no room for a copy of the rows. Free some space`
    : `Cannot write in the temporary folder ${tmpdir()} (${messageOf(cause).replace(/,.*/s, '')}). Check that it exists`;
  return new RirekiError('database', `${problem}, or set TMPDIR to another folder.`, { cause });
}

function isDead(processId: number): boolean {
  try {
    return !process.kill(processId, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}

/** Removes a folder's leftover entries. It ignores any that cannot be removed. */
export async function sweep(folder: string, isLeftOver: (name: string) => boolean): Promise<void> {
  const names = await readdir(folder).catch(() => []);
  await Promise.allSettled(names.filter(isLeftOver).map((name) => rm(join(folder, name), { recursive: true })));
}

/** Removes the temporary folders of processes that have died. */
export function clearTemporaryFolders(): Promise<void> {
  const ours = hostPrefix();
  return sweep(tmpdir(), (name) => name.startsWith(ours) && isDead(Number.parseInt(name.slice(ours.length), 10)));
}
