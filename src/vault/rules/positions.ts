/**
 * Rules 2 and 3: from the vault's rows to one statement for each position of a key.
 *
 * The vault is compressed. The tracking table and each satellite have a row only where their part of a statement differs
 * from the statement before, so a whole statement is put together by carrying each table's last row forward.
 */
import { type Definition, sequenceTypeOf } from '../../model/definition.ts';
import { differs, nullOf } from '../../sql/expressions.ts';
import { anyOf, commaThen, list, named, raw, type Sql, sql, step, unionAll } from '../../sql/fragment.ts';
import { type Fill, fillForward, inOrder, soFar } from '../../sql/windows.ts';
import { aliased, fieldsOf, historySatellitesOf, type Satellite, satellitesOf, slot } from '../schema/satellites.ts';
import { nullFor, packing } from './packs.ts';
import type { VaultReader } from './reader.ts';

/** A row's `origin` is the number of the satellite that it comes from, or one of the following. */
export const TRACKING = 0;
/** A row that only marks the position of an extract, which may have stored nothing for the key. */
export const EXTRACT = -1;
/** A whole statement that is being loaded. */
export const INCOMING = -2;

/** The origins whose rows are stored. */
export function storedOrigins(satellites: Satellite[]): number[] {
  return [TRACKING, ...satellites.map(({ number }) => number)];
}

/** Says which satellites a timeline is read from. There is one timeline for each value of the columns `by`. */
export interface TimelineSpec {
  definition: Definition;
  satellites: Satellite[];
  by: Sql[];
}

/** One timeline for each key, from all the satellites. */
export function fullTimelines(definition: Definition): TimelineSpec {
  return { definition, satellites: satellitesOf(definition), by: [raw('hash_key')] };
}

/** The same without the PSA, which no version needs. */
export function historyTimelines(definition: Definition): TimelineSpec {
  return { ...fullTimelines(definition), satellites: historySatellitesOf(definition) };
}

/** Pads the rows of one origin with nulls for the columns of the others, so that all can share a union. */
export function rowsFrom(
  { definition, satellites }: TimelineSpec,
  origin: number,
  rows: Sql,
  alongside: Sql[] = [],
): Sql {
  const has = (number: number) => origin === number || origin === INCOMING;
  const load = { load_id: nullOf('integer'), load_time: nullOf('timestamp') };
  const presence = { is_present: nullOf('boolean'), source_time: nullOf('timestamp') };
  const kind = definition.marksRepairs ? [sql`${has(TRACKING) ? sql`row_kind` : nullOf('text')} as row_kind`] : [];
  const values = satellites.flatMap(({ number, fields }) =>
    has(number) ? fields.map(packing) : aliased(fields, nullFor),
  );
  return sql`
    select hash_key, inscription_time, source_sequence, ${origin} as origin,
      ${origin >= TRACKING ? sql`load_id, load_time` : named(load)},
      ${has(TRACKING) ? sql`is_present, source_time` : named(presence)} ${commaThen([...kind, ...values, ...alongside])}
    from ${rows}`;
}

/** The rows of the tracking table and the satellites that meet a condition on `hash_key` and `load_time`. */
export function vaultRows(spec: TimelineSpec, vault: VaultReader, where: Sql): Sql {
  const rowsOf = (satellite: Satellite) =>
    vault.satellite({ ...satellite, fields: satellite.fields.flatMap((field) => field.members ?? field) }, where);
  return unionAll([
    rowsFrom(spec, TRACKING, step('tracking_rows', vault.tracking(where))),
    ...spec.satellites.map((one) => rowsFrom(spec, one.number, step('satellite_rows', rowsOf(one)))),
  ]);
}

/** The column that says whether an origin has a stored row at this very position. */
export function hasRow(origin: number): Sql {
  return raw(`has_row_${origin}`);
}

/**
 * A step with one row for each position, and with what the stored rows say there: `stored_present`, `stored_time` and
 * `stored_c0`, … It keeps the last of the position's `rows`, so an incoming statement has its own values beside those.
 *
 *   day  origin     is_present  c1         day  stored_present  stored_c1  c1
 *   1    tracking   true                   1    true            a
 *   1    satellite              a     →    2    true            a          x
 *   2    incoming   true        x          3    true            b
 *   3    satellite              b
 */
export function positionsOf({ definition, satellites, by }: TimelineSpec, rows: Sql): Sql {
  // Rule 3: at one position a later load's row comes last, and so its values are the ones that stay.
  const ties = [raw('load_time nulls last'), raw('origin desc')];
  const ordered = inOrder(by, ...ties);
  const fill = (origin: number, columns: Fill['columns']): Fill => ({
    from: sql`origin = ${origin}`,
    columns: { ...columns, [`instant_${origin}`]: sql`inscription_time`, [`sequence_${origin}`]: sql`source_sequence` },
  });
  const filled = fillForward('filled', rows, {
    by,
    ties,
    fills: [
      fill(TRACKING, {
        tracked_present: sql`is_present`,
        stored_time: sql`source_time`,
        ...(definition.marksRepairs && { tracked_kind: sql`row_kind` }),
      }),
      ...satellites.map(({ number, fields }) =>
        fill(number, Object.fromEntries(fields.map((field) => [`stored_${field.slot}`, slot(field)]))),
      ),
    ],
    alongside: [
      sql`max(case when origin = ${EXTRACT} then inscription_time end) over (${ordered} ${soFar}) as last_extract`,
      ...(definition.marksRepairs
        ? [
            sql`max(case when origin = ${EXTRACT} then 1 else 0 end) over (partition by ${list(by)}, inscription_time, source_sequence) = 1 as has_extract`,
          ]
        : []),
      sql`lead(inscription_time) over (${ordered}) as next_instant`,
      sql`lead(source_sequence) over (${ordered}) as next_sequence`,
    ],
  });
  const isElsewhere = (instant: Sql, sequence: Sql) =>
    sql`(${differs(instant, sql`inscription_time`)} or ${differs(sequence, sql`source_sequence`)})`;
  const hasRows = storedOrigins(satellites).map(
    (origin) => sql`not ${isElsewhere(sql`instant_${origin}`, sql`sequence_${origin}`)} as ${hasRow(origin)}`,
  );
  // An undo leaves a position void if no load states anything there, but rows of other loads lie there.
  const isVoid = sql`coalesce(tracked_kind = 'void' and not ${isElsewhere(sql`instant_${TRACKING}`, sql`sequence_${TRACKING}`)}, false)`;
  return step(
    'positions',
    sql`select *, next_instant is null as is_last, coalesce(tracked_present, false) as stored_present,
      ${anyOf(satellites.map(({ number }) => sql`instant_${number} is not null`))} as has_stored_values, ${list(hasRows)},
      ${definition.marksRepairs ? isVoid : sql`false`} as stored_void
    from ${filled}
    where ${isElsewhere(sql`next_instant`, sql`next_sequence`)}`,
  );
}

/** A step with the statements that stored `rows` stand for: a position, `is_present`, `source_time` and the values. */
export function statementsIn(spec: TimelineSpec, rows: Sql): Sql {
  return step(
    'statements',
    sql`select ${list(spec.by)}, inscription_time, source_sequence, load_id, is_last, stored_void as is_void,
      stored_present as is_present, stored_time as source_time, has_stored_values as has_values
      ${commaThen(aliased(fieldsOf(spec.satellites), (field) => slot(field, 'stored_')))}
    from ${positionsOf(spec, rows)}`,
  );
}

export function noSequence(definition: Definition): Sql {
  return nullOf(sequenceTypeOf(definition));
}
