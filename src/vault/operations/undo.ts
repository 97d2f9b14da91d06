import type { Definition } from '../../model/definition.ts';
import { RirekiError } from '../../model/errors.ts';
import { type Instant, instantOf } from '../../model/time.ts';
import type { Turn, Workspace } from '../../sql/engine.ts';
import { instant } from '../../sql/expressions.ts';
import { nothing, sql } from '../../sql/fragment.ts';
import { allRows } from '../../sql/results.ts';
import { type Catalog, definitionBefore } from '../log/catalog.ts';
import { isStanding, logging, nextLogTime, type Signature, standingLoads, timeOfLoad } from '../log/log.ts';
import { keysTouched } from '../rules/key-lookup.ts';
import { rederiving } from '../rules/rederive.ts';
import { entriesOf } from './apply-definition.ts';

export interface StandingLoad {
  loadId: number;
  loadTime: Instant;
  source: string;
}

/** As a column's `since`, it lets every delivery lack the column. */
const NEVER = instantOf('9999-12-31 00:00:00');

/** The latest standing load, or all after load `to`; oldest first. */
export async function loadsToUndo(workspace: Workspace, definition: Definition, to?: number): Promise<StandingLoad[]> {
  if (to !== undefined && to !== 0) await timeOfLoad(workspace, definition, to);
  const rows = await allRows(
    workspace,
    sql`select load_id, load_time, source from (${standingLoads(definition)}) as loads
        where load_id > ${to ?? 0} order by load_id desc ${to === undefined ? sql`limit 1` : nothing}`,
  );
  if (!rows.length && to === undefined)
    throw new RirekiError('not_found', `Every load of ${definition.name} has been undone already.`);
  return rows.reverse().map((row) => ({
    loadId: Number(row.load_id),
    loadTime: instantOf(String(row.load_time)),
    source: String(row.source),
  }));
}

/** Past beliefs still show the columns that undone loads brought, but no later delivery needs to have them. */
async function relaxUndoneColumns(workspace: Workspace, definition: Definition, first: StandingLoad) {
  const before = await definitionBefore(workspace, definition, first.loadTime);
  const columns = definition.columns.map((column) => {
    if (column.role === 'key' || !column.since) return column;
    const had = before?.columns.find(({ vaultName, role }) => vaultName === column.vaultName && role !== 'archived');
    return { ...column, since: column.role === 'archived' ? column.since : (had?.since ?? NEVER) };
  });
  const brought = columns.filter(({ since }, at) => since === NEVER && definition.columns[at]?.since !== NEVER);
  return { next: { ...definition, columns }, brought: before ? brought.map(({ name }) => name) : [] };
}

/** Takes back `first` and every standing load after it. `brought` names the columns that only they delivered. */
export async function undoFrom(
  turn: Turn,
  catalog: Catalog,
  definition: Definition,
  first: StandingLoad,
  signature: Signature,
): Promise<{ catalog: Catalog; brought: string[] }> {
  const isUndone = sql`load_time >= ${instant(first.loadTime)}`;
  const { next, brought } = await relaxUndoneColumns(turn, definition, first);
  const entries = entriesOf({ previous: definition, next, hubs: [] });
  const entry = {
    action: 'undo',
    load_time: await nextLogTime(turn, definition),
    load_id: sql`undone.load_id`,
    source: sql`undone.source`,
    ...signature,
  };
  const touched = keysTouched(definition, sql`${isUndone} and ${isStanding(definition)}`);
  await turn.commit({
    vault: entries.length ? [catalog.saving(entries)] : [],
    log: logging(definition, entry, sql`from (${standingLoads(definition)}) as undone where ${isUndone}`),
    derived: rederiving(turn, definition, touched, sql`not (${isUndone})`),
  });
  return { catalog: catalog.with(entries), brought };
}
