/** Takes loads back (rule 8). Their rows stay in the vault, for what was believed while they stood. */
import type { Definition } from '../../../model/definition.ts';
import { RirekiError, required } from '../../../model/errors.ts';
import { type Instant, instantOf } from '../../../model/time.ts';
import type { Turn, Workspace } from '../../../sql/engine.ts';
import { isAmongFew } from '../../../sql/expressions.ts';
import { nothing, type Sql, sql, step, text } from '../../../sql/fragment.ts';
import { allRows, oneRow } from '../../../sql/results.ts';
import { arrival, linksFromVersions } from '../../load/hub-and-link-rows.ts';
import type { PathResult } from '../../load/path.ts';
import { replay } from '../../load/replay.ts';
import { rowIdsNeeded, rowsWritten, statementInserts } from '../../load/write.ts';
import { type Catalog, definitionBefore } from '../../log/catalog.ts';
import { readLogHead } from '../../log/head.ts';
import {
  type LogRow,
  logging,
  logOf,
  type Signature,
  standingEntries,
  standingLoads,
  timeOfLoad,
} from '../../log/log.ts';
import { keysTouched } from '../../rules/key-lookup.ts';
import { VaultReader } from '../../rules/reader.ts';
import { type DerivedPatches, derivedFor, derivedWrites, replacing } from '../../rules/rederive.ts';
import { hubNamesOf, storedHub } from '../../schema/hubs.ts';
import { applyChange } from '../apply-definition.ts';
import { affectedKeys, remainingStatements } from './remaining-statements.ts';

export interface StandingLoad {
  loadId: number;
  loadTime: Instant;
  source: string;
}

/** As a column's `since`, it lets every delivery lack the column. */
const NEVER = instantOf('9999-12-31 00:00:00');

/** Which loads to take back: one by its number, all after load `to` or, with neither, the latest that stands. */
export interface UndoChoice {
  load?: number;
  to?: number;
}

