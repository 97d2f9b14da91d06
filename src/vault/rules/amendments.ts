/**
 * Rule 9: amendments are laid over the versions that the deliveries give. A key's amendments cut its timeline into
 * segments, the segments cut its versions into pieces, and equal neighbouring pieces then merge.
 *
 *   versions      1 ── a ── 4 ── b ── 8 ── c ──
 *   amendment           3 ── set b ── 6
 *   result        1 ─ a 3 ───── b ─── 8 ── c ──
 */
import { type Column, type Definition, trackedOf, valuesOf } from '../../model/definition.ts';
import { countIf } from '../../sql/expressions.ts';
import { allOf, commaThen, list, type Sql, sql, step } from '../../sql/fragment.ts';
import { aliased, slot } from '../schema/satellites.ts';
import { amendedValue, isSetBy } from '../schema/tables.ts';
import type { TimelineSpec } from './positions.ts';
import { historyTime, mergedVersions } from './versions.ts';

/** The tracked columns that any amendment has ever set. */
export function amendedOf(definition: Definition): Column[] {
  return trackedOf(definition).filter(({ amendedAs }) => amendedAs !== undefined);
}

interface Segmenting {
  by: Sql[];
  columns: Column[];
  /** Turns one of the vault's instants into the type of time that the segments are compared with. */
  asTime(instant: Sql): Sql;
}

/**
 * A step that divides the whole timeline of each amended key into segments, from `segment_from` to `segment_to` (null
 * at the two ends). Each says whether the key `is_removed` there, and what the last amendment to set each column set.
 */
export function segmentsOf(amendments: Sql, { by, columns, asTime }: Segmenting): Sql {
  const periods = step(
    'amended_periods',
    sql`select *, ${asTime(sql`amended_from`)} as period_from, ${asTime(sql`amended_to`)} as period_to from ${amendments}`,
  );
  // The third edge is null, and starts the segment before the first amendment.
  const cuts = step(
    'cuts',
    sql`select distinct ${list(by)}, case edge when 1 then period_from when 2 then period_to end as segment_from
    from ${periods} as periods cross join (select 1 as edge union all select 2 union all select 3) as edges`,
  );
  const bare = step(
    'bare_segments',
    sql`select *, lead(segment_from) over (partition by ${list(by)} order by segment_from nulls first) as segment_to from ${cuts}`,
  );
  const ofSegment = sql`partition by ${list(by.map((column) => sql`segments.${column}`))}, segment_from`;
  const lastSet = columns.flatMap((column) => {
    const lastFirst = sql`over (${ofSegment} order by case when ${isSetBy(column)} then load_id else 0 end desc)`;
    return [isSetBy(column), amendedValue(column)].map((own) => sql`first_value(${own}) ${lastFirst} as ${own}`);
  });
  const applied = step(
    'applied_amendments',
    sql`select segments.*, row_number() over (${ofSegment} order by load_id) as nth,
      ${countIf(sql`is_removal`)} over (${ofSegment}) > 0 as is_removed ${commaThen(lastSet)}
    from ${bare} as segments left join ${periods} as periods
      on ${sameTimeline(by, sql`periods`)} and period_from <= segment_from and segment_from < period_to`,
  );
  return step('segments', sql`select * from ${applied} where nth = 1`);
}

function sameTimeline(by: Sql[], alias: Sql): Sql {
  return allOf(by.map((column) => sql`segments.${column} = ${alias}.${column}`));
}

/** A column's value within one of the `segments`, given the value that the deliveries gave it. */
export function valueIn(column: Column, delivered: Sql, segments: Sql = sql`segments`): Sql {
  return sql`case when ${segments}.${isSetBy(column)} then ${segments}.${amendedValue(column)} else ${delivered} end`;
}

/** A step with the pieces of `versions` that the amendments leave, with the `columns` set. Equal ones are not merged. */
export function amendedPieces(
  { definition, by }: TimelineSpec,
  versions: Sql,
  amendments: Sql,
  columns: Column[],
): Sql {
  const segments = segmentsOf(amendments, { by, columns, asTime: (instant) => historyTime(definition, instant) });
  const values = aliased(valuesOf(definition), (column) =>
    columns.includes(column) ? valueIn(column, slot(column)) : slot(column),
  );
  return step(
    'pieces',
    sql`select ${list([...by.map((column) => sql`versions.${column}`), ...values])},
      case when segment_from > valid_from then segment_from else valid_from end as valid_from,
      case when segment_to < valid_to or valid_to is null then segment_to else valid_to end as valid_to
    from ${versions} as versions left join ${segments} as segments on ${sameTimeline(by, sql`versions`)}
    where coalesce(segment_from < valid_to, true) and coalesce(valid_from < segment_to, true) and not coalesce(is_removed, false)`,
  );
}

/** The `versions` with the `amendments` laid over them. A table that has never been amended has none. */
export function withAmendments(spec: TimelineSpec, versions: Sql, amendments: Sql | undefined): Sql {
  if (!amendments) return versions;
  return mergedVersions(
    spec,
    'amended_versions',
    amendedPieces(spec, versions, amendments, amendedOf(spec.definition)),
  );
}
