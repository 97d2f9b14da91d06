/** Makes a PIT table and its view from nothing. */
import type { Workspace } from '../../sql/engine.ts';
import { sql, step } from '../../sql/fragment.ts';
import type { SchemaChange } from '../../sql/schema.ts';
import type { Write } from '../../sql/writes.ts';
import type { Catalog } from '../log/catalog.ts';
import { storedHub } from '../schema/hubs.ts';
import { historySatellitesOf } from '../schema/satellites.ts';
import { pitSpec, pitView } from './layout.ts';
import type { PitPlan } from './plan.ts';
import { ghostInsert, pitRows, snapshotRows } from './rows.ts';

/** Gives each satellite that the PIT points at its ghost row, unless it has one. */
export function ghostInserts({ definitions }: PitPlan): Write[] {
  return definitions.flatMap((definition) =>
    historySatellitesOf(definition).map((satellite) => ghostInsert(definition, satellite)),
  );
}

/** Any earlier view of the PIT must have been dropped. */
export function buildingSteps(
  workspace: Workspace,
  catalog: Catalog,
  { pit, definitions, times }: PitPlan,
): SchemaChange[] {
  const rows = pitRows(pit, definitions, { snapshots: workspace.stage('snapshots', snapshotRows(times)) });
  return [
    {
      kind: 'rewrite table',
      table: pitSpec(pit),
      rows: sql`select * from ${step('pit_rows', rows)} order by snapshot_time`,
    },
    { kind: 'create view', ...pitView(pit, storedHub(catalog, pit), definitions) },
  ];
}
