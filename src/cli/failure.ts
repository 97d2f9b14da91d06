import { CommanderError } from 'commander';
import { RirekiError } from '../model/errors.ts';
import { warn } from './output/streams.ts';

export const EXIT = { failed: 1, usage: 2, cancelled: 130 };

/** Prints an error and sets the exit code. A stack trace is shown only for a bug in Rireki. */
export function reportFailure(error: unknown): void {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : EXIT.usage;
  } else if (error instanceof RirekiError) {
    warn(error.message, 'red');
    process.exitCode = error.code === 'usage' || error.code === 'cancelled' ? EXIT[error.code] : EXIT.failed;
  } else {
    const isSystemError = error instanceof Error && 'syscall' in error;
    const detail = error instanceof Error ? error.stack : error;
    warn(isSystemError ? error.message : `Rireki failed unexpectedly. Please report this:\n${detail}`, 'red');
    process.exitCode = EXIT.failed;
  }
}
