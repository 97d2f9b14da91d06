import { RirekiError } from '../model/errors.ts';
import type { RemovalSummary } from '../model/results/operations.ts';
import type { Connected } from './connect.ts';
import { rowLines } from './output/results.ts';
import { warn } from './output/streams.ts';

async function answerTo(question: string, signal: AbortSignal): Promise<string> {
  process.stderr.write(question);
  const { createInterface } = await import('node:readline');
  const lines = createInterface({ input: process.stdin, signal });
  return new Promise<string>((resolve) => lines.once('line', resolve).once('close', () => resolve(''))).finally(() =>
    lines.close(),
  );
}

/** Shows what would be removed, and throws unless the user confirms it on a terminal. */
export async function confirmRemoval(
  { session, stop }: Connected,
  heading: string,
  { rows }: RemovalSummary,
): Promise<void> {
  warn([heading, ...rowLines(rows).map((line) => `  ${line}`)].join('\n'));
  if (!process.stdin.isTTY)
    throw new RirekiError('guard', 'Nothing was removed: there is no terminal to ask on. To go ahead, add --yes.');
  // The database is released so that other processes need not wait for the answer.
  await session.release();
  const answer = await answerTo('This cannot be undone. Go ahead? [y/N] ', stop);
  session.signal.throwIfAborted();
  if (!/^y(es)?$/i.test(answer.trim())) throw new RirekiError('guard', 'Nothing was removed.');
}
