/** At which positions each key was spoken of, even by an extract that only repeated its row and so stored nothing. */
import type { Definition } from '../../model/definition.ts';
import { type Sql, sql, step } from '../../sql/fragment.ts';
import { isLogged, loadSpans, logOf } from '../log/log.ts';
import { extractsCovering } from './coverage.ts';
import { keysTouched, withKey } from './key-lookup.ts';
import { VaultReader } from './reader.ts';

/** Three steps. The last two have `inscription_time`, `load_time` and `undone_at`, and include loads that were undone. */
interface StatementTimes {
  /** The slots of every key that was ever loaded. */
  keys: Sql;
  /** The statements that have a row in the tracking table, with their key's slots. */
  ofKeys: Sql;
  /** The extracts, each once for every `scope_value` that it covers. An extract speaks of all the keys that it covers. */
  ofExtracts: Sql;
}

export function statementTimes(definition: Definition): StatementTimes {
  const vault = new VaultReader(definition);
  const keys = step('logged_keys', keysTouched(definition, isLogged(definition)));
  const spans = step('load_spans', loadSpans(definition));
  const withSpan = (rows: Sql) => sql`select stated.*, spans.undone_at from ${rows} as stated
    join ${spans} as spans on spans.load_time = stated.load_time`;

  const tracked = step('logged_tracking', withSpan(step('tracking_rows', vault.tracking(sql`true`))));
  // An undo marks a position void when it takes away the last statement there, which ends the earlier rows at it.
  const voidedAt = sql`min(case when row_kind = 'void' then load_time end) over (
    partition by hash_key, inscription_time, source_sequence order by load_time desc rows between unbounded preceding and current row)`;
  const stated = definition.marksRepairs
    ? step(
        'stated_positions',
        sql`select hash_key, inscription_time, load_time, case when voided_at < undone_at or undone_at is null then voided_at else undone_at end as undone_at
        from ${step('with_voids', sql`select *, ${voidedAt} as voided_at from ${tracked}`)}`,
      )
    : tracked;

  const extracts = step(
    'logged_extracts',
    sql`select as_of as inscription_time, as_of_sequence as source_sequence, load_id, load_time, coalesce(coverage = 'part', false) as is_part
    from (${logOf(definition)}) as entries where action = 'load' and delivery = 'extract'`,
  );
  return {
    keys,
    ofKeys: step(
      'key_statements',
      withKey(definition, keys, stated, [sql`inscription_time`, sql`load_time`, sql`undone_at`]),
    ),
    ofExtracts: step('extract_statements', withSpan(extractsCovering(vault, extracts, keys))),
  };
}
