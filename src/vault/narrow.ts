import { type Definition, keyOf } from '../model/definition.ts';
import { required } from '../model/errors.ts';
import type { Workspace } from '../sql/engine.ts';
import { countIf, differs, instant, nullOf } from '../sql/expressions.ts';
import { anyOf, list, more, type Sql, sql } from '../sql/fragment.ts';
import { sameKey } from '../sql/patch.ts';
import { inOrder } from '../sql/windows.ts';
import { directWrites } from './compress.ts';
import { historyTime, isRepeat, startOf } from './derive.ts';
import { neighbours, startsInOrder } from './extend.ts';
import { each, fieldsOf, satellitesOf, slot, slotColumns, slots } from './fields.ts';
import { hashKey } from './hash.ts';
import { stagedWithPlaces } from './numbering.ts';
import { type Horizon, pathOf } from './paths.ts';
import { holdsPlaceholder } from './placeholders.ts';
import { asOfSequence, type Delivered, marksAbsence, timeInExtract } from './stage.ts';
import type { Stored } from './stored.ts';

function stateColumns(definition: Definition, isNew: boolean): Sql {
  const fields = fieldsOf(satellitesOf(definition));
  if (isNew) {
    const none = nullOf('timestamp');
    return sql`false as is_known, false as was_present, ${none} as was_time, ${none} as latest_instant, ${none} as latest_time,
      ${nullOf(definition.timeType)} as latest_start, false as has_values ${more(each(fields, ({ type }) => nullOf(type), 'was_'))}`;
  }
  return sql`state.is_present is not null as is_known, coalesce(state.is_present, false) as was_present,
    state.source_time as was_time, latest_instant, latest_time, latest_start, coalesce(has_values, false) as has_values
    ${more(each(fields, (field) => slot(field, 'state.'), 'was_'))}`;
}

/** A whole extract's rows that differ from the state, and the absence of each key that it lacks. */
function differing(definition: Definition, delivered: Delivered, rows: Sql, state: Sql): Sql {
  const fields = fieldsOf(satellitesOf(definition));
  const key = keyOf(definition);
  const asOf = required(delivered.asOf, "an extract's as-of");
  // The join holds every row in memory, so what follows from other columns is worked out after it.
  const isPresent = marksAbsence(delivered)
    ? sql`case when is_delivered then staged.is_present else false end`
    : sql`(is_delivered is not null)`;
  const time = timeInExtract(sql`written_time`, asOf);
  const valuesDiffer = anyOf(fields.map((field) => differs(slot(field, 'staged.'), slot(field, 'state.'))));
  return sql`
    select ${list(each(key, (column) => sql`coalesce(${slot(column, 'staged.')}, ${slot(column, 'state.')})`))},
      ${instant(asOf)} as inscription_time, ${asOfSequence(definition, delivered)} as source_sequence,
      ${isPresent} as is_present, ${time} as source_time, written_time ${more(slots(fields, 'staged.'))},
      coalesce(is_delivered, false) as is_delivered, ${stateColumns(definition, false)}
    from (select *, true as is_delivered from (${rows}) as delivered) as staged
    full join ${state} as state on ${sameKey(slotColumns(key), sql`staged`, sql`state`)}
    where ${differs(isPresent, sql`coalesce(state.is_present, false)`)}
      or ${differs(time, sql`state.source_time`)} or ${isPresent} and ${valuesDiffer}`;
}

/** What is known of each key's incoming statements together. An extract has just one for each. */
function perKey(definition: Definition, delivered: Delivered): Sql {
  if (delivered.kind !== 'changes') {
    return sql`true as is_first, 1 as key_rows, inscription_time as first_instant, ${nullOf(definition.timeType)} as first_start`;
  }
  const ordered = inOrder([sql`hash_key`]);
  // With the same order as the first, these share its sort.
  const ofKey = sql`over (${ordered} rows between unbounded preceding and unbounded following)`;
  const holds = holdsPlaceholder(definition);
  const isAsNext = (column: Sql) => sql`not ${differs(column, sql`lead(${column}) over (${ordered})`)}`;
  return sql`row_number() over (${ordered}) = 1 as is_first, count(*) ${ofKey} as key_rows,
    ${isAsNext(sql`inscription_time`)} and ${isAsNext(sql`source_sequence`)} as shares_position,
    min(inscription_time) ${ofKey} as first_instant, min(${historyTime(definition, sql`inscription_time`)}) ${ofKey} as first_start
    ${more(startsInOrder(definition, delivered) ? [neighbours] : [])}
    ${more(holds ? [sql`${countIf(holds)} ${ofKey} > 0 as holds_placeholder`] : [])}`;
}

export interface Comparison {
  stored: Stored;
  delivered: Delivered;
  /** The staged rows. */
  rows: Sql;
  /** Each key's state before them. */
  state: Sql;
  horizon: Horizon;
}

function compared({ dialect }: Workspace, { stored, delivered, rows, state }: Comparison): Sql {
  const { definition } = stored;
  if (delivered.kind === 'extract') return differing(definition, delivered, rows, state);
  return sql`
    select staged.*, true as is_delivered, ${stateColumns(definition, false)} from (${rows}) as staged
    left join ${stored.latestOf(rows, dialect)} as state on ${sameKey(slotColumns(keyOf(definition)), sql`staged`, sql`state`)}`;
}

/**
 * The statements that may say something new, each with its `hash_key`, the state before it (`was_present`, `was_time`,
 * `was_c0`, …), its key's `path`, and the rows that it needs if that is direct. One row of each key `is_first`. Only
 * these keys are ever hashed.
 */
export function narrowed(workspace: Workspace, comparison: Comparison): Sql {
  const { stored, delivered, rows, horizon } = comparison;
  const { definition } = stored;
  const isChanges = delivered.kind === 'changes';
  const holds = holdsPlaceholder(definition);
  const hashed = (found: Sql) => sql`select ${hashKey(definition)} as hash_key, found.* from (${found}) as found`;
  const keyed = (found: Sql) => sql`select *, ${perKey(definition, delivered)} from (${found}) as hashed`;
  const routed = (found: Sql) => sql`
    select *, ${pathOf(definition, horizon, holds && isChanges ? sql`holds_placeholder` : holds)} as path,
      ${directWrites(definition, delivered.kind)}
    from (
      select *, case when not ${isRepeat(definition, 'was_')} then ${startOf(definition, sql`latest_time`)} end as held_from
      from (${found}) as keyed
    ) as started`;
  const kept = (found: Sql) => stagedWithPlaces(workspace, 'narrowed', found);
  if (!stored.isNew) return sql`(${kept(routed(keyed(hashed(compared(workspace, comparison)))))})`;
  // A first load keeps every row, and what is the same for them all is not worth storing.
  const all = isChanges ? kept(keyed(hashed(rows))) : keyed(kept(hashed(rows)));
  return sql`(${routed(sql`select *, true as is_delivered, ${stateColumns(definition, true)} from (${all}) as statements`)})`;
}
