import type { TracedStatement } from '../../sql/trace.ts';
import { warn } from './streams.ts';

/** Prints a statement for `--trace`, under a comment that gives its step, its engine and its time. */
export function showStatement({ step, engine, milliseconds, failed, sql }: TracedStatement): void {
  warn(`-- ${step} (${engine}, ${milliseconds} ms${failed ? ', failed' : ''})`, 'dim');
  warn(`${sql};\n`);
}
