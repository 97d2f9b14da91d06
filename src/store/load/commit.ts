import type { LoadSummary } from '../../model/summary.ts';
import type { Turn } from '../../sql/engine.ts';
import { derivedPatches } from '../../vault/load/patch-derived.ts';
import type { Plan } from '../../vault/load/plan.ts';
import { rowIdsNeeded, rowsWritten, vaultInserts } from '../../vault/load/write.ts';
import { logging, timeAfter } from '../../vault/log/log.ts';
import { applyChange } from '../../vault/operations/apply-definition.ts';
import type { Attempt, Checked } from './check.ts';
import { shownTime, signed } from './outcomes.ts';

export function summaryOf({ name, input, seconds }: Attempt, { stored, delivered, counts }: Plan): LoadSummary {
  return {
    table: name,
    source: input.name,
    status: 'dry-run',
    loadId: null,
    loadTime: null,
    delivery: delivered.kind,
    asOf: shownTime(stored.definition, delivered.asOf),
    ...counts,
    seconds: seconds(),
  };
}

/** Applies the definition, and writes the plan with its log row. */
export async function committed(
  attempt: Attempt,
  turn: Turn,
  { plan, change }: Checked,
  fingerprint?: string,
): Promise<LoadSummary> {
  const { session, catalog, logHead, input, options } = attempt;
  const { delivered, counts } = plan;
  const { definition } = plan.stored;
  options.onStep?.('writing');
  // Its work table is filled first: an engine may read one that the open transaction made on only one thread.
  const derived = derivedPatches(turn, plan);
  const { unwritten } = await applyChange(turn, session.engine, catalog, change);
  const [loadId, loadTime] = [logHead.lastLoadId + 1, timeAfter(plan.clock, logHead.lastLogged)];
  const log = logging(definition, {
    action: 'load',
    load_id: loadId,
    load_time: loadTime,
    delivery: delivered.kind,
    source: input.name,
    fingerprint,
    as_of: delivered.asOf,
    as_of_sequence: delivered.asOfSequence,
    first_time: plan.firstTime,
    last_time: plan.lastTime,
    rows_read: counts.rows,
    keys_new: counts.new,
    keys_changed: counts.changed,
    keys_removed: counts.removed,
    keys_unchanged: counts.unchanged,
    late_rows: counts.late,
    corrections: counts.corrections,
    changed_columns: JSON.stringify(counts.columns),
    rows_written: JSON.stringify(rowsWritten(plan)),
    last_row_id: logHead.lastRowId + rowIdsNeeded(plan),
    source_position: (options.position ?? input.position)?.(),
    seconds: attempt.seconds(),
    bytes_billed: turn.billedWithCommit?.(),
    ...signed(options),
  });
  const inserts = vaultInserts(
    plan,
    change.hubs.map(({ next }) => next),
    { loadId, loadTime, source: input.name, lastRowId: logHead.lastRowId },
  );
  await turn.commit({ vault: [...unwritten, ...inserts], log, derived });
  const billed = turn.bytesBilled && { bytesBilled: turn.bytesBilled() };
  return {
    ...summaryOf(attempt, plan),
    status: 'loaded',
    loadId,
    loadTime: shownTime(definition, loadTime),
    ...billed,
  };
}
