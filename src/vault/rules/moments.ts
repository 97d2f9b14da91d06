/**
 * The moments of load time at which a key's rows changed, grouped into runs.
 *
 * Most loads only append to a key: all that they say lies after all that was said before. The key's history before such
 * a load is then its history after the load, cut off at the earlier `horizon`, which is the latest time that any of its
 * rows had named. So a history need be derived only once for each run of appends. A late row, a correction, an undo or
 * an amendment starts a new run.
 *
 *   moment  what happened          horizon  run_number  ends_run
 *   1       a row for day 1        day 1    1
 *   2       a row for day 3        day 3    1           true
 *   3       a late row for day 2   day 3    2
 *   4       a row for day 4        day 4    2           true
 */
import { carriedOf, type Definition } from '../../model/definition.ts';
import { countIf, nullOf } from '../../sql/expressions.ts';
import { type Sql, sql, step, unionAll } from '../../sql/fragment.ts';
import { beforeThis, soFar } from '../../sql/windows.ts';
import { historyTime } from './versions.ts';

/** Each vault row and amendment, with the `earliest` and `latest` times at which it can start or end a version. */
function reachOfRows(definition: Definition, rows: Sql, amendments: Sql | undefined): Sql {
  const reach = (from: Sql, position: Sql, times: [Sql, Sql], isRevision: boolean) => {
    const [one, other] = times.map((time) => historyTime(definition, time)) as [Sql, Sql];
    return sql`select hash_key, load_id, load_time, undone_at, ${position} as inscription_time,
      least(${one}, ${other}) as earliest, greatest(${one}, ${other}) as latest, ${isRevision ? sql`true` : sql`false`} as is_revision
    from ${from}`;
  };
  // A version shows the carried values of its last statement, so even a row at the very end may revise it.
  const hasCarried = carriedOf(definition).length > 0;
  return step(
    'reach_of_rows',
    unionAll([
      reach(
        rows,
        sql`inscription_time`,
        [sql`inscription_time`, sql`coalesce(source_time, inscription_time)`],
        hasCarried,
      ),
      ...(amendments ? [reach(amendments, nullOf('timestamp'), [sql`amended_from`, sql`amended_to`], true)] : []),
    ]),
  );
}

/**
 * For each `hash_key` and `moment`: the `load_id` that was loaded or undone then, the `next_moment`, the `horizon` and
 * `previous_horizon`, the `run_number`, and whether the moment `is_append` and `ends_run`. `rows` and `amendments` are
 * steps whose rows have their load's `undone_at`.
 */
export function momentsOf(definition: Definition, rows: Sql, amendments: Sql | undefined): Sql {
  const events = step(
    'loads_and_undos',
    sql`select reach.*, is_undo, case when is_undo then undone_at else load_time end as moment
    from ${reachOfRows(definition, rows, amendments)} as reach cross join (select false as is_undo union all select true) as sides
    where not is_undo or undone_at is not null`,
  );
  const reached = step(
    'reach_of_moments',
    sql`select hash_key, moment, min(load_id) as load_id, ${countIf(sql`is_revision or is_undo`)} as revisions,
      min(inscription_time) as first_instant, max(inscription_time) as last_instant, min(earliest) as earliest, max(latest) as latest
    from ${events} group by hash_key, moment`,
  );
  const inTime = sql`partition by hash_key order by moment`;
  const previousHorizon = sql`max(latest) over (${inTime} ${beforeThis})`;
  const marked = step(
    'appends',
    sql`select hash_key, moment, load_id, lead(moment) over (${inTime}) as next_moment,
      max(latest) over (${inTime} ${soFar}) as horizon, ${previousHorizon} as previous_horizon,
      coalesce(revisions = 0 and earliest > ${previousHorizon}
        and first_instant > max(last_instant) over (${inTime} ${beforeThis}), false) as is_append
    from ${reached}`,
  );
  return sql`
    select *, count(case when not is_append then 1 end) over (${inTime} ${soFar}) as run_number,
      not coalesce(lead(is_append) over (${inTime}), false) as ends_run
    from ${marked}`;
}
