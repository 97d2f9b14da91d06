import { RirekiError, required } from '../../model/errors.ts';
import { openReadContext, type ReadContext } from '../../store/read/context.ts';
import { keyKeeper } from '../../store/read/known-at.ts';
import type { Session } from '../../store/session.ts';
import type { Reply, ViewName } from '../replies.ts';
import { changes, load } from './differences.ts';
import { factsOf } from './facts.ts';
import { key } from './key.ts';
import { model } from './model.ts';
import { loads, rows } from './table.ts';
import { tables } from './tables.ts';
import type { Question, ViewPlan } from './view.ts';

const OF_A_TABLE = { loads, load, rows, changes, key };

export const VIEW_NAMES: ViewName[] = ['tables', 'loads', 'load', 'rows', 'changes', 'key', 'model'];

/** Reads the database, and then lets go of it, so that loads can have it. */
export async function reading<T>(session: Session, work: (context: ReadContext) => Promise<T>): Promise<T> {
  try {
    return await session.read(async (workspace, catalog) => {
      const context = openReadContext({ session, workspace, catalog, purpose: 'read' });
      return work(context).finally(() => context.end());
    });
  } finally {
    await session.release();
  }
}

/** Plans a view, and notes in `learned` what it finds on the way. */
export async function planOf(
  context: ReadContext,
  view: ViewName,
  question: Question,
  learned: Partial<Reply> = {},
): Promise<ViewPlan<ViewName>> {
  if (view === 'tables' || view === 'model') return { tables, model }[view](context);
  const name = question.text('table');
  if (!name) throw new RirekiError('usage', `This address names no table. Choose one, or add ?table=NAME.`);
  const definition = context.catalog.table(name);
  learned.table = await factsOf(context, definition);
  const subject = { definition, facts: learned.table };
  const plan = await OF_A_TABLE[view](context, question, subject);
  if (!question.text('known-at') || !keyKeeper(context, definition)) return plan;
  // A query that is offered for copying must not read our work tables.
  const printed = await OF_A_TABLE[view]({ ...context, purpose: 'print' }, question, subject);
  const results = plan.results.map((result, at) => ({
    ...result,
    query: required(printed.results[at], 'a result').query,
  }));
  return { ...plan, results };
}
