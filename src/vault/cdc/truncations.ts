import { sequenceTypeOf } from '../../model/definition.ts';
import { type Instant, instantOf } from '../../model/time.ts';
import type { Workspace } from '../../sql/engine.ts';
import { countIf, instant, literal, nullOf } from '../../sql/expressions.ts';
import { commaThen, list, type Sql, sql, step, unionAll } from '../../sql/fragment.ts';
import { oneRow } from '../../sql/results.ts';
import type { VaultReader } from '../rules/reader.ts';
import { hashKey } from '../schema/hash.ts';
import { fieldsOf, keySlots, satellitesOf } from '../schema/satellites.ts';
import { type LogPosition, positionOf, scopeOf } from './retime.ts';

/** A TRUNCATE in a change log. It is loaded as an empty extract that has a log position. */
export interface Truncation extends LogPosition {
  /**
   * Set if no single time suits every key. Some stored changes come before the truncate in the log, but are dated after
   * it, and this is the latest of their times.
   */
  overrunUntil?: Instant;
}

/** Gives a truncate a time that agrees with the stored changes of all keys. It gives nothing if it is stored already. */
export async function placedTruncation(
  workspace: Workspace,
  stored: VaultReader,
  { time, sequence }: LogPosition,
): Promise<Truncation | undefined> {
  const { definition } = stored;
  if (sequence === null || definition.sequenceType === 'unknown') return { time, sequence };
  const { isNear } = await scopeOf(workspace, stored, positionOf(definition, { time, sequence }));
  const own = literal(sequence, sequenceTypeOf(definition));
  const positions = step(
    'stored_positions',
    sql`select inscription_time, source_sequence, true as is_extract from (${stored.extracts()}) as extracts where ${isNear}
        union all select inscription_time, source_sequence, false
        from (${stored.tracking(sql`${isNear} and ${stored.standingFor(undefined)}`)}) as tracking`,
  );
  const found = await oneRow(
    workspace,
    sql`select max(case when source_sequence < ${own} then inscription_time end) as earlier,
          min(case when source_sequence > ${own} then inscription_time end) as later,
          ${countIf(sql`is_extract and source_sequence = ${own}`)} as repeats
        from ${positions}`,
  );
  if (Number(found.repeats)) return undefined;
  const [earlier, later] = [found.earlier, found.later].map((cell) => (cell ? instantOf(cell) : undefined));
  const raised = earlier && earlier > time ? earlier : time;
  const placed = later && later < raised ? later : raised;
  return { time: placed, sequence, overrunUntil: earlier && earlier > placed ? earlier : undefined };
}

/**
 * A truncate misses a key whose last change before it in the log is dated after it. This adds an explicit delete of
 * each such key to the staged changes, and `inLogOrder` then moves that delete to after the key's change.
 */
export function withOverrunsDeleted(stored: VaultReader, rows: Sql, truncations: Truncation[]): Sql {
  const { definition } = stored;
  const deletions = truncations.flatMap(({ time, sequence, overrunUntil }) => {
    if (!overrunUntil) return [];
    const own = literal(sequence, sequenceTypeOf(definition));
    const overruns = step(
      'dated_after_truncate',
      stored.tracking(sql`source_sequence < ${own} and ${stored.standingFor(undefined)}
      and inscription_time > ${instant(time)} and inscription_time <= ${instant(overrunUntil)}`),
    );
    return sql`
      select ${list(keySlots(definition))}, ${instant(time)}, ${own}, false, ${nullOf('timestamp')}, ${instant(time)}
        ${commaThen(fieldsOf(satellitesOf(definition)).map(({ type }) => nullOf(type)))}
      from ${stored.latest()} as latest where ${hashKey(definition)} in (select hash_key from ${overruns})`;
  });
  return unionAll([rows, ...deletions]);
}