/** The chosen loads and amendments, oldest first. */
export async function loadsToUndo(workspace: Workspace, definition: Definition, { load, to }: UndoChoice) {
  const named = load ?? (to || undefined);
  if (named !== undefined) await timeOfLoad(workspace, definition, named);
  const rows = await allRows(
    workspace,
    sql`select load_id, load_time, source from ${step('standing', standingEntries(definition))}
        where ${load === undefined ? sql`load_id > ${to ?? 0}` : sql`load_id = ${load}`}
        order by load_id desc ${to === undefined ? sql`limit 1` : nothing}`,
  );
  if (!rows.length && to === undefined) {
    const which = load === undefined ? 'Every load' : `Load ${load}`;
    throw new RirekiError('not_found', `${which} of ${definition.name} has been undone already.`);
  }
  return rows.reverse().map(
    (row): StandingLoad => ({
      loadId: Number(row.load_id),
      loadTime: instantOf(String(row.load_time)),
      source: String(row.source),
    }),
  );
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

/** Counts the loads to be undone, leaving out amendments, and the loads and repairing undos that came after them. */
async function laterLoads(workspace: Workspace, definition: Definition, isUndone: Sql) {
  const standing = step('standing_loads', standingLoads(definition));
  const undone = step('undone', sql`select * from ${standing} where ${isUndone}`);
  const isLater = sql`load_time > (select min(load_time) from ${undone})`;
  const later = step('later', sql`select * from ${standing} where ${isLater} and not ${isUndone}`);
  const row = await oneRow(
    workspace,
    sql`select (select count(*) from ${undone}) as undone, (select count(*) from ${later}) as loads,
      (select count(*) from ${step('entries', logOf(definition))} where action = 'undo' and rows_written is not null and ${isLater}) as repairs,
      (select min(later.load_id) from ${later} as later cross join ${undone} as undone
        where later.coverage is null and later.delivery <> 'extract' and later.load_time > undone.load_time
          and later.first_time <= undone.last_time and undone.first_time <= later.last_time) as unclear`,
  );
  return { undone: Number(row.undone), loads: Number(row.loads), repairs: Number(row.repairs), unclear: row.unclear };
}

/** What an undo would write. */
export interface UndoPlan {
  previous: Definition;
  next: Definition;
  loads: StandingLoad[];
  /** A condition on `load_time` that picks the rows of those loads. */
  isUndone: Sql;
  /** A work table with the affected keys, and their new derived rows. */
  keys: Sql;
  patches: DerivedPatches;
  /** The rows that later loads now need, if there are any such loads. */
  repair?: PathResult;
  /** The columns that only the undone loads delivered. */
  brought: string[];
}

/** `loads` are neighbours among those that stand. The newest loads are simply hidden; any others need a replay. */
export async function planUndo(
  workspace: Workspace,
  previous: Definition,
  loads: [StandingLoad, ...StandingLoad[]],
  { force }: { force?: boolean },
): Promise<UndoPlan> {
  const [first, last = first] = [loads[0], loads.at(-1)];
  const times = sql`select load_time from ${step('standing', standingEntries(previous))} where load_id between ${first.loadId} and ${last.loadId}`;
  // The log no longer gives these once the undo is in it.
  const isUndone = sql`(${isAmongFew(sql`load_time`, sql`select load_time from ${workspace.stage('undone', times)}`)})`;
  const later = await laterLoads(workspace, previous, isUndone);
  if (later.unclear && !force) {
    throw new RirekiError(
      'guard',
      `Load ${later.unclear} of ${previous.name} overlaps load ${first.loadId} in time, and was stored by version 0.1, which kept no record of changes that only repeated stored ones. Any such change would be taken back too. Undo with --force, and then load its changes again with --reload.`,
    );
  }
  const isLastLoad = later.undone > 0 && !later.loads;
  const relaxed = isLastLoad ? await relaxUndoneColumns(workspace, previous, first) : { next: previous, brought: [] };
  if (!later.loads && !later.repairs) {
    const keys = workspace.stage('touched_keys', keysTouched(previous, isUndone));
    const patches = replacing(previous, keys, derivedFor(workspace, previous, keys, sql`not ${isUndone}`));
    return { previous, ...relaxed, loads, isUndone, keys, patches };
  }
  const next: Definition = { ...relaxed.next, marksRepairs: true };
  const stored = new VaultReader(next, { previous });
  const keys = workspace.stage('affected_keys', affectedKeys(stored, isUndone));
  const incoming = remainingStatements(workspace, stored, keys, isUndone);
  const repair = await replay(workspace, { stored, kind: 'undo', incoming, keys, counts: sql`not ${isUndone}` });
  return { previous, next, loads, isUndone, keys, patches: repair.patches(), repair, brought: relaxed.brought };
}

export async function commitUndo(turn: Turn, catalog: Catalog, plan: UndoPlan, signature: Signature): Promise<Catalog> {
  const { previous, next, loads, isUndone, patches, repair } = plan;
  const { now: loadTime, lastRowId } = await readLogHead(turn, previous);
  const { loadId, source } = required(loads[0], 'a load');
  const hubs = hubNamesOf(next).map((hub) => storedHub(catalog, { hub }));
  const applied = await applyChange(turn, catalog, {
    previous,
    next,
    hubs: hubs.map((hub) => ({ previous: hub, next: hub })),
  });
  const written = repair && { paths: [repair], effects: repair.effects };
  const entry: LogRow = {
    action: 'undo',
    load_time: loadTime,
    load_id: sql`undone.load_id`,
    source: sql`undone.source`,
    ...signature,
    // The repair rows belong to the first of the undo's log rows.
    ...(written && {
      rows_written: sql`case when undone.load_id = ${loadId} then ${text(JSON.stringify(rowsWritten(next, written)))} end`,
      last_row_id: lastRowId + rowIdsNeeded(written),
    }),
  };
  await turn.commit({
    vault: [
      ...applied.unwritten,
      ...(written ? statementInserts(next, written, { loadId, loadTime, lastRowId }) : []),
      // A link that was added after the undone loads lacks the relationships that they had replaced.
      ...linksFromVersions(next, required(patches.history.added, 'versions'), hubs, arrival(loadTime, source)),
    ],
    log: logging(next, entry, sql`from ${step('standing', standingEntries(next))} as undone where ${isUndone}`),
    derived: derivedWrites(turn, next, patches),
  });
  return applied.catalog;
}
