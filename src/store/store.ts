import type { Verification } from '../model/results/operations.ts';
import type { TableStatus } from '../model/results/status.ts';
import type { LoadOutcome } from '../model/results/summary.ts';
import { listOf, type Names, type TableSettings } from '../model/settings.ts';
import { cancellableSequence } from './cancellation.ts';
import type { InitOptions } from './config/init.ts';
import { type RunOptions, run } from './load/run.ts';
import { type StorePits, storePits } from './operations/pits.ts';
import { verify } from './operations/verify.ts';
import type { Source } from './options.ts';
import { type StoreReads, storeReads } from './read/store-reads.ts';
import type { NotInferred, Row, SettingsOf } from './row-types.ts';
import type { Session } from './session.ts';
import type { StatusOptions } from './status/index.ts';
import type { FollowedLoad, FollowOptions } from './stream/follow.ts';
import { type Table, tableOf } from './table.ts';

/** `Stamp` is how times are given: `string`, or `Date` in a store that was opened with `times: 'date'`. */
export interface Store<Stamp = string> extends StoreReads, StorePits {
  /**
   * A table whose rows are `T`, against which the column names in `settings` are checked. `Unkept` names the columns of
   * `T` that the history does not keep, such as the time column.
   */
  table<T extends object = Row, Unkept extends keyof T = never>(
    name: string,
    settings?: SettingsOf<NotInferred<T>>,
  ): Table<T, Unkept, Stamp>;
  /** A table, which need not exist yet. At its next load, `settings` override the config's and the remembered ones. */
  table(name: string, settings?: TableSettings): Table<Row, never, Stamp>;
  /** Loads these tables, or all that have a source, as the result is iterated. */
  run(tables?: Names, options?: RunOptions): AsyncIterable<LoadOutcome>;
  /** Keeps loading these tables, or all whose source is a stream, for as long as it is iterated. */
  follow(tables?: Names, options?: FollowOptions): AsyncIterable<FollowedLoad>;
  /** Removes what `follow` made in a table's source, such as a replication slot, and returns the names. The history stays. */
  unfollow(table: string): Promise<string[]>;
  /** The text of a commented `rireki.yaml`, proposed from a sample of a table. */
  init(sample: Source, options?: InitOptions): Promise<string>;
  /** Whether the history of these tables, or of all, is being kept. */
  status(tables?: Names, options?: StatusOptions): Promise<TableStatus[]>;
  /** Verifies every table. */
  verify(): Promise<Verification>;
  close(): Promise<void>;
  /** Closes the store at the end of an `await using` block. */
  [Symbol.asyncDispose](): Promise<void>;
}

export function storeOf(session: Session): Store {
  return {
    ...storeReads(session),
    ...storePits(session),
    // A row type exists only for the compiler: every table is the same at run time.
    table: ((name: string, settings?: TableSettings) => tableOf(session, name, settings)) as Store['table'],
    run: (tables, options = {}) =>
      cancellableSequence(session, options.signal, (running) => run(running, listOf(tables), options)),
    async *follow(tables, options = {}) {
      yield* (await import('./stream/follow.ts')).follow(session, listOf(tables), options);
    },
    unfollow: async (table) => (await import('./stream/sources.ts')).dropStream(session, table),
    init: async (sample, options) => (await import('./config/init.ts')).proposeConfig(session, sample, options),
    status: async (tables, options = {}) =>
      (await import('./status/index.ts')).status(session, listOf(tables), options),
    verify: () => verify(session, undefined),
    close: () => session.close(),
    [Symbol.asyncDispose]: () => session.close(),
  };
}
