import { type Definition, valuesOf } from '../../model/definition.ts';
import { RirekiError } from '../../model/errors.ts';
import type { PitSettings } from '../../model/settings.ts';
import { snapshotTimes } from '../../model/snapshots.ts';
import { type Instant, instantOf } from '../../model/time.ts';
import type { Workspace } from '../../sql/engine.ts';
import { clock } from '../../sql/expressions.ts';
import { sql, table, text, unionAll } from '../../sql/fragment.ts';
import { allRows } from '../../sql/results.ts';
import type { Catalog } from '../log/catalog.ts';
import { logOf } from '../log/log.ts';
import { withPlaceholders } from '../rules/placeholders.ts';
import { VaultReader } from '../rules/reader.ts';
import { tablesOfHub } from '../schema/hubs.ts';
import { historySatellitesOf } from '../schema/satellites.ts';
import { trackingSpec } from '../schema/tables.ts';
import type { Pit } from './layout.ts';

/** What a PIT should hold now, or should have held at a moment. */
export interface PitPlan {
  pit: Pit;
  definitions: Definition[];
  times: Instant[];
  /** When each table was last rebuilt, which may number its rows anew. */
  rebuilt: Map<string, Instant>;
}

export function storedPit(catalog: Catalog, name: string): Pit | undefined {
  return catalog.entries<Pit>('pit').find((entry) => entry.name === name)?.body;
}

function refusePlaceholders(name: string, definition: Definition): void {
  const [column] = withPlaceholders(definition, valuesOf(definition));
  if (!column) return;
  throw new RirekiError(
    'definition',
    `The PIT ${name} cannot point at ${definition.name}'s rows: its stream leaves out unchanged values of ${column.name}, which only ${definition.name}_history fills in. Read that table instead.`,
  );
}

export async function planPit(
  workspace: Workspace,
  catalog: Catalog,
  name: string,
  settings: PitSettings,
  knownAt?: Instant,
): Promise<PitPlan> {
  const definitions = tablesOfHub(catalog, settings.hub);
  const [lead] = definitions;
  if (!lead) {
    const hubs = [...new Set(catalog.tables.map(({ hub }) => hub))];
    throw new RirekiError(
      'not_found',
      `The PIT ${name} names the hub ${settings.hub}, but no table of that hub has been loaded.${hubs.length ? ` There are: ${hubs.join(', ')}.` : ''}`,
    );
  }
  for (const definition of definitions) refusePlaceholders(name, definition);
  const states = definitions.map((definition) => {
    const stored = new VaultReader(definition);
    return sql`
      select ${text(definition.name)} as table_name, logged, rebuilt, earliest, ${clock} as clock_time
      from (
        select max(load_time) as logged, max(case when action = 'rebuild' then load_time end) as rebuilt
        from (${logOf(definition)}) as entries
      ) as log_state cross join (
        select min(case when source_time < inscription_time then source_time else inscription_time end) as earliest
        from ${table(trackingSpec(definition).name)} where is_present and ${stored.standingFor(undefined, knownAt)}
      ) as first_statement`;
  });
  const rows = await allRows(workspace, unionAll(states));
  const timesIn = (column: string) => rows.flatMap((row) => (row[column] ? [instantOf(row[column])] : [])).sort();
  const [today = instantOf('2000-01-01')] = timesIn('clock_time');
  const now = knownAt && knownAt < today ? knownAt : today;
  const times = snapshotTimes(name, settings, { zone: lead.timezone, start: timesIn('earliest')[0], now });
  const tables = definitions.map((definition) => ({
    name: definition.name,
    generation: definition.generation,
    satellites: historySatellitesOf(definition).map((satellite) => satellite.table),
    through: knownAt ?? instantOf(rows.find((row) => row.table_name === definition.name)?.logged ?? '2000-01-01'),
  }));
  const { hub, timezone, timeType } = lead;
  return {
    pit: { name, settings, hub, timezone, timeType, tables, first: times[0], last: times.at(-1) },
    definitions,
    times,
    rebuilt: new Map(rows.flatMap((row) => (row.rebuilt ? [[String(row.table_name), instantOf(row.rebuilt)]] : []))),
  };
}
