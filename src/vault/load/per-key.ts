import type { Definition } from '../../model/definition.ts';
import { countIf, differs, nullOf } from '../../sql/expressions.ts';
import { commaThen, named, type Sql, sql } from '../../sql/fragment.ts';
import { inOrder, throughout } from '../../sql/windows.ts';
import { holdsPlaceholder } from '../rules/placeholders.ts';
import { historyTime } from '../rules/versions.ts';
import { isUnbroken, mayChain, predecessor } from './append.ts';
import type { Delivered } from './stage.ts';

/** What is known of each key's incoming statements together. An extract has just one for each. */
export function perKey(definition: Definition, delivered: Delivered): Record<string, Sql> {
  const holds = holdsPlaceholder(definition);
  if (delivered.kind !== 'changes') {
    return {
      is_first: sql`true`,
      key_rows: sql`1`,
      next_instant: nullOf('timestamp'),
      first_instant: sql`inscription_time`,
      first_start: nullOf(definition.timeType),
      ...(holds && { holds_placeholder: holds }),
    };
  }
  const ordered = inOrder([sql`hash_key`]);
  // With the same order as the first, these share its sort.
  const ofKey = sql`over (${ordered} ${throughout})`;
  const next = (column: Sql) => sql`lead(${column}) over (${ordered})`;
  const isAsNext = (column: Sql) => sql`not ${differs(column, next(column))}`;
  return {
    is_first: sql`row_number() over (${ordered}) = 1`,
    key_rows: sql`count(*) ${ofKey}`,
    next_instant: next(sql`inscription_time`),
    first_instant: sql`min(inscription_time) ${ofKey}`,
    first_start: sql`min(${historyTime(definition, sql`inscription_time`)}) ${ofKey}`,
    shares_position: sql`${isAsNext(sql`inscription_time`)} and ${isAsNext(sql`source_sequence`)}`,
    ...(mayChain(definition, delivered) && { is_unbroken: isUnbroken }),
    ...(holds && { holds_placeholder: sql`${countIf(holds)} ${ofKey} > 0` }),
  };
}

/** Adds that to hashed statements, and each one's predecessor if they may form chains. */
export function keyed(definition: Definition, delivered: Delivered, rows: Sql): Sql {
  const neighbours = mayChain(definition, delivered) ? predecessor(definition) : [];
  return sql`select *, ${named(perKey(definition, delivered))} ${commaThen(neighbours)} from (${rows}) as hashed`;
}
