import { checkName } from '../../model/defining/names.ts';
import { required } from '../../model/errors.ts';
import type { PitSummary } from '../../model/results/summary.ts';
import type { PitSettings } from '../../model/settings.ts';
import type { Instant } from '../../model/time.ts';
import type { Turn } from '../../sql/engine.ts';
import { instant } from '../../sql/expressions.ts';
import { commaThen, identifier, type Sql, sql, table, unionAll } from '../../sql/fragment.ts';
import { patchStatements } from '../../sql/patch.ts';
import { deletion, type Write } from '../../sql/writes.ts';
import { type Catalog, isStoredAlike } from '../log/catalog.ts';
import { isChangedSince } from '../log/log.ts';
import { historyTime } from '../rules/versions.ts';
import { hashKey } from '../schema/hash.ts';
import { pitsOfHub } from '../schema/hubs.ts';
import { refuseTakenNames } from '../schema/names.ts';
import { latestSpec, statementSpecs } from '../schema/tables.ts';
import { buildingSteps, ghostInserts } from './build.ts';
import { type Pit, pitSpec, pitViewName } from './layout.ts';
import { type PitPlan, planPit, storedPit } from './plan.ts';
import { pitRows, snapshotRows, snapshotTime } from './rows.ts';

const differ = (a: unknown, b: unknown) => !isStoredAlike(a, b);

/** The newest snapshot from which an update can go on. There is none if the PIT's shape has changed, or a table was rebuilt. */
function resumableFrom(old: Pit | undefined, { pit, rebuilt }: PitPlan): Instant | undefined {
  const shape = ({ settings, hub, timezone, timeType, tables }: Pit) => [
    Object.entries(settings).sort(),
    [hub, timezone, timeType],
    tables.map(({ through, ...table }) => table),
  ];
  if (!old || differ(shape(old), shape(pit)) || !old.last || !pit.last || pit.last < old.last) return undefined;
  return old.tables.some(({ name, through }) => through < (rebuilt.get(name) ?? through)) ? undefined : old.last;
}

async function build(turn: Turn, known: Catalog, plan: PitPlan): Promise<Catalog> {
  const { pit } = plan;
  let catalog = known;
  async function save(body: Pit, vault?: Write[]): Promise<void> {
    const entries = [{ kind: 'pit' as const, name: pit.name, body }];
    await turn.commit({ vault, log: catalog.saving(entries) });
    catalog = catalog.with(entries);
  }
  checkName(pit.name, 'PIT');
  await refuseTakenNames(turn, catalog, {
    subject: `The PIT ${pit.name}`,
    names: storedPit(catalog, pit.name) ? [] : [pitSpec(pit).name, pitViewName(pit)],
    columns: pitSpec(pit).columns.map(({ name }) => name),
  });
  // The PIT is first saved as empty, so that a build which is cut short is done again.
  await save({ ...pit, tables: [], first: undefined, last: undefined }, ghostInserts(plan));
  await turn.alter([{ kind: 'drop view', name: pitViewName(pit) }, ...buildingSteps(turn, catalog, plan)]);
  await save(pit);
  return catalog;
}

/** The keys whose past a load or an undo has touched, and those with a version that starts after the last snapshot. */
function touchedKeys(old: Pit, last: Instant, { pit, definitions }: PitPlan): Sql {
  const rows = definitions.flatMap((definition, at) => {
    const since = isChangedSince(definition, required(old.tables[at], 'a table').through);
    const startsLater = sql`select ${hashKey(definition)} as hash_key from ${table(latestSpec(definition).name)}
      where latest_start > ${historyTime(definition, instant(last))}`;
    return [
      ...statementSpecs(definition).map(({ name }) => sql`select hash_key from ${table(name)} where ${since}`),
      ...(pit.last === last ? [] : [startsLater]),
    ];
  });
  return sql`select distinct hash_key from (${unionAll(rows)}) as touches`;
}

/** Copies the last snapshot's rows to the new snapshots, and derives all the rows of the touched keys again. */
async function update(turn: Turn, catalog: Catalog, old: Pit, last: Instant, plan: PitPlan): Promise<Catalog> {
  const { pit, definitions, times } = plan;
  const spec = pitSpec(pit);
  const at = (time: Instant | undefined) => snapshotTime(pit, instant(time));
  const snapshots = turn.stage('snapshots', snapshotRows(times));
  const keys = turn.stage('touched', touchedKeys(old, last, plan));
  const copied = sql`
    select pit.hash_key, ${snapshotTime(pit, sql`snapshot`)} as snapshot_time ${commaThen(spec.columns.slice(2).map(({ name }) => identifier(name)))}
    from ${table(spec.name)} as pit cross join ${snapshots} as times
    where pit.snapshot_time = ${at(last)} and snapshot > ${instant(last)}
      and not exists (select 1 from ${keys} as touched where touched.hash_key = pit.hash_key)`;
  const hasNew = pit.last !== last;
  const added = turn.stage(
    'added',
    unionAll([pitRows(pit, definitions, { snapshots, keys }), ...(hasNew ? [copied] : [])]),
  );
  const patch = {
    key: spec.columns.slice(0, 1),
    removed: sql`select hash_key from ${keys}`,
    added: sql`select * from ${added}`,
  };
  const removing = (where: Sql) => deletion(spec.name, where);
  const entries = [{ kind: 'pit' as const, name: pit.name, body: pit }];
  // Without a transaction, an update that was cut short may have added its snapshots; old ones go only after the commit.
  await turn.commit({
    vault: [
      ...(hasNew ? [removing(sql`snapshot_time > ${at(last)}`)] : []),
      ...patchStatements(spec, patch, turn.dialect),
    ],
    log: catalog.saving(entries),
    derived: [removing(sql`snapshot_time < ${at(pit.first)}`)],
  });
  return catalog.with(entries);
}

/** Brings a PIT up to date. The turn must hold the lock on its hub. */
export async function refreshPit(
  turn: Turn,
  catalog: Catalog,
  name: string,
  settings: PitSettings,
  { afresh = false } = {},
): Promise<{ catalog: Catalog; summary: PitSummary }> {
  const plan = await planPit(turn, catalog, name, settings);
  const old = storedPit(catalog, name);
  const summary = (status: PitSummary['status']) => ({ pit: name, status, snapshots: plan.times.length });
  if (!afresh && !differ(old, plan.pit)) return { catalog, summary: summary('unchanged') };
  const last = afresh ? undefined : resumableFrom(old, plan);
  if (old && last) return { catalog: await update(turn, catalog, old, last, plan), summary: summary('updated') };
  return { catalog: await build(turn, catalog, plan), summary: summary('built') };
}

/** Refreshes the stored PITs of a hub. */
export async function refreshPitsOf(
  turn: Turn,
  known: Catalog,
  hub: string,
  options?: { afresh: boolean },
): Promise<Catalog> {
  let catalog = known;
  for (const { name, settings } of pitsOfHub(known, hub)) {
    ({ catalog } = await refreshPit(turn, catalog, name, settings, options));
  }
  return catalog;
}
