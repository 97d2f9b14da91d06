/**
 * A load starts by reading the catalog and the head of the log, which is a sixth of a small load's time. In a backfill,
 * the load before it knows both. They are used again only where the engine can tell that nothing was committed since.
 */
import type { Definition } from '../../model/definition.ts';
import { now } from '../../model/time.ts';
import type { Turn } from '../../sql/engine.ts';
import type { Placement } from '../../sql/placement.ts';
import type { Catalog } from './catalog.ts';
import { type LogHead, readLogHead } from './head.ts';
import { timeAfter } from './log.ts';

/** The database as a load left it. */
interface AfterLoad {
  catalog: Catalog;
  table: string;
  logHead: Omit<LogHead, 'now'>;
}

const byState = new WeakMap<object, AfterLoad & { placement?: Placement }>();

/** Call it just after the load's commit. */
export function rememberLoad(turn: Turn, after: AfterLoad): void {
  const state = turn.committedState?.();
  if (state) byState.set(state, { ...after, placement: turn.dialect.placement });
}

/** What the last commit left, if it was a load that was remembered. */
export function afterLastLoad(turn: Turn): AfterLoad | undefined {
  const state = turn.committedState?.();
  const after = state && byState.get(state);
  // Another store on the same database may not yet have learnt which schema the vault is in.
  return after?.placement === turn.dialect.placement ? after : undefined;
}

/** The head of a table's log, which is read only if the last load did not leave it. */
export async function logHeadIn(turn: Turn, definition: Definition | undefined): Promise<LogHead> {
  const after = afterLastLoad(turn);
  if (!after || after.table !== definition?.name) return readLogHead(turn, definition);
  return { ...after.logHead, now: timeAfter(now(), after.logHead.lastLogged) };
}
