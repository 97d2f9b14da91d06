import { writeFile } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { RirekiError } from '../../model/errors.ts';
import type { Result } from '../../sql/engine.ts';
import type { Session } from '../session.ts';
import { batchesOf, batchesOfResult, openReadContext, type Planner, type ReadContext, sqlOf } from './context.ts';
import { type Batch, shownIn } from './output/batch.ts';
import { encoded, formatOf, GZIP, type OutputFormat, replaceFile, type StreamFormat } from './output/file.ts';
import { writeInto } from './output/into.ts';
import { objectsOf, type Row } from './output/objects.ts';
import { writeBatchesAsParquet, writeParquet } from './output/parquet.ts';

/** The result of a read. Nothing runs until it is used, and each use runs it again. Rows arrive as they are wanted. */
export interface Rows extends AsyncIterable<Row> {
  toArray(): Promise<Row[]>;
  /** The query, for use elsewhere. */
  sql(): Promise<string>;
  /** Writes the format that the extension names, else `format`. Gives the number of rows. */
  toFile(path: string, options?: { format?: OutputFormat }): Promise<number>;
  /** Writes a table in the store's schema, replacing only one that `into` made. Gives the number of rows. */
  into(table: string): Promise<number>;
  /** The content of a file, piece by piece. */
  encode(format: StreamFormat): AsyncIterable<string | Uint8Array>;
  /** The values as CSV shows them, with the columns' types. There is at least one batch. */
  batches(): AsyncIterable<Batch>;
}

interface Origin extends Pick<Rows, 'batches' | 'sql' | 'into'> {
  toParquet(path: string): Promise<number>;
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

function rowsFrom(session: Session, { batches, sql, into, toParquet }: Origin): Rows {
  return {
    batches,
    sql,
    into,
    encode: (format) => encoded(batches(), format),
    async *[Symbol.asyncIterator]() {
      for await (const batch of batches()) yield* objectsOf(batch, session.options.integers);
    },
    async toArray() {
      const rows: Row[][] = [];
      for await (const batch of batches()) rows.push(objectsOf(batch, session.options.integers));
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

/** The rows of a read that `planner` plans, afresh for each use. */
export function rowsOf(session: Session, planner: Planner): Rows {
  async function open(purpose: ReadContext['purpose']) {
    const { workspace, catalog, close } = await session.openReader();
    const context = openReadContext({ session, workspace, catalog, purpose });
    context.defer(close);
    return context;
  }
  return rowsFrom(session, {
    async *batches() {
      const context = await open('read');
      try {
        const plan = await planner(context);
        yield* shownIn(plan.zone, batchesOf(context, plan));
      } finally {
        await context.end();
      }
    },
    async sql() {
      const context = await open('print');
      try {
        return sqlOf(await planner(context)).render(context.workspace.dialect);
      } finally {
        await context.end();
      }
    },
    async toParquet(path) {
      const context = await open('read');
      try {
        return await writeParquet(context, await planner(context), path);
      } finally {
        await context.end();
      }
    },
    into: (table) => writeInto(session, table, planner),
  });
}

/** What a statement returned. It is kept, because the statement must not run again. */
export async function keptRows(session: Session, statement: string, result: Result): Promise<Rows> {
  const kept: Batch[] = [];
  for await (const batch of batchesOfResult(result)) kept.push(batch);
  async function* replay(): AsyncIterable<Batch> {
    yield* kept;
  }
  return rowsFrom(session, {
    batches: () => shownIn(session.timezone, replay()),
    sql: async () => statement,
    toParquet: (path) => writeBatchesAsParquet(session, replay(), path),
    into: async () => {
      throw new RirekiError('usage', 'The result of a write cannot go into a table. Use create table … as.');
    },
  });
}
