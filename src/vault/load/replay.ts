import { nullOf } from '../../sql/expressions.ts';
import { commaThen, type Sql, sql, unionAll } from '../../sql/fragment.ts';
import {
  EXTRACT,
  filled,
  hasRow,
  INCOMING,
  marks,
  noSequence,
  partsOf,
  shapeOf,
  storedMarks,
  type TimelineSpec,
  TRACKING,
} from '../rules/positions.ts';
import type { VaultReader } from '../rules/reader.ts';
import { aliased, fieldsOf, type SatelliteColumn, slot, slots } from '../schema/satellites.ts';
import { DIRECT, EXTENDING, LANDING } from './route.ts';

/** The latest state of each extending key, as if it were its one stored statement. */
function latestMarks(shape: TimelineSpec, narrowed: Sql): Sql[] {
  const seeds = (where: Sql) => sql`
    select hash_key, latest_instant as inscription_time, ${noSequence(shape.definition)} as source_sequence,
      0 as load_id, latest_instant as load_time, was_present as is_present, ${nullOf('timestamp')} as source_time
      ${commaThen(aliased(fieldsOf(shape.satellites), (field) => slot(field, 'was_')))}
    from ${narrowed} as narrowed where path = ${EXTENDING} and is_first and ${where}`;
  return [
    marks(shape, TRACKING, seeds(sql`is_known`)),
    ...shape.satellites.map(({ number }) => marks(shape, number, seeds(sql`has_values`))),
  ];
}

/** An extract stores nothing for an unchanged key, so the next one after an incoming statement may need a row now. */
function nextExtracts(stored: VaultReader, landing: Sql): Sql {
  return sql`
    select distinct landing.hash_key, extracts.inscription_time, extracts.source_sequence
    from ${landing} as landing
    cross join (
      select positions.inscription_time, positions.source_sequence, since
      from (${stored.extracts()}) as positions
      join (
        select inscription_time, lag(inscription_time) over (order by inscription_time) as since
        from (select distinct inscription_time from (${stored.extracts()}) as positions) as instants
      ) as gaps on gaps.inscription_time = positions.inscription_time
      where positions.inscription_time >= (select min(inscription_time) from ${landing} as earliest)
    ) as extracts
    where landing.inscription_time <= extracts.inscription_time
      and landing.inscription_time >= coalesce(extracts.since, landing.inscription_time)`;
}

/**
 * For the keys that are not written directly: every position that matters, with the stored rows filled forward over
 * it (`stored_c0`, …), and the incoming statements laid on top.
 */
export function expanded(stored: VaultReader, narrowed: Sql, has: { extending: boolean; landing: boolean }): Sql {
  const shape = shapeOf(stored.definition);
  const landing = sql`(select hash_key, inscription_time from ${narrowed} as narrowed where path = ${LANDING})`;
  const allMarks = unionAll([
    marks(shape, INCOMING, sql`select * from ${narrowed} as narrowed where path <> ${DIRECT}`),
    ...(has.extending && !stored.isNew ? latestMarks(shape, narrowed) : []),
    ...(has.landing && !stored.isNew
      ? [storedMarks(shape, stored, stored.standingFor(landing)), marks(shape, EXTRACT, nextExtracts(stored, landing))]
      : []),
  ]);
  const overlay = (incoming: Sql, old: Sql) => sql`case when part = ${INCOMING} then ${incoming} else ${old} end`;
  const fields = fieldsOf(shape.satellites);
  const value = (field: SatelliteColumn) =>
    sql`case when part = ${INCOMING} and is_present then ${slot(field)} else ${slot(field, 'stored_')} end`;
  return sql`
    select hash_key, inscription_time, source_sequence, part = ${INCOMING} as is_incoming, next_instant is null as is_last,
      coalesce(last_extract = inscription_time, false) and source_sequence is null as at_extract,
      ${overlay(sql`is_present`, sql`stored_present`)} as is_present, stored_present,
      ${overlay(sql`source_time`, sql`stored_time`)} as source_time, stored_time, has_stored_values
      ${commaThen(partsOf(shape.satellites).map(hasRow))}
      ${commaThen(aliased(fields, value))} ${commaThen(slots(fields, 'stored_'))}
    from (${filled(shape, allMarks)}) as positions`;
}
