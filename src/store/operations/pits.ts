import { RirekiError } from '../../model/errors.ts';
import type { PitSummary } from '../../model/results/summary.ts';
import { listOf, type Names, type PitSettings } from '../../model/settings.ts';
import { ourColumn } from '../../queries/report.ts';
import type { Turn } from '../../sql/engine.ts';
import { identifier, list, sql } from '../../sql/fragment.ts';
import type { Catalog } from '../../vault/log/catalog.ts';
import { type Pit, pitSpec } from '../../vault/pit/layout.ts';
import { planPit } from '../../vault/pit/plan.ts';
import { refreshPit, refreshPitsOf } from '../../vault/pit/refresh.ts';
import { pitRows, snapshotRows } from '../../vault/pit/rows.ts';
import { tablesOfHub } from '../../vault/schema/hubs.ts';
import type { KnownOptions } from '../options.ts';
import { momentOf } from '../read/known-at.ts';
import { type Rows, rowsOf } from '../read/rows.ts';
import type { Session } from '../session.ts';

export interface StorePits {
  /** Builds or updates these PIT tables; by default, all that are configured or stored. */
  refreshPits(names?: Names): Promise<PitSummary[]>;
  /** The rows that a PIT table has when it is up to date, or would have had at `knownAt`. */
  pit(name: string, options?: KnownOptions): Rows;
}

/** The PIT tables that are stored or in the config. Where both have one, the config's settings win. */
function pitsIn(session: Session, catalog: Catalog): Map<string, PitSettings> {
  const stored = catalog.entries<Pit>('pit').map(({ name, body }) => [name, body.settings] as const);
  return new Map([...stored, ...Object.entries(session.config.pit ?? {})]);
}

function settingsOfPit(pits: Map<string, PitSettings>, name: string): PitSettings {
  const settings = pits.get(name);
  if (settings) return settings;
  const remedy = pits.size ? `There are: ${[...pits.keys()].join(', ')}.` : 'Define one under `pit:` in the config.';
  throw new RirekiError('not_found', `There is no PIT ${name}. ${remedy}`);
}

/** Builds or updates PIT tables. With `onlyLoaded`, one whose hub has no table yet is skipped. */
export async function refreshPits(
  session: Session,
  names: string[],
  { onlyLoaded = false } = {},
): Promise<PitSummary[]> {
  const wanted = await session.read(async (_, catalog) => {
    const pits = pitsIn(session, catalog);
    return (names.length ? names : [...pits.keys()])
      .map((name) => ({
        name,
        settings: settingsOfPit(pits, name),
        hub: catalog.entries<Pit>('pit').find((pit) => pit.name === name)?.body.hub,
      }))
      .filter(({ settings }) => !onlyLoaded || tablesOfHub(catalog, settings.hub).length > 0);
  });
  const summaries: PitSummary[] = [];
  for (const { name, settings, hub } of wanted) {
    const locks = [settings.hub.toLowerCase(), ...listOf(hub)];
    summaries.push(
      (await session.write({ locks }, (turn, catalog) => refreshPit(turn, catalog, name, settings))).summary,
    );
  }
  return summaries;
}

export function storePits(session: Session): StorePits {
  return {
    refreshPits: (names) => refreshPits(session, listOf(names)),
    pit: (name, options = {}) =>
      rowsOf(
        session,
        async (asking) => {
          const { workspace, catalog } = asking;
          const settings = settingsOfPit(pitsIn(session, catalog), name);
          const knownAt = await momentOf(asking, tablesOfHub(catalog, settings.hub), options);
          const { pit, definitions, times } = await planPit(workspace, catalog, name, settings, knownAt);
          const columns = pitSpec(pit).columns.map((column, at) => ourColumn(column.name, column.type, `c${at}`));
          const rows = pitRows(pit, definitions, { snapshots: sql`(${snapshotRows(times)})` });
          return {
            rows: sql`select ${list(columns.map((column) => sql`${identifier(column.name)} as ${identifier(column.slot)}`))} from (${rows}) as pit`,
            columns,
            order: ['c1', 'c0'],
            zone: pit.timezone,
          };
        },
        options,
      ),
  };
}

/** Refreshes a hub's PIT tables after a change to its past. That change is committed, even if this fails. */
export async function refreshPitsAfter(change: string, turn: Turn, catalog: Catalog, hub: string): Promise<void> {
  await refreshPitsOf(turn, catalog, hub).catch((error: unknown) => {
    if (!(error instanceof RirekiError)) throw error;
    const outcome = `The ${change} is done, but its PITs were not refreshed: run \`rireki pit\`.`;
    throw new RirekiError(error.code, `${error.message}\n${outcome}`, { cause: error });
  });
}
