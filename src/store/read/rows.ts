import { writeFile } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { RirekiError } from '../../model/errors.ts';
import type { Result } from '../../sql/engine.ts';
import { sql } from '../../sql/fragment.ts';
import { laidOut } from '../../sql/text/layout.ts';
import { cancellable, cancellableSequence } from '../cancellation.ts';
import type { KnownOptions } from '../options.ts';
import type { Row } from '../row-types.ts';
import type { Session } from '../session.ts';
import {
  batchesOf,
  batchesOfResult,
  isReport,
  openReadContext,
  type Planner,
  type ReadContext,
  sqlOf,
} from './context.ts';
import { appendBatches } from './output/append.ts';
import { type Batch, shownIn, type ZonedBatch } from './output/batch.ts';
import { encoded, formatOf, GZIP, type OutputFormat, replaceFile, type StreamFormat } from './output/file.ts';
import { writeInto } from './output/into.ts';
import { objectsOf } from './output/objects.ts';
import { writeBatchesAsParquet, writeParquet } from './output/parquet.ts';

/** The result of a read. Nothing runs until it is used, and each use runs it again. Rows are fetched as they are needed. */
export interface Rows<T = Row> extends AsyncIterable<T> {
  toArray(): Promise<T[]>;
  /** The query, for use elsewhere. */
  sql(): Promise<string>;
  /** Writes a file in the format that its extension names, or else in `format`. Returns the number of rows. */
  toFile(path: string, options?: { format?: OutputFormat }): Promise<number>;
  /** Writes a table in the store's schema, replacing only one that `into` made. Returns the number of rows. */
  into(table: string): Promise<number>;
  /** The content of a file, piece by piece. */
  encode(format: StreamFormat): AsyncIterable<string | Uint8Array>;
  /** The values as CSV shows them, with the columns' types. There is at least one batch. */
  batches(): AsyncIterable<Batch>;
}

/** The few things that differ between kinds of result. `rowsFrom` builds the rest of `Rows` on them. */
interface RowSource extends Pick<Rows, 'sql' | 'into'> {
  shownBatches(): AsyncIterable<ZonedBatch>;
  toParquet(path: string): Promise<number>;
}

async function* shownWithZone(zone: string, batches: AsyncIterable<Batch> | Batch[]): AsyncIterable<ZonedBatch> {
  for await (const batch of shownIn(zone, batches)) yield { ...batch, zone };
}

async function writeEncoded(
  batches: AsyncIterable<Batch>,
  format: StreamFormat,
  path: string,
  gzip: boolean,
): Promise<number> {
  let count = 0;
  async function* counting(): AsyncIterable<Batch> {
    for await (const batch of batches) {
      count += batch.rows.length;
      yield batch;
    }
  }
  const content = encoded(counting(), format);
  await (gzip ? pipeline(content, createGzip(), (zipped) => writeFile(path, zipped)) : writeFile(path, content));
  return count;
}

function rowsFrom<T>(session: Session, { shownBatches, sql, into, toParquet }: RowSource): Rows<T> {
  // `T` is the caller's claim about the rows, and is not checked.
  const objects = (batch: ZonedBatch) => objectsOf(batch, session.options) as T[];
  async function* batches(): AsyncIterable<Batch> {
    for await (const { columns, rows } of shownBatches()) yield { columns, rows };
  }
  return {
    batches,
    sql,
    into,
    encode: (format) => encoded(batches(), format),
    async *[Symbol.asyncIterator]() {
      for await (const batch of shownBatches()) yield* objects(batch);
    },
    async toArray() {
      const rows: T[][] = [];
      for await (const batch of shownBatches()) rows.push(objects(batch));
      return rows.flat();
    },
    async toFile(path, options = {}) {
      const format = formatOf(path, options.format);
      return replaceFile(path, (draft) =>
        format === 'parquet' ? toParquet(draft) : writeEncoded(batches(), format, draft, GZIP.test(path)),
      );
    },
  };
}

