import { RirekiError } from '../../model/errors.ts';
import { openReadContext, type ReadContext } from '../../store/read/context.ts';
import type { Session } from '../../store/session.ts';
import { definitionKnownAt } from '../../vault/rules/past-types.ts';
import type { Reply, ViewName } from '../replies.ts';
import { model, tables } from './database.ts';
import { factsOf } from './facts.ts';
import { changes, key, loads, rows } from './table.ts';
import type { Plan, Question } from './view.ts';

const OF_A_TABLE = { loads, rows, changes, key };

export const VIEW_NAMES: ViewName[] = ['tables', 'loads', 'rows', 'changes', 'key', 'model'];

/** Plans a view and hands it to `use`, noting in `learned` what it finds on the way. Then it lets go of the database. */
export async function withPlan<T>(
  session: Session,
  { view, question, learned = {} }: { view: ViewName; question: Question; learned?: Partial<Reply> },
  use: (plan: Plan<ViewName>, asking: ReadContext) => Promise<T>,
): Promise<T> {
  async function planned(asking: ReadContext): Promise<Plan<ViewName>> {
    learned.tables = asking.catalog.tables.map(({ name }) => name);
    if (view === 'tables' || view === 'model') return { tables, model }[view](asking);
    const name = question.text('table');
    if (!name) throw new RirekiError('usage', `This address names no table. Choose one, or add ?table=NAME.`);
    const definition = asking.catalog.table(name);
    learned.table = await factsOf(asking, definition);
    const knownAt = view === 'loads' ? undefined : question.time('known-at', 'As known at', definition);
    const known = knownAt ? await definitionKnownAt(asking.workspace, definition, knownAt) : definition;
    return OF_A_TABLE[view](asking, question, { definition: known, facts: learned.table });
  }
  try {
    return await session.read(async (workspace, catalog) => {
      const asking = openReadContext({ session, workspace, catalog, purpose: 'read' });
      try {
        return await use(await planned(asking), asking);
      } finally {
        await asking.end();
      }
    });
  } finally {
    await session.release();
  }
}
