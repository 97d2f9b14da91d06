/**
 * A key's changes form a chain if they are newer than all that is stored, each starts at its own instant, and none
 * follows an absence. Each is then written directly, against the one before it, which the sort that narrowing needs
 * anyway has found. This is a stream's usual batch.
 */
import { type Definition, valuesOf } from '../../model/definition.ts';
import type { Workspace } from '../../sql/engine.ts';
import { countIf } from '../../sql/expressions.ts';
import { commaThen, type Sql, sql } from '../../sql/fragment.ts';
import { inOrder, throughout } from '../../sql/windows.ts';
import { noSequence } from '../rules/positions.ts';
import { historyTime, isChange } from '../rules/versions.ts';
import { aliased, fieldsOf, satellitesOf, slot, slots } from '../schema/satellites.ts';
import type { Delivered } from './stage.ts';

/** Whether each statement starts at its own instant, and so holds until the next one's. */
export function mayChain({ timeType, timezone }: Definition, { kind, asOf }: Delivered): boolean {
  return kind === 'changes' && !asOf && (timeType === 'timestamptz' || timezone === 'UTC');
}

const ordered = inOrder([sql`hash_key`]);

/** Whether no incoming statement of the key follows an absence. */
export const isUnbroken = sql`${countIf(sql`not is_present`)} over (${ordered} ${throughout})
  = case when last_value(is_present) over (${ordered} ${throughout}) then 0 else 1 end`;

/** The key's incoming statement before this one, as `previous_present`, `previous_time`, `previous_c0`, … */
export function predecessor(definition: Definition): Sql[] {
  const previous = (column: Sql) => sql`lag(${column}) over (${ordered})`;
  return [
    sql`${previous(sql`is_present`)} as previous_present, ${previous(sql`source_time`)} as previous_time`,
    ...aliased(fieldsOf(satellitesOf(definition)), (field) => previous(slot(field)), 'previous_'),
  ];
}

/** Whether a statement in a chain is no version by itself: it changes nothing that is tracked, or holds for no time. */
export function isIdle(definition: Definition): Sql {
  return sql`(key_rows > 1 and (not ${isChange(definition, 'was_')} or next_instant = inscription_time))`;
}

/** The direct statements that are versions as they stand, and the `chains` that have an idle one, which must be derived. */
export function splitByIdleness(
  workspace: Workspace,
  definition: Definition,
  direct: Sql,
): { plain: Sql; chains?: Sql } {
  const keys = workspace.stage(
    'idle',
    sql`select distinct hash_key as idle_key from ${direct} as statements where ${isIdle(definition)}`,
  );
  const beside = sql`select statements.* from ${direct} as statements left join ${keys} as idle on idle_key = hash_key`;
  return { plain: sql`(${beside} where idle_key is null)`, chains: sql`(${beside} where idle_key is not null)` };
}

/** Whole chains as `held` statements. A key's open version comes first, with a start that is not real. */
export function heldInChains(definition: Definition, chains: Sql): Sql {
  const start = (instant: Sql) => historyTime(definition, instant);
  return sql`
    select hash_key, inscription_time, source_sequence, is_present ${commaThen(slots(valuesOf(definition)))},
      held_from, ${start(sql`next_instant`)} as held_to
    from ${chains} as chains
    union all
    select hash_key, latest_instant, ${noSequence(definition)}, true ${commaThen(slots(valuesOf(definition), 'was_'))},
      ${start(sql`latest_instant`)}, first_start
    from ${chains} as open_versions where is_first and was_present`;
}
