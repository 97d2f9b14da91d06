import type { HubDefinition } from '../../model/definition.ts';
import type { Instant } from '../../model/time.ts';
import { instant } from '../../sql/expressions.ts';
import { commaThen, type Sql, sql, text, unionAll } from '../../sql/fragment.ts';
import type { TableSpec } from '../../sql/schema.ts';
import { insertion, type Write } from '../../sql/writes.ts';
import { TRACKING } from '../rules/positions.ts';
import { satellitesOf, slots } from '../schema/satellites.ts';
import { satelliteSpec, trackingSpec } from '../schema/tables.ts';
import { writes } from './compress.ts';
import { identityInserts } from './hub-and-link-rows.ts';
import type { Plan } from './plan.ts';

/** What marks a load's rows as its own. */
export interface Stamp {
  loadId: number;
  loadTime: Instant;
  source: string;
  /** Each satellite numbers its new rows from the one after this. */
  lastRowId: number;
}

/** How many rows the plan adds to each satellite and to the tracking table. */
export function rowsWritten({ stored: { definition }, count }: Plan): Record<string, number> {
  return Object.fromEntries([
    [trackingSpec(definition).name, count(`writes_${TRACKING}`)],
    ...satellitesOf(definition).map(({ table, number }) => [table, count(`writes_${number}`)]),
  ]);
}

/** How many row ids the plan may use up in any one satellite. */
export function rowIdsNeeded(plan: Plan): number {
  return plan.numbers ? plan.count('places') : Math.max(...Object.values(rowsWritten(plan)));
}

/** The vault's new rows. No statement depends on another. */
export function vaultInserts(plan: Plan, hubs: HubDefinition[], stamp: Stamp): Write[] {
  const { definition } = plan.stored;
  const loadTime = instant(stamp.loadTime);
  const rowId = sql`${stamp.lastRowId} + ${plan.numbers ? sql`place` : sql`row_number() over ()`}`;
  function inserts(spec: TableSpec, part: number, columns: Sql[]): Write[] {
    const written = (['direct', 'timeline'] as const).flatMap((name) => {
      const source = plan[name];
      const needed = [...columns, ...(plan.numbers ? [sql`${plan.numbers[name]} as place`] : [])];
      return source
        ? sql`select hash_key, inscription_time, source_sequence ${commaThen(needed)} from ${source} as statements where ${writes(part)}`
        : [];
    });
    const rows = sql`
      select hash_key, inscription_time, source_sequence, ${stamp.loadId}, ${loadTime} ${commaThen(part === TRACKING ? columns : [rowId, ...columns])}
      from (${unionAll(written)}) as written`;
    return plan.count(`writes_${part}`) > 0 ? [insertion(spec, rows)] : [];
  }
  return [
    ...identityInserts(plan, hubs, sql`${loadTime} as load_time, ${text(stamp.source)} as record_source`),
    ...inserts(trackingSpec(definition), TRACKING, [sql`is_present`, sql`source_time`]),
    ...satellitesOf(definition).flatMap((satellite) =>
      inserts(satelliteSpec(definition, satellite), satellite.number, slots(satellite.fields)),
    ),
  ];
}
