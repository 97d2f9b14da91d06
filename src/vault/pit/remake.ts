import { RirekiError } from '../../model/errors.ts';
import type { Workspace } from '../../sql/engine.ts';
import { droppingTables, type Overhaul, type Work } from '../commit/resumable.ts';
import type { Catalog } from '../log/catalog.ts';
import { pitsOfHub } from '../schema/hubs.ts';
import { buildingSteps, ghostInserts } from './build.ts';
import { type Pit, pitSpec } from './layout.ts';
import { planPit } from './plan.ts';

/** Whether an error says that a PIT can no longer be made, as when its hub has no table left. */
function isUnfit(error: unknown): boolean {
  return error instanceof RirekiError && ['not_found', 'definition', 'limit'].includes(error.code);
}

async function builtAfresh(workspace: Workspace, after: Catalog, old: Pit, overhaul: Overhaul): Promise<Work> {
  const plan = await planPit(workspace, after, old.name, old.settings);
  const tables = plan.pit.tables.map((each) =>
    each.name === overhaul.previous.name ? { ...each, through: overhaul.logged.load_time } : each,
  );
  const pit = { ...plan.pit, tables };
  return {
    steps: buildingSteps(workspace, after, { ...plan, pit }),
    writes: ghostInserts(plan),
    entries: [{ kind: 'pit', name: pit.name, body: pit }],
  };
}

/** Builds the PITs of some hubs again, for the tables that they have `after` a rebuild or a drop. Their views have been dropped. */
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
