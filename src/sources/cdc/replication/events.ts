/** Writes the source's rows and changes to a work table in DuckDB, in the form of `Events`, which all streams share. */
import type { Cell } from '../../../model/types.ts';
import type { Scratch } from '../../../sql/engine.ts';
import { list, type Sql, sql, text } from '../../../sql/fragment.ts';
import { allRows } from '../../../sql/results.ts';
import type { Events } from '../events/events.ts';
import { netEffect } from '../events/net-effect.ts';
import type { Layout } from './layout.ts';
import type { RowChange } from './pgoutput.ts';
import { lsnText, type Server } from './server.ts';

/**
 * A change's sequence is its transaction's commit position times this, plus its number in the transaction. Its own
 * position would not do, because a row can be logged before another transaction deletes its key, and commit after it.
 */
export const CHANGES_IN_A_TRANSACTION = 10n ** 19n;

/** An extract's rows have no time and no sequence. */
export interface PlacedChange extends RowChange {
  micros: Cell;
  sequence: Cell;
}

/** The rows of one work table may be for several loads, which `part` tells apart. */
export type EventRow = [part: string, op: string, micros: Cell, sequence: Cell, after: Cell, before: Cell];

const OPS = { insert: 'put', update: 'put', delete: 'delete', truncate: 'truncate' };

export async function eventRows(
  server: Server,
  layout: Layout,
  part: string,
  changes: PlacedChange[],
): Promise<EventRow[]> {
  await layout.convert(
    server,
    changes.flatMap(({ before, after }) => [before, after].filter((tuple) => !!tuple)),
  );
  return changes.map(({ action, micros, sequence, before, after }) => [
    part,
    OPS[action],
    micros,
    sequence,
    after ? layout.document(after, before) : null,
    before ? layout.document(before) : null,
  ]);
}

export function spooled(scratch: Scratch, rows: AsyncIterable<EventRow[]>): Promise<Sql> {
  return scratch.append(6, rows);
}

/**
 * Returns the events of one part of a table that `spooled` made. With `netByKey`, changes that share a sequence are
 * replaced by their net effect.
 */
export function eventsOf(scratch: Scratch, spool: Sql, part: string, layout: Layout, netByKey?: string[]): Events {
  const logged = sql`(
    select rowid as place, c1 as op, cast(c2 as bigint) as micros, cast(c3 as hugeint) as sequence, c4 as after, c5 as before
    from ${spool} where c0 = ${text(part)})`;
  const changes = netByKey ? scratch.stage('net', netEffect(logged, netByKey)) : logged;
  const none = sql`cast(null as varchar)`;
  const table = scratch.stage(
    'events',
    sql`select op, false as is_create, micros, sequence, after, before, '0' as shape,
          ${none} as message_key, ${none} as source_table, ${none} as problem from ${changes}`,
  );
  async function originals(places: number[]) {
    const found = await allRows(
      scratch,
      sql`select row_number() over () as number, cast(sequence as varchar) as sequence, coalesce(after, before) as content
          from ${changes} qualify number - 1 in (${list(places.map((place) => sql`${place}`))}) order by number`,
    );
    return found.map(({ number, sequence, content }) => ({
      position: sequence ? `the commit at ${lsnText(BigInt(sequence) / CHANGES_IN_A_TRANSACTION)}` : `row ${number}`,
      content: String(content),
    }));
  }
  const shapes = new Map([['0', layout.shape]]);
  return { scratch, table, shapes, sequenceType: 'decimal(38,0)', followsLog: true, originals };
}
