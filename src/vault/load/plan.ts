/** The steps of a load, in order. They fill work tables and count them. Nothing is written until write.ts. */
import { type Definition, type HubDefinition, trackedOf } from '../../model/definition.ts';
import type { LoadCounts } from '../../model/results/summary.ts';
import type { Instant } from '../../model/time.ts';
import type { Workspace } from '../../sql/engine.ts';
import { type Sql, sql, step } from '../../sql/fragment.ts';
import { asLogged } from '../cdc/index.ts';
import type { LogHead } from '../log/head.ts';
import { withoutErased } from '../operations/erase/digests.ts';
import type { VaultReader } from '../rules/reader.ts';
import { append } from './append.ts';
import { refuseUnplaceable } from './checks.ts';
import { acrossClockChanges, type ClockEffects } from './clock-changes.ts';
import { countNarrowed, type NarrowedCounts } from './counts.ts';
import { logHeadWithin, refuseUncovered, stageCovered, withinCoverage } from './coverage.ts';
import { hasDuplicates, withoutDuplicates } from './duplicates.ts';
import { narrow } from './narrow.ts';
import { type Effects, type PathResult, sumOf } from './path.ts';
import { replay } from './replay.ts';
import { slicesOf } from './slices.ts';
import { type Delivered, staged } from './stage.ts';
import { stateAt } from './state-at.ts';

export interface PlanRequest {
  stored: VaultReader;
  delivered: Delivered;
  logHead: LogHead;
  hub?: HubDefinition;
  /** The last time that a row may have without being later than its extract. */
  endOfAsOf?: Instant;
}

/** What a load would do. */
export interface LoadPlan {
  stored: VaultReader;
  delivered: Delivered;
  logHead: LogHead;
  /** Each key's state before the delivery, with the columns of `latest_*`. */
  state: Sql;
  /** A work table with the scope values that the delivery covers, if it is an extract of a part of the table. */
  covered?: Sql;
  /** Every statement that may say something new. narrow.ts lists its columns. */
  narrowed: Sql;
  /** What was found among those statements. */
  found: NarrowedCounts;
  /** The paths that have any keys, and what they do together. */
  paths: PathResult[];
  effects: Effects;
  /** The counts that the user sees. */
  counts: LoadCounts;
  /** How many changes took a neighbour's time, to agree with the source's log. */
  retimed: number;
  clockEffects?: ClockEffects;
  firstTime?: Instant;
  lastTime?: Instant;
  /** The server's clock when the plan was ready. */
  clock: string;
}

