/** Writes the source's rows and changes to a work table in DuckDB, in the form of `Events`, which all streams share. */
import type { Cell } from '../../../model/types.ts';
import type { Scratch } from '../../../sql/engine.ts';
import { list, type Sql, sql, text } from '../../../sql/fragment.ts';
import { allRows } from '../../../sql/results.ts';
import type { Events } from '../events/events.ts';
import { netEffect } from '../events/net-effect.ts';
import type { Layout, RowChange, Tuple } from './layout.ts';

/** An extract's rows have no time and no sequence. */
export interface PlacedChange extends RowChange {
  micros: Cell;
  sequence: Cell;
}

/** The rows of one work table may be for several loads, which `part` tells apart. */
export type EventRow = [part: string, op: string, micros: Cell, sequence: Cell, after: Cell, before: Cell];

const OPS = { insert: 'put', update: 'put', delete: 'delete', truncate: 'truncate' };

export async function eventRows(layout: Layout, part: string, changes: PlacedChange[]): Promise<EventRow[]> {
  await layout.convert(changes.flatMap(({ before, after }) => [before, after].filter((tuple) => !!tuple)));
  return changes.map(({ action, micros, sequence, before, after }) => [
    part,
    OPS[action],
    micros,
    sequence,
    after ? layout.document(after, before) : null,
    before ? layout.document(before) : null,
  ]);
}

export function extractRows(layout: Layout, tuples: Tuple[]): Promise<EventRow[]> {
  const changes = tuples.map((after) => ({ action: 'insert' as const, micros: null, sequence: null, after }));
  return eventRows(layout, '', changes);
}

export function spooled(scratch: Scratch, rows: AsyncIterable<EventRow[]>): Promise<Sql> {
  return scratch.append(6, rows);
}

interface PartOfSpool {
  /** An extract is the only part of its work table, and has no id. */
  id?: string;
  layout: Layout;
  /** With this, changes that share a sequence are replaced by their net effect. */
  netByKey?: string[];
  /** Names a change's transaction for a message. */
  commitOf?(sequence: bigint): string;
}

/** Returns the events of one part of a table that `spooled` made. */
export function eventsOf(scratch: Scratch, spool: Sql, { id = '', layout, netByKey, commitOf }: PartOfSpool): Events {
  const logged = sql`(
    select rowid as place, c1 as op, cast(c2 as bigint) as micros, cast(c3 as hugeint) as sequence, c4 as after, c5 as before
    from ${spool} where c0 = ${text(id)})`;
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
      position: sequence && commitOf ? `the commit at ${commitOf(BigInt(sequence))}` : `row ${number}`,
      content: String(content),
    }));
  }
  const shapes = new Map([['0', layout.shape]]);
  return { scratch, table, shapes, sequenceType: 'decimal(38,0)', followsLog: true, originals };
}