/** A source whose every use can be cancelled by the signal. */
function cancellableUses(
  parent: Session,
  signal: AbortSignal | undefined,
  sourceIn: (session: Session) => RowSource,
): RowSource {
  return {
    shownBatches: () =>
      cancellableSequence(parent, signal, async function* (session) {
        for await (const batch of sourceIn(session).shownBatches()) {
          yield batch;
          session.signal.throwIfAborted();
        }
      }),
    sql: () => cancellable(parent, signal, (session) => sourceIn(session).sql()),
    toParquet: (path) => cancellable(parent, signal, (session) => sourceIn(session).toParquet(path)),
    into: (table) => cancellable(parent, signal, (session) => sourceIn(session).into(table)),
  };
}

async function openContext(session: Session, purpose: ReadContext['purpose']) {
  const { workspace, catalog, close } = await session.openReader();
  const context = openReadContext({ session, workspace, catalog, purpose });
  context.defer(close);
  return context;
}

async function withContext<R>(
  session: Session,
  purpose: ReadContext['purpose'],
  work: (context: ReadContext) => Promise<R>,
): Promise<R> {
  const context = await openContext(session, purpose);
  return work(context).finally(() => context.end());
}

/** The rows of one query, which is planned again for each use. */
export function rowsOf<T = Row>(
  session: Session,
  planner: Planner,
  { signal }: Pick<KnownOptions, 'signal'> = {},
): Rows<T> {
  return rowsFrom(
    session,
    cancellableUses(session, signal, (using) => querySource(using, planner)),
  );
}

function querySource(session: Session, planner: Planner): RowSource {
  return {
    async *shownBatches() {
      const context = await openContext(session, 'read');
      try {
        const plan = await planner(context);
        yield* shownWithZone(plan.zone, batchesOf(context, plan));
      } finally {
        await context.end();
      }
    },
    sql: () =>
      withContext(session, 'print', async (context) => {
        const [plan, { dialect }] = [await planner(context), context.workspace];
        const query = sqlOf(plan).render(dialect);
        return isReport(plan) ? laidOut(query, dialect) : query;
      }),
    toParquet: (path) =>
      withContext(session, 'read', async (context) => writeParquet(context, await planner(context), path)),
    into: (table) => writeInto(session, table, planner),
  };
}

type Computation = (context: ReadContext) => Promise<ZonedBatch>;

/** Rows that are worked out in memory from several queries, again for each use. Their zone-aware times are in UTC. */
export function computedRows(session: Session, compute: Computation, { signal }: Pick<KnownOptions, 'signal'>): Rows {
  return rowsFrom(
    session,
    cancellableUses(session, signal, (using) => computedSource(using, compute)),
  );
}

function computedSource(session: Session, compute: Computation): RowSource {
  const computed = () => withContext(session, 'read', compute);
  return {
    async *shownBatches() {
      const batch = await computed();
      yield* shownWithZone(batch.zone, [batch]);
    },
    async sql() {
      throw new RirekiError('usage', 'This result comes from several runs of a query, so it has no SQL of its own.');
    },
    toParquet: async (path) => writeBatchesAsParquet(session, [await computed()], path),
    async into(table) {
      const batch = await computed();
      return writeInto(session, table, async ({ workspace, defer }) => {
        const scratch = await session.openScratch();
        defer(() => scratch.close());
        const { rows, columns } = await appendBatches(scratch, [batch]);
        const slots = columns.map(({ slot, type }) => ({ name: slot, type }));
        const received = await workspace.receive(scratch, rows, slots);
        return { rows: sql`select * from ${received} as received`, columns, order: [], zone: batch.zone };
      });
    },
  };
}

/** The rows that a writing statement returned. They are held in memory, because the statement must not run again. */
export async function rowsOfStatement(session: Session, statement: string, result: Result): Promise<Rows> {
  const batches: Batch[] = [];
  for await (const batch of batchesOfResult(result)) batches.push(batch);
  return rowsFrom(session, {
    shownBatches: () => shownWithZone(session.timezone, batches),
    sql: async () => statement,
    toParquet: (path) => writeBatchesAsParquet(session, batches, path),
    async into() {
      throw new RirekiError('usage', 'The result of a write cannot go into a table. Use create table … as.');
    },
  });
}
