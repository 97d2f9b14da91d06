import type { Definition } from '../../model/definition.ts';
import { type Instant, instantOf } from '../../model/time.ts';
import type { Workspace } from '../../sql/engine.ts';
import { instant } from '../../sql/expressions.ts';
import { sql, step } from '../../sql/fragment.ts';
import { allRows } from '../../sql/results.ts';
import { logOf, withUndoTimes } from './log.ts';

/** What the load log says about a load, as far as is needed to recognise its content when it comes again. */
export interface EarlierLoad {
  loadId: number;
  source: string;
  /** None for changes that have their own times. */
  asOf?: Instant;
  fingerprint?: string;
  /** The instants of its first and last statement. */
  firstTime?: Instant;
  lastTime?: Instant;
  /** Whether it replaced statements of earlier loads. */
  hasCorrections: boolean;
  isUndone: boolean;
}

/**
 * The loads that have a fingerprint or made a correction, newest first, including those that were undone. With
 * `onlyAsOf`, loads that have another as-of are left out.
 */
export async function earlierLoads(
  workspace: Workspace,
  definition: Definition,
  onlyAsOf?: Instant,
): Promise<EarlierLoad[]> {
  const isAtAsOf = onlyAsOf ? sql`(as_of = ${instant(onlyAsOf)} or as_of is null)` : sql`true`;
  const rows = await allRows(
    workspace,
    sql`select load_id, source, as_of, fingerprint, first_time, last_time, corrections, undone_at
        from ${withUndoTimes(step('entries', logOf(definition)))} as entries
        where action = 'load' and (fingerprint is not null or corrections > 0) and ${isAtAsOf}
        order by load_id desc`,
  );
  const time = (cell?: string | null) => (cell ? instantOf(cell) : undefined);
  return rows.map((row) => ({
    loadId: Number(row.load_id),
    source: String(row.source),
    asOf: time(row.as_of),
    fingerprint: row.fingerprint ?? undefined,
    firstTime: time(row.first_time),
    lastTime: time(row.last_time),
    hasCorrections: Number(row.corrections) > 0,
    isUndone: Boolean(row.undone_at),
  }));
}