/** It takes one round trip, and one more if any key is replayed. */
export async function planLoad(workspace: Workspace, request: PlanRequest): Promise<LoadPlan> {
  const { stored, delivered, hub } = request;
  const { definition } = stored;

  // 1. Stage the rows as statements, without those of erased keys, and in the order of the source's log if it has one.
  const all = staged(definition, delivered);
  await refuseUncovered(workspace, definition, delivered, all);
  const { rows: allowed, erased } = withoutErased(workspace, stored, hub, all);
  const { rows, retimed } = await asLogged(workspace, stored, allowed, delivered.log);

  // 2. Find the stored state that they are compared with. An extract is compared only with the part that it covers.
  const covered = stageCovered(workspace, stored, delivered, { all, allowed, erased });
  const logHead = await logHeadWithin(workspace, stored, delivered, request.logHead, covered);
  const latest = withinCoverage(definition, stored.latest(), covered);
  const state = delivered.kind === 'extract' ? stateAt(workspace, stored, delivered, logHead, latest) : latest;

  // 3. Keep the statements that may say something new, and choose each key's path.
  const whole = { ...request, logHead, rows, state, erased };
  const size = { columns: definition.columns.length, storedRows: request.logHead.keysLogged };
  const slices = await slicesOf(workspace, whole, size.storedRows);
  const isSliced = slices.length > 0 && state === latest;
  const isFirstExtract = stored.isNew && delivered.kind !== 'changes';
  await workspace.spareMemory?.({ ...size, work: isSliced ? 'slices' : isFirstExtract ? 'stream' : 'anything' });
  async function compare(statements: Sql, presentKeys?: number) {
    const comparison = { ...whole, rows: statements, presentKeys, slices: statements === rows ? slices : [] };
    const numbered = await narrow(workspace, comparison);
    return { narrowed: numbered.rows, found: await countNarrowed(workspace, comparison, numbered) };
  }
  // The log can spare a count. Were its number wrong, the rows would seem to have duplicates, and be counted after all.
  const isChecked = delivered.kind === 'extract' && !delivered.deleted && !covered && state === latest;
  const first = await compare(rows, isChecked ? request.logHead.currentExtract?.presentKeys : undefined);
  refuseUnplaceable(definition, first.found);
  if (isSliced) await workspace.spareMemory?.({ ...size, work: 'stream' });

  // 4. Two rare things alter the rows, which are then compared again: a change of the clocks, and duplicates.
  const clocks = await acrossClockChanges(workspace, { stored, delivered, rows, ...first });
  const timed = clocks.rows ? await compare(clocks.rows) : first;
  const { narrowed, found } = hasDuplicates(delivered, timed.found)
    ? await compare(await withoutDuplicates(workspace, definition, delivered, clocks.rows ?? rows))
    : timed;

  // 5. Append the keys whose statements are the newest, and replay the others.
  const appended = append(workspace, stored, { narrowed, rowNumbers: found.rowNumbers, counts: found.appended });
  const incoming = step('to_replay', sql`select * from ${narrowed} where not is_appended`);
  const keys = step('replayed_keys', sql`select * from ${incoming} where is_first`);
  const replayed = found.replayedRows
    ? await replay(workspace, { stored, kind: delivered.kind, incoming, keys })
    : undefined;

  const together = replayed ? sumOf(appended.effects, replayed.effects) : appended.effects;

  // 6. Rows that were read again only because of an overlap are not stored again, unless something new came with them.
  const isIdle = delivered.overlapsLast && found.keys === found.knownKeys && onlyRepeats(together);
  const effects = isIdle ? { ...together, newRows: together.newRows.map(() => 0) } : together;
  const rowsRead = delivered.kind === 'extract' ? first.found.extractRows : first.found.deliveredRows;
  return {
    stored,
    delivered,
    logHead: request.logHead,
    state,
    covered,
    narrowed,
    found,
    paths: isIdle ? [] : [...(found.appended.rows ? [appended] : []), ...(replayed ? [replayed] : [])],
    effects,
    counts: { rows: rowsRead, ...keyCounts(definition, delivered, found, effects) },
    retimed,
    clockEffects: clocks.effects,
    firstTime: found.firstTime,
    lastTime: found.lastTime,
    clock: (replayed ?? found).clock,
  };
}

/** Whether the statements would add nothing but tracking rows, each of which says what is stored already. */
function onlyRepeats({ newRows: [, ...satelliteRows], restamped, lateRows, corrections, repairs }: Effects): boolean {
  return [...satelliteRows, restamped, lateRows, corrections, repairs].every((count) => count === 0);
}

function keyCounts(definition: Definition, { kind }: Delivered, found: NarrowedCounts, effects: Effects) {
  const { keysNew, keysChanged, keysRemoved, keysAffected, columnChanges } = effects;
  const columns = trackedOf(definition).map(({ name }, at) => [name, columnChanges[at] ?? 0] as const);
  return {
    new: keysNew,
    changed: keysChanged,
    removed: keysRemoved,
    unchanged: kind === 'extract' ? found.werePresent - keysChanged - keysRemoved : found.keys - keysAffected,
    late: effects.lateRows,
    corrections: effects.corrections,
    columns: Object.fromEntries(columns.filter(([, changes]) => changes > 0)),
  };
}
