/** What each of the two paths, append and replay, gives for its share of a load's keys. */
import { type Definition, trackedOf } from '../../model/definition.ts';
import type { Counted } from '../../sql/counts.ts';
import { countIf, differs } from '../../sql/expressions.ts';
import { type Sql, sql } from '../../sql/fragment.ts';
import type { RowNumbers } from '../../sql/row-numbers.ts';
import { storedOrigins, TRACKING } from '../rules/positions.ts';
import type { DerivedPatches } from '../rules/rederive.ts';
import { isChange } from '../rules/versions.ts';
import { anyDiffers, satellitesOf, slot } from '../schema/satellites.ts';
import { needsRow, trackingDiffers } from './needs-row.ts';

export interface PathResult {
  /** A step with statements, whose `needs_row` columns say which vault tables get a row for them. */
  rows: Sql;
  /** The `row_kind` of those that go into the tracking table, unless all are the load's own statements. */
  rowKind?: Sql;
  /** Numbers those rows, if the engine can do so without a window. */
  rowNumbers?: RowNumbers;
  /** A step with the incoming statements: the key's slots, the values, and the `was_` values that they replace. */
  incoming: Sql;
  effects: Effects;
  /** A query of its new `*_history` rows, if amendments may have set values in them. Calling it may stage a work table. */
  amendedVersions?(): Sql;
  /** The changes to `*_history` and `latest_*`. Calling it may stage work tables. */
  patches(): DerivedPatches;
}

/** Counts the keys that have a statement which meets a condition. */
export type KeyCounter = (condition: Sql) => Sql;

export const distinctKeys: KeyCounter = (condition) => sql`count(distinct case when ${condition} then hash_key end)`;

interface Counting {
  /** Picks the path's rows. */
  isOwn: Sql;
  /** Picks the incoming statements. */
  isIncoming: Sql;
  keys: KeyCounter;
  /** Whether the rows have `is_late`, `is_correction` and `overrules`. */
  landsAmongStored: boolean;
}

/** The aggregates that say what a path's statements do. */
export function effectMeasures(definition: Definition, { isOwn, isIncoming, keys, landsAmongStored }: Counting) {
  const statements = (condition: Sql) => countIf(sql`${isIncoming} and ${condition}`);
  const stays = sql`is_present and was_present`;
  const changes = sql`${stays} and ${anyDiffers(trackedOf(definition), 'was_')}`;
  const changesWith = (time: Sql) =>
    definition.settings.time === undefined ? sql`0` : statements(sql`${changes} and ${time}`);
  const landing = (flag: Sql) => (landsAmongStored ? countIf(flag) : sql`0`);
  return {
    keysNew: keys(sql`${isIncoming} and is_present and not was_present`),
    keysChanged: keys(sql`${isIncoming} and ${changes}`),
    keysRemoved: keys(sql`${isIncoming} and was_present and not is_present`),
    keysAffected: keys(sql`${isIncoming} and ${isChange(definition, 'was_')}`),
    /** The changes whose time column went forward, went back or stood still. */
    changedLater: changesWith(sql`source_time > was_time`),
    changedEarlier: changesWith(sql`source_time < was_time`),
    changedSameTime: changesWith(sql`source_time = was_time`),
    /** The statements whose presence or time is not that of the one which they follow or replace. */
    restamped: statements(trackingDiffers('was_')),
    lateRows: landing(sql`is_late`),
    corrections: landing(sql`is_correction`),
    /** The late changes that hold only until a stored extract. */
    overruled: landing(sql`overrules`),
    /** The new tracking rows that restate what another load said. */
    repairs: landing(sql`row_kind is not null and ${needsRow(TRACKING)}`),
    /** The changes to each tracked column, in their order. */
    columnChanges: trackedOf(definition).map((column) =>
      statements(sql`${stays} and ${differs(slot(column), slot(column, 'was_'))}`),
    ),
    /** The new rows of the tracking table, then of each satellite. */
    newRows: storedOrigins(satellitesOf(definition)).map((origin) => countIf(sql`${isOwn} and ${needsRow(origin)}`)),
  };
}

export type Effects = Counted<ReturnType<typeof effectMeasures>>;

export function sumOf(a: Effects, b: Effects): Effects {
  const sums = Object.entries(a).map(([name, own]) => {
    const other = [b[name as keyof Effects]].flat();
    return [name, Array.isArray(own) ? own.map((count, at) => count + (other[at] ?? 0)) : own + (other[0] ?? 0)];
  });
  return Object.fromEntries(sums);
}
