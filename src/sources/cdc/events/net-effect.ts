import { list, type Sql, sql, step, text } from '../../../sql/fragment.ts';
import { pointerTo } from './json.ts';

/**
 * What changes that take effect together come to, for a log that holds the whole of each old row. Inside a transaction
 * two rows may share a key for a moment, so a key's last change need not be its outcome. Instead, each whole row is
 * counted: plus one where it is a new row, and minus one where it is an old row. For `update t set id = id + 1`:
 *
 *   before  after         row    gain  result
 *   (1, a)  (2, a)        (1, a)   -1  delete 1
 *   (2, b)  (3, b)        (2, a)   +1  put (2, a)
 *                         (2, b)   -1  nothing, because another row remains under key 2
 *                         (3, b)   +1  put (3, b)
 *
 * `changes` and the result have `place`, `op`, `micros`, `sequence`, `after` and `before`, as `Events` describes them.
 * Changes take effect together if they have the same `sequence`, and a change that is alone is left as it is. If two
 * rows remain under one key, both are put, and the load refuses them as a conflict.
 */
export function netEffect(changes: Sql, keyColumns: string[]): Sql {
  const counted = step(
    'counted',
    sql`select *, count(*) over (partition by sequence) > 1 as is_shared from ${changes}`,
  );
  const moves = step(
    'moves',
    sql`select 2 * place as turn, micros, sequence, before as content, -1 as gain from ${counted}
        where is_shared and before is not null
        union all select 2 * place + 1, micros, sequence, after, 1 from ${counted} where is_shared and after is not null`,
  );
  // A row that was removed and then written back remains. One that was written and then removed leaves no trace.
  const outcomes = step(
    'outcomes',
    sql`select min(turn) // 2 as place, micros, sequence, content, sum(gain) < 0 as is_gone,
          sum(gain) > 0 or sum(gain) = 0 and arg_min(gain, turn) < 0 as remains
        from ${moves} group by micros, sequence, content`,
  );
  const sameKey = list([sql`sequence`, ...keyColumns.map((name) => sql`(content ->> ${text(pointerTo(name))})`)]);
  return sql`
    select place, op, micros, sequence, after, before from ${counted} where not is_shared
    union all
    select place, case when remains then 'put' else 'delete' end, micros, sequence,
      case when remains then content end, case when is_gone then content end
    from ${outcomes} qualify remains or is_gone and not bool_or(remains) over (partition by ${sameKey})
    order by place`;
}
