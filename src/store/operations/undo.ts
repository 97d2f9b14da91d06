import { RirekiError, required } from '../../model/errors.ts';
import type { UndoSummary } from '../../model/results/operations.ts';
import type { Workspace } from '../../sql/engine.ts';
import type { Catalog } from '../../vault/log/catalog.ts';
import { historyChanges } from '../../vault/operations/history-changes.ts';
import { commitUndo, loadsToUndo, planUndo, type UndoPlan } from '../../vault/operations/undo/index.ts';
import { signed } from '../load/outcomes.ts';
import { writeTable } from '../locks.ts';
import type { UndoOptions } from '../options.ts';
import type { Session } from '../session.ts';
import { refreshPitsAfter } from './pits.ts';

function checkChoice({ load, to }: UndoOptions): void {
  if (load !== undefined && to !== undefined) throw new RirekiError('usage', 'Give `load` or `to`, not both.');
  if (to !== undefined && !(Number.isSafeInteger(to) && to >= 0))
    throw new RirekiError('usage', "`to` must be a load's number, or 0 to undo every load.");
}

export async function undo(session: Session, name: string, options: UndoOptions): Promise<UndoSummary> {
  checkChoice(options);
  async function planned(workspace: Workspace, catalog: Catalog): Promise<UndoPlan | undefined> {
    const definition = catalog.table(name);
    const [first, ...others] = await loadsToUndo(workspace, definition, options);
    return first && planUndo(workspace, definition, [first, ...others], options);
  }
  const summaryOf = (plan?: UndoPlan) => ({
    table: name,
    loads: (plan?.loads ?? []).map(({ loadId, source }) => ({ loadId, source })),
  });

  if (options.dryRun) {
    return session.read(async (workspace, catalog) => {
      const plan = await planned(workspace, catalog);
      if (!plan) return summaryOf();
      const history = required(plan.patches.history.added, 'versions');
      return { ...summaryOf(plan), changes: await historyChanges(workspace, plan, plan.keys, history) };
    });
  }
  const done = await writeTable(session, name, {}, async (turn, catalog) => {
    const plan = await planned(turn, catalog);
    if (plan)
      await refreshPitsAfter('undo', turn, await commitUndo(turn, catalog, plan, signed(options)), plan.next.hub);
    return plan;
  });
  if (done?.brought.length) {
    session.notice(
      `Only undone loads had ${done.brought.join(', ')}, which later ones may lack. Past beliefs keep it in the history, as null; to remove it: rireki rebuild ${name} --ignore ${done.brought.join(',')} --force`,
    );
  }
  return summaryOf(done);
}
