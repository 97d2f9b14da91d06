/**
 * DuckDB's results and chunks are freed only by garbage collection, and its bindings do not tell V8 how large they are.
 * So a process that goes on loading or reading would hold a gigabyte of dead ones. Each is therefore tied to a buffer
 * of about its size, which V8 does count.
 */

/** Twice the page that a column of a few rows occupies. With less, memory swings wider; with more, collections cost time. */
const BYTES_PER_COLUMN = 8192;

const ballast = new WeakMap<object, Buffer>();

export function withBallast<T extends { columnCount: number }>(native: T): T {
  ballast.set(native, Buffer.allocUnsafeSlow(native.columnCount * BYTES_PER_COLUMN));
  return native;
}
