import { freeName } from '../../model/defining/names.ts';
import { type Definition, type HubDefinition, keyOf, valuesOf } from '../../model/definition.ts';
import type { PitSettings, TimeType } from '../../model/settings.ts';
import type { Instant } from '../../model/time.ts';
import { fromInstant } from '../../sql/expressions.ts';
import { identifier, list, Sql, sql, table } from '../../sql/fragment.ts';
import type { TableSpec } from '../../sql/schema.ts';
import { amendedOf, segmentsOf, valueIn } from '../rules/amendments.ts';
import { VaultReader } from '../rules/reader.ts';
import { historySatellitesOf, physicalName } from '../schema/satellites.ts';
import { hubSpec } from '../schema/tables.ts';
import type { View } from '../schema/views.ts';

/** A PIT table as `rireki_tables` stores it. */
export interface Pit {
  name: string;
  settings: PitSettings;
  hub: string;
  timezone: string;
  timeType: TimeType;
  /** The hub's tables when it was last refreshed, each with the time of its last log row then. */
  tables: { name: string; generation: number; satellites: string[]; through: Instant }[];
  /** Its oldest and newest snapshot, if it has any. */
  first?: Instant;
  last?: Instant;
}

export function rowIdColumn(satellite: string): string {
  return `${satellite}_row_id`;
}

export function pitSpec({ name, timeType, tables }: Pit): TableSpec {
  const rowIds = tables.flatMap(({ satellites }) => satellites.map(rowIdColumn));
  return {
    name: physicalName('pit', name),
    columns: [
      { name: 'hash_key', type: 'hash' },
      { name: 'snapshot_time', type: timeType },
      ...rowIds.map((column) => ({ name: column, type: 'integer' as const })),
    ],
    indexes: [[identifier('snapshot_time')], [identifier('hash_key')]],
    clusterBy: ['snapshot_time', 'hash_key'],
  };
}

export function pitViewName({ name }: Pick<Pit, 'name'>): string {
  return physicalName('pit', name, 'values');
}

/** For each table whose amendments have set values, a join to the segment in which each snapshot lies. */
function amendmentJoins({ timeType, timezone }: Pit, definitions: Definition[]): Sql[] {
  return definitions.flatMap((definition, at) => {
    const [columns, vault] = [amendedOf(definition), new VaultReader(definition)];
    const amendments = vault.amendments(vault.standingFor(undefined));
    if (!amendments || !columns.length) return [];
    const asTime = (instant: Sql) => fromInstant(instant, timeType, timezone);
    const own = sql`segments_${at}`;
    return sql`left join ${segmentsOf(amendments, { by: [sql`hash_key`], columns, asTime })} as ${own}
        on ${own}.hash_key = pit.hash_key and ${own}.segment_from <= pit.snapshot_time and pit.snapshot_time < ${own}.segment_to`;
  });
}

/** The key and every satellite's values at each snapshot. Without amendments, it needs only inner equi-joins. */
export function pitView(pit: Pit, hub: HubDefinition, definitions: Definition[]): View {
  const joined = definitions.flatMap((definition) =>
    historySatellitesOf(definition)
      .filter((satellite) => pit.tables.some(({ satellites }) => satellites.includes(satellite.table)))
      .map((satellite) => ({ definition, satellite })),
  );
  const key = hub.key.map(({ name }) => ({ name, value: sql`hub.${identifier(name)}` }));
  const values = definitions.flatMap((definition) =>
    valuesOf(definition).flatMap((column) => {
      const at = joined.findIndex(({ satellite }) => satellite.fields.includes(column));
      const isShared = (other: Definition) =>
        other !== definition &&
        [...keyOf(other), ...valuesOf(other)].some(({ name }) => name.toLowerCase() === column.name.toLowerCase());
      const name = definitions.some(isShared) ? `${definition.name}_${column.name}` : column.name;
      const stored = sql`satellite_${at}.${identifier(column.vaultName)}`;
      const isAmended = amendedOf(definition).includes(column);
      const value = isAmended ? valueIn(column, stored, sql`segments_${definitions.indexOf(definition)}`) : stored;
      return at < 0 ? [] : [{ name, value }];
    }),
  );
  const columns = new Sql((dialect) => {
    const taken = ['snapshot_time'];
    const named = [...key, ...values].map(({ name, value }) => {
      const free = freeName(name, taken, dialect.storableName);
      taken.push(free);
      return sql`${value} as ${identifier(free)}`;
    });
    return list([sql`pit.snapshot_time`, ...named]).render(dialect);
  });
  const joins = joined.map(
    ({ satellite }, at) =>
      sql`join ${table(satellite.table)} as satellite_${at} on satellite_${at}.row_id = pit.${identifier(rowIdColumn(satellite.table))}`,
  );
  return {
    name: pitViewName(pit),
    query: sql`select ${columns} from ${table(pitSpec(pit).name)} as pit
      join ${table(hubSpec(hub).name)} as hub on hub.hash_key = pit.hash_key ${list([...joins, ...amendmentJoins(pit, definitions)], ' ')}`,
  };
}
