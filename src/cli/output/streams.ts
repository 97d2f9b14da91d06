/** Data goes to stdout; progress, notices and errors go to stderr. */
import { withoutPasswords } from '../../model/secrets.ts';
import type { GlobalFlags } from '../flags/global.ts';
import { escapedLines } from './escape.ts';

const STYLES = { bold: 1, dim: 2, red: 31, yellow: 33, cyan: 36 };
export type Style = keyof typeof STYLES;

const REDRAW_MILLISECONDS = 100;
const CLEAR_LINE = '\r\x1b[K';

export function styled(text: string, style: Style | undefined, stream: NodeJS.WriteStream = process.stdout): string {
  return style && stream.isTTY && stream.hasColors() ? `\x1b[${STYLES[style]}m${text}\x1b[0m` : text;
}

let statusTimer: NodeJS.Timeout | undefined;
let status: (() => string | undefined) | undefined;
let isStatusDrawn = false;

function eraseStatus(): void {
  if (isStatusDrawn) process.stderr.write(CLEAR_LINE);
  isStatusDrawn = false;
}

function drawStatus(): void {
  const line = status?.();
  if (!line) return;
  // With wrapping off, a long line stays one line, and can be erased.
  process.stderr.write(`${CLEAR_LINE}\x1b[?7l${styled(line, 'dim', process.stderr)}\x1b[?7h`);
  isStatusDrawn = true;
}

/** Keeps one line up to date below everything else, on a terminal only. */
export function setStatus(line: (() => string | undefined) | undefined): void {
  status = line;
  if (line && process.stderr.isTTY && process.env.TERM !== 'dumb') {
    statusTimer ??= setInterval(drawStatus, REDRAW_MILLISECONDS).unref();
    return;
  }
  clearInterval(statusTimer);
  statusTimer = undefined;
  eraseStatus();
}

/** Resolves to false if the reader has closed the pipe, as `head` does. */
function write(stream: NodeJS.WriteStream, text: string): Promise<boolean> {
  eraseStatus();
  // The callback below handles failures. Without a listener, the stream's error event would also end the process.
  if (stream.listenerCount('error') === 0) stream.on('error', () => undefined);
  return new Promise((resolve, reject) => {
    stream.write(text, (error?: NodeJS.ErrnoException | null) => {
      if (!error || ['EPIPE', 'ECONNRESET', 'ERR_STREAM_DESTROYED'].includes(error.code ?? '')) resolve(!error);
      else reject(error);
    });
  });
}

export function print(text: string): Promise<boolean> {
  return write(process.stdout, text);
}

type Chunks = AsyncIterable<string | Uint8Array> | Iterable<string>;

/** Prints until the text ends or the reader closes the pipe. */
export async function printAll(chunks: Chunks, prepared = (text: string) => text): Promise<void> {
  for await (const chunk of chunks) {
    setStatus(undefined);
    if (!(await print(prepared(chunk.toString())))) return;
  }
}

/** Users' text is exact in a pipe, and escaped on a terminal. */
export function printData(chunks: Chunks): Promise<void> {
  return printAll(chunks, process.stdout.isTTY ? escapedLines : undefined);
}

export function warn(message: string, style?: Style): void {
  const text = styled(escapedLines(withoutPasswords(message)), style, process.stderr);
  // There is nowhere left to report a failure of stderr.
  write(process.stderr, `${text}\n`).catch(() => undefined);
}

export function notify({ quiet }: GlobalFlags, message: string): void {
  if (!quiet) warn(message);
}
