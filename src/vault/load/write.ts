/** Turns what the paths found into writes. It treats the two paths alike. */
import type { Definition, HubDefinition } from '../../model/definition.ts';
import type { Instant } from '../../model/time.ts';
import type { Workspace } from '../../sql/engine.ts';
import { instant, nullOf } from '../../sql/expressions.ts';
import { commaThen, nothing, type Sql, sql, step, unionAll } from '../../sql/fragment.ts';
import { united } from '../../sql/patch.ts';
import type { TableSpec } from '../../sql/schema.ts';
import { insertion, type Write } from '../../sql/writes.ts';
import { TRACKING } from '../rules/positions.ts';
import { derivedWrites } from '../rules/rederive.ts';
import { deletingSuperseded, leavesSuperseded } from '../schema/latest-table.ts';
import { satellitesOf, slots } from '../schema/satellites.ts';
import { satelliteSpec, trackingSpec } from '../schema/tables.ts';
import { coverageInsert } from './coverage.ts';
import { arrival, hubAndLinkInserts } from './hub-and-link-rows.ts';
import { needsRow } from './needs-row.ts';
import type { LoadPlan } from './plan.ts';

/** What marks a load's rows as its own. */
export interface Stamp {
  loadId: number;
  loadTime: Instant;
  source: string;
  /** Each satellite numbers its new rows from the one after this. */
  lastRowId: number;
}

type Written = Pick<LoadPlan, 'paths' | 'effects'>;

/** How many rows the plan adds to the tracking table and to each satellite, by table name. */
export function rowsWritten(definition: Definition, { effects }: Written): Record<string, number> {
  const names = [trackingSpec(definition).name, ...satellitesOf(definition).map(({ table }) => table)];
  return Object.fromEntries(names.map((name, origin) => [name, effects.newRows[origin] ?? 0]));
}

/** How many row ids the plan may use up in any one satellite. */
export function rowIdsNeeded({ paths, effects }: Written): number {
  const numbered = paths.reduce((sum, { rowNumbers }) => sum + (rowNumbers?.size ?? 0), 0);
  return numbered || Math.max(...effects.newRows);
}

/**
 * An undo must tell a load's own changes from the rows that it wrote to repair an extract. A table's tracking rows get
 * their `row_kind` column when the first such row is written.
 */
export function definitionAfter({ stored: { definition }, delivered, effects }: LoadPlan): Definition {
  return delivered.kind === 'changes' && effects.repairs ? { ...definition, marksRepairs: true } : definition;
}

/** The new rows of the tracking table and the satellites. */
export function statementInserts(
  definition: Definition,
  { paths, effects }: Written,
  stamp: Omit<Stamp, 'source'>,
): Write[] {
  const isNumbered = paths.every(({ rowNumbers }) => rowNumbers);
  function inserts(spec: TableSpec, origin: number, columns: Sql[]) {
    if (!effects.newRows[origin]) return [];
    const isMarked = origin === TRACKING && definition.marksRepairs;
    let taken = 0;
    const ofPaths = paths.map(({ rows, rowNumbers, rowKind = nullOf('text') }) => {
      const kind = isMarked ? [sql`${rowKind} as row_kind`] : [];
      const number = rowNumbers ? [sql`${taken} + ${rowNumbers.of} as row_in_load`] : [];
      taken += rowNumbers?.size ?? 0;
      return sql`
        select hash_key, inscription_time, source_sequence ${commaThen([...columns, ...kind, ...number])}
        from ${rows} where ${needsRow(origin)}`;
    });
    const rowId = sql`${stamp.lastRowId} + ${isNumbered ? sql`row_in_load` : sql`row_number() over ()`}`;
    const rows = sql`
      select hash_key, inscription_time, source_sequence, ${stamp.loadId}, ${instant(stamp.loadTime)}
        ${commaThen(origin === TRACKING ? columns : [rowId, ...columns])} ${isMarked ? sql`, row_kind` : nothing}
      from ${step('new_rows', unionAll(ofPaths))}`;
    return [insertion(spec, rows)];
  }
  return [
    ...inserts(trackingSpec(definition), TRACKING, [sql`is_present`, sql`source_time`]),
    ...satellitesOf(definition).flatMap((satellite) =>
      inserts(satelliteSpec(definition, satellite), satellite.number, slots(satellite.fields)),
    ),
  ];
}

/** All the vault's new rows. No statement depends on another. */
export function vaultInserts(plan: LoadPlan, hubs: HubDefinition[], stamp: Stamp): Write[] {
  const definition = definitionAfter(plan);
  return [
    ...(plan.paths.length ? hubAndLinkInserts(plan, hubs, arrival(stamp.loadTime, stamp.source)) : []),
    ...statementInserts(definition, plan, stamp),
    ...(plan.covered ? [coverageInsert(definition, plan.covered, stamp.loadId, stamp.loadTime)] : []),
  ];
}

const FEWEST_SUPERSEDED = 64;

/**
 * Whether this load is to delete the superseded rows of `latest_*`. Row ids are used up about as fast as rows are
 * superseded, so that is done whenever they pass a multiple of an interval: 5% to 10% of the keys. The interval is a power
 * of two, so that it stays the same from load to load.
 */
function clearsSuperseded(plan: LoadPlan): boolean {
  const { lastRowId, keysLogged } = plan.logHead;
  const interval = 2 ** Math.floor(Math.log2(Math.max(keysLogged / 10, FEWEST_SUPERSEDED)));
  return !plan.stored.isNew && (lastRowId % interval) + rowIdsNeeded(plan) >= interval;
}

/** The writes that bring `*_history` and `latest_*` up to date, for the touched keys only. */
export function derivedPatches(workspace: Workspace, plan: LoadPlan): Write[] {
  const { stored, paths } = plan;
  const patches = paths.map((path) => path.patches());
  if (!patches.length) return [];
  const writes = derivedWrites(workspace, stored.definition, {
    history: patches.map(({ history }) => history).reduce(united),
    latest: patches.map(({ latest }) => latest).reduce(united),
  });
  const clears = leavesSuperseded(workspace.dialect, stored.definition) && clearsSuperseded(plan);
  return clears ? [...writes, deletingSuperseded(workspace.dialect, stored.definition)] : writes;
}
