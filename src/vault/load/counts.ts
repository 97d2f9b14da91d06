import { type Definition, keyOf, trackedOf } from '../../model/definition.ts';
import type { DeliveryKind } from '../../model/settings.ts';
import { DAY, type Instant, later } from '../../model/time.ts';
import { clock, countIf, differs, instant } from '../../sql/expressions.ts';
import { allOf, list, named, nothing, type Sql, sql } from '../../sql/fragment.ts';
import { placeholdersFilled } from '../rules/placeholders.ts';
import { partsOf, shapeOf } from '../rules/positions.ts';
import { isChange } from '../rules/versions.ts';
import { anyDiffers, keySlots, satellitesOf, slot } from '../schema/satellites.ts';
import { isIdle, mayChain } from './append.ts';
import { writes } from './compress.ts';
import { PLACES } from './numbering.ts';
import { DIRECT, EXTENDING, LANDING } from './route.ts';
import type { Delivered } from './stage.ts';

/** Counts what the statements `among` some rows do. A key has one of them, a chain of them, or any number. */
function effects(definition: Definition, among: Sql, eachKey: 'one' | 'chain' | 'any'): Record<string, Sql> {
  const statements = (condition: Sql) => countIf(sql`${among} and ${condition}`);
  const distinct = (condition: Sql) => sql`count(distinct case when ${among} and ${condition} then hash_key end)`;
  const keys = {
    one: statements,
    chain: (condition: Sql) =>
      sql`${statements(sql`key_rows = 1 and ${condition}`)} + ${distinct(sql`key_rows > 1 and ${condition}`)}`,
    any: distinct,
  }[eachKey];
  // Only a chain's first statement can add its key, and only its last remove it.
  const atEnds = eachKey === 'any' ? distinct : statements;
  const stays = sql`is_present and was_present`;
  const changes = sql`${stays} and ${anyDiffers(trackedOf(definition), 'was_')}`;
  const ofColumns = trackedOf(definition).map((column) => [
    `changed_${column.slot}`,
    statements(sql`${stays} and ${differs(slot(column), slot(column, 'was_'))}`),
  ]);
  return {
    keys_new: atEnds(sql`is_present and not was_present`),
    keys_changed: keys(changes),
    keys_removed: atEnds(sql`was_present and not is_present`),
    keys_affected: keys(isChange(definition, 'was_')),
    ...(definition.settings.time !== undefined && {
      changed_later: statements(sql`${changes} and source_time > was_time`),
      changed_earlier: statements(sql`${changes} and source_time < was_time`),
      changed_same_time: statements(sql`${changes} and source_time = was_time`),
    }),
    ...Object.fromEntries(ofColumns),
  };
}

function rowsNeeded(definition: Definition, among: Sql): Record<string, Sql> {
  return Object.fromEntries(
    partsOf(satellitesOf(definition)).map((part) => [`writes_${part}`, countIf(sql`${among} and ${writes(part)}`)]),
  );
}

/** One row of what the statements that are not written directly do. A placeholder changes nothing. */
export function timelineTally(definition: Definition, timeline: Sql, kind: DeliveryKind, hasPlaces: boolean): Sql {
  const kept = [
    ...(hasPlaces ? [sql`row_place`] : []),
    sql`is_incoming, source_time, was_present, was_time, is_late, is_correction, overrules`,
    ...partsOf(satellitesOf(definition)).map(writes),
  ];
  const filled = placeholdersFilled(shapeOf(definition), sql`select * from ${timeline} as statements`, {
    kept,
    hasPrevious: true,
  });
  return sql`select ${named({
    ...effects(definition, sql`is_incoming`, kind === 'changes' ? 'any' : 'one'),
    ...rowsNeeded(definition, sql`true`),
    ...(hasPlaces && PLACES),
    late_rows: countIf(sql`is_late`),
    corrections: countIf(sql`is_correction`),
    overruled: countIf(sql`overrules`),
  })}, ${clock} as clock_time from (${filled}) as timeline`;
}

export interface Narrowing {
  delivered: Delivered;
  rows: Sql;
  state: Sql;
  narrowed: Sql;
  /** The last time that a row may have without being after its extract. */
  endOfAsOf?: Instant;
  /** Whether the narrowed rows have a `row_place`. */
  hasPlaces: boolean;
}

function timeChecks({ asOf, time }: Delivered, endOfAsOf?: Instant): Record<string, Sql> {
  if (!asOf) {
    return {
      without_time: countIf(sql`inscription_time is null`),
      first_time: sql`min(inscription_time)`,
      last_time: sql`max(inscription_time)`,
    };
  }
  const after = (limit: Instant) => countIf(sql`written_time > ${instant(limit)}`);
  const ofRows = {
    after_as_of: after(endOfAsOf ?? asOf),
    far_after_as_of: after(later(asOf, DAY)),
    last_written: sql`max(written_time)`,
  };
  return time ? ofRows : {};
}

/** One row of what must be known before a delivery is taken, and of what its direct statements do. */
export function checks(definition: Definition, narrowing: Narrowing): Sql {
  const { delivered, rows, state, narrowed, endOfAsOf, hasPlaces } = narrowing;
  const [isWhole, isChanges] = [delivered.kind === 'extract', delivered.kind === 'changes'];
  const chains = mayChain(definition, delivered);
  const isDirect = sql`path = ${DIRECT}`;
  // An unchanged duplicate shows in the counts, but not where a row marked deleted may pair with an absent key.
  const suspects = isWhole && delivered.deleted ? sql`(${rows})` : narrowed;
  const repeatedKeys = sql`
    cross join (
      select count(*) as repeated
      from (select 1 as one from ${suspects} as suspects group by ${list(keySlots(definition))} having count(*) > 1) as repeats
    ) as repeating`;
  const totals = sql`
    cross join (select count(*) as rows_read from (${rows}) as staged) as reading
    cross join (select ${countIf(sql`is_present`)} as were_present from ${state} as state) as standing`;
  return sql`
    select * from (
      select ${named({
        narrowed_delivered: countIf(sql`is_delivered`),
        narrowed_present: countIf(sql`is_present`),
        narrowed_were_present: countIf(sql`is_first and was_present`),
        narrowed_keys: countIf(sql`is_first`),
        known_keys: countIf(sql`is_first and is_known`),
        direct_rows: countIf(isDirect),
        ...(chains && { idle_rows: countIf(sql`${isDirect} and ${isIdle(definition)}`) }),
        extending_keys: countIf(sql`is_first and path = ${EXTENDING}`),
        landing_keys: countIf(sql`is_first and path = ${LANDING}`),
        without_key: countIf(allOf(keyOf(definition).map((column) => sql`${slot(column)} is null`))),
        ...(isChanges && { repeated: countIf(sql`shares_position`) }),
        ...(delivered.deleted && { without_presence: countIf(sql`is_present is null`) }),
        ...(hasPlaces && PLACES),
        ...timeChecks(delivered, endOfAsOf),
        ...effects(definition, isDirect, chains ? 'chain' : 'one'),
        ...rowsNeeded(definition, isDirect),
      })}, ${clock} as clock_time
      from ${narrowed} as narrowed
    ) as narrowing
    ${isChanges ? nothing : repeatedKeys} ${isWhole ? totals : nothing}`;
}
