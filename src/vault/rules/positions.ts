import { type Definition, sequenceTypeOf } from '../../model/definition.ts';
import { differs, nullOf } from '../../sql/expressions.ts';
import { anyOf, commaThen, list, raw, type Sql, sql, unionAll } from '../../sql/fragment.ts';
import { inOrder, soFar } from '../../sql/windows.ts';
import {
  aliased,
  fieldsOf,
  historySatellitesOf,
  type Satellite,
  satellitesOf,
  slot,
  slots,
} from '../schema/satellites.ts';
import type { VaultReader } from './reader.ts';

/** A mark's `part` is the number of the satellite that it comes from, or one of these. */
export const TRACKING = 0;
export const EXTRACT = -1;
export const INCOMING = -2;

/** The parts that have stored rows. */
export function partsOf(satellites: Satellite[]): number[] {
  return [TRACKING, ...satellites.map(({ number }) => number)];
}

/** What a timeline is made of. It is cut into one for each value of `by`. */
export interface TimelineSpec {
  definition: Definition;
  satellites: Satellite[];
  by: Sql[];
}

export function shapeOf(definition: Definition): TimelineSpec {
  return { definition, satellites: satellitesOf(definition), by: [raw('hash_key')] };
}

/** Without the PSA, which no version needs. */
export function historyShape(definition: Definition): TimelineSpec {
  return { ...shapeOf(definition), satellites: historySatellitesOf(definition) };
}

/** Rows that have a hash key and a position, with the columns of every part, so that all parts can share a union. */
export function marks({ satellites }: TimelineSpec, part: number, rows: Sql): Sql {
  const has = (number: number) => part === number || part === INCOMING;
  const isStored = part >= TRACKING;
  const values = satellites.flatMap(({ number, fields }) =>
    has(number) ? slots(fields) : aliased(fields, ({ type }) => nullOf(type)),
  );
  return sql`
    select hash_key, inscription_time, source_sequence, ${part} as part,
      ${isStored ? sql`load_id, load_time` : sql`${nullOf('integer')} as load_id, ${nullOf('timestamp')} as load_time`},
      ${has(TRACKING) ? sql`is_present, source_time` : sql`${nullOf('boolean')} as is_present, ${nullOf('timestamp')} as source_time`}
      ${commaThen(values)}
    from (${rows}) as marked`;
}

/** The vault's rows that meet a condition on `hash_key` and `load_time`. */
export function storedMarks(shape: TimelineSpec, stored: VaultReader, where: Sql): Sql {
  return unionAll([
    marks(shape, TRACKING, stored.tracking(where)),
    ...shape.satellites.map((satellite) => marks(shape, satellite.number, stored.satellite(satellite, where))),
  ]);
}

/** Whether a part has a stored row at this very position. */
export function hasRow(part: number): Sql {
  return raw(`has_row_${part}`);
}

/**
 * One row for each position, with what the stored rows fill in there: `stored_present`, `stored_time` and `stored_c0`, …
 * It is the position's last mark, so an incoming statement keeps its own values beside them.
 */
export function filled({ satellites, by }: TimelineSpec, allMarks: Sql): Sql {
  const parts = partsOf(satellites);
  // At one position, a later load comes after an earlier one, and so fills in over it.
  const ties = [raw('load_time nulls last'), raw('part desc')];
  const ordered = inOrder(by, ...ties);
  const run = (part: number) => raw(`run_${part}`);
  const fill = (part: number, column: Sql) =>
    sql`case when ${run(part)} > 0 then first_value(${column}) over (${inOrder([...by, run(part)], ...ties)}) end`;
  const isHere = (part: number) =>
    sql`not (${differs(fill(part, sql`inscription_time`), sql`inscription_time`)} or ${differs(fill(part, sql`source_sequence`), sql`source_sequence`)})`;
  return sql`
    select * from (
      select *,
        coalesce(${fill(TRACKING, sql`is_present`)}, false) as stored_present,
        ${fill(TRACKING, sql`source_time`)} as stored_time,
        ${anyOf(satellites.map(({ number }) => sql`${run(number)} > 0`))} as has_stored_values
        ${commaThen(satellites.flatMap(({ number, fields }) => aliased(fields, (field) => fill(number, slot(field)), 'stored_')))}
        ${commaThen(parts.map((part) => sql`${isHere(part)} as ${hasRow(part)}`))}
      from (
        select *,
          ${list(parts.map((part) => sql`count(case when part = ${part} then 1 end) over (${ordered} ${soFar}) as ${run(part)}`))},
          max(case when part = ${EXTRACT} then inscription_time end) over (${ordered} ${soFar}) as last_extract,
          lead(inscription_time) over (${ordered}) as next_instant,
          lead(source_sequence) over (${ordered}) as next_sequence
        from (${allMarks}) as marks
      ) as runs
    ) as fills
    where ${differs(sql`next_instant`, sql`inscription_time`)} or ${differs(sql`next_sequence`, sql`source_sequence`)}`;
}

/** The statements that the marks stand for: a position, `is_present`, `source_time` and the values in their slots. */
export function timelineOf(shape: TimelineSpec, allMarks: Sql): Sql {
  return sql`
    select ${list(shape.by)}, inscription_time, source_sequence, load_id, next_instant is null as is_last,
      stored_present as is_present, stored_time as source_time, has_stored_values as has_values
      ${commaThen(aliased(fieldsOf(shape.satellites), (field) => slot(field, 'stored_')))}
    from (${filled(shape, allMarks)}) as positions`;
}

export function noSequence(definition: Definition): Sql {
  return nullOf(sequenceTypeOf(definition));
}
