import { RirekiError } from '../../model/errors.ts';
import type { Workspace } from '../../sql/engine.ts';
import { sql } from '../../sql/fragment.ts';
import { droppingTables, type Overhaul, type Work } from '../commit/resumable.ts';
import type { Catalog } from '../log/catalog.ts';
import { pitsOfHub, storedHub } from '../schema/hubs.ts';
import { historySatellitesOf } from '../schema/satellites.ts';
import { type Pit, pitSpec, pitView } from './layout.ts';
import { planPit } from './plan.ts';
import { ghostInsert, pitRows, snapshotRows } from './rows.ts';

/** Whether an error says that a PIT can no longer be made, as when its hub has no table left. */
function isUnfit(error: unknown): boolean {
  return error instanceof RirekiError && ['not_found', 'definition', 'limit'].includes(error.code);
}

async function builtAfresh(workspace: Workspace, after: Catalog, old: Pit, overhaul: Overhaul): Promise<Work> {
  const { pit: outlined, definitions, times } = await planPit(workspace, after, old.name, old.settings);
  const tables = outlined.tables.map((each) =>
    each.name === overhaul.previous.name ? { ...each, through: overhaul.logged.load_time } : each,
  );
  const pit = { ...outlined, tables };
  const rows = pitRows(pit, definitions, { snapshots: workspace.stage('snapshots', snapshotRows(times)) });
  return {
    steps: [
      { kind: 'rewrite table', table: pitSpec(pit), rows: sql`select * from (${rows}) as pit order by snapshot_time` },
      { kind: 'create view', ...pitView(pit, storedHub(after, pit), definitions) },
    ],
    writes: definitions.flatMap((definition) =>
      historySatellitesOf(definition).map((satellite) => ghostInsert(definition, satellite)),
    ),
    entries: [{ kind: 'pit', name: pit.name, body: pit }],
  };
}

/** Makes the PITs of some hubs anew, for the tables that they have `after` an overhaul. Their views have been dropped. */
export async function remakingPits(
  workspace: Workspace,
  after: Catalog,
  hubs: string[],
  overhaul: Overhaul,
): Promise<Work[]> {
  const work: Work[] = [];
  for (const pit of hubs.flatMap((hub) => pitsOfHub(after, hub))) {
    try {
      work.push(await builtAfresh(workspace, after, pit, overhaul));
    } catch (error) {
      if (!isUnfit(error)) throw error;
      work.push({ steps: droppingTables([pitSpec(pit).name]), entries: [{ kind: 'pit', name: pit.name, body: null }] });
    }
  }
  return work;
}
