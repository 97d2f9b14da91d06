/// <reference lib="esnext.disposable" preserve="true" />
import { checkedOpenOptions, checkedStore, fittedError } from './store/arguments/index.ts';
import type { OpenOptions } from './store/options.ts';
import { openSession } from './store/session.ts';
import { type Store, storeOf } from './store/store.ts';

export { type ErrorCode, RirekiError } from './model/errors.ts';
export type { Verification } from './model/results/operations.ts';
export type { TableStatus } from './model/results/status.ts';
export type { LoadOutcome, LoadSummary } from './model/results/summary.ts';
export type { Config, TableSettings } from './model/settings.ts';
export type { TracedStatement } from './sql/trace.ts';
export type { LoadOptions, OpenOptions } from './store/options.ts';
export type { Rows } from './store/read/rows.ts';
export type { Row } from './store/row-types.ts';
export type { Store } from './store/store.ts';
export type { FollowedLoad, FollowOptions } from './store/stream/follow.ts';
export type { Table } from './store/table.ts';

/**
 * Opens a DuckDB file, or a `postgres://`, `bigquery://` or `trino://` URL. With none: `RIREKI_DB`, else the config's
 * `database`, else `rireki.duckdb`.
 */
export function open(database: string | undefined, options: OpenOptions & { times: 'date' }): Promise<Store<Date>>;
export function open(database?: string, options?: OpenOptions): Promise<Store>;
export async function open(database?: string, options: OpenOptions = {}): Promise<Store<unknown>> {
  const session = await openSession(database, checkedOpenOptions(database, options)).catch((error) =>
    Promise.reject(fittedError(error)),
  );
  return checkedStore(storeOf(session), (message) => session.notice(message));
}
