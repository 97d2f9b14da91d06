import { messageOf, RirekiError } from '../model/errors.ts';
import { temporaryPrefix } from './temporary.ts';

/** Whether an error's message says that the disk is full. An exceeded quota or limit on a file's size counts too. */
export function isDiskFull(message: string): boolean {
  return /: (No space left on device|Dis[kc] quota exceeded|File too large)$/m.test(message);
}

export function diskFull(cause: unknown): RirekiError {
  const reason = messageOf(cause).replace(/^.*?(?=Could not)/s, '');
  const orElsewhere = reason.includes(temporaryPrefix()) ? ' or set TMPDIR to another folder' : '';
  const message = `The disk is full. ${reason}. Free some space${orElsewhere}, and run this again.`;
  return new RirekiError('database', message, { cause });
}
